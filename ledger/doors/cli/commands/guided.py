"""Operations that tell a person more than their result: `revert` asks first, and `set-policy` names what it unset."""

import sys
from datetime import UTC, datetime

import click

from ledger.domain.times import instant, stamp
from ledger.doors.cli import operations
from ledger.doors.cli.layout import fields as show_fields
from ledger.doors.cli.renderings import revert as rendering
from ledger.doors.cli.results import Json
from ledger.doors.cli.session import open_handle, open_ledger, options
from ledger.doors.cli.terminal import print_json, say, warn
from ledger.engine.operation import Operation


def _revert(operation: type[Operation], fields: Json) -> None:
    watched = sys.stdin.isatty() and sys.stdout.isatty()
    if not watched or options.json or fields.get("dry_run") or click.get_current_context().params["yes"]:
        operations.perform(operation, fields)
        return
    request, began = operation.parse(fields | {"dry_run": True}), stamp(datetime.now(UTC))
    with open_handle(create=False) as handle:
        plan = handle.perform(request).model_dump()
        rendering.show_changes(plan, fields)
        if not plan["accounts"] and "undo" not in fields:
            return
        rendering.show_plan(plan)
        if not click.confirm("Go ahead?"):
            say("Nothing was changed.")
            raise click.exceptions.Exit(1)
        # What is written while the person reads the plan stays out of the selection.
        through = fields.get("through")
        if "undo" not in fields and (
            through is None or (isinstance(through, str) and instant(through) > instant(began))
        ):
            fields = fields | {"through": plan["position"]}
        done = handle.perform(operation.parse(fields)).model_dump()
    if (done["changes"], done["left"]) != (plan["changes"], plan["left"]):
        say("Others wrote meanwhile, so the outcome differs from the plan:")
        rendering.show_changes(done, fields)
    rendering.show_outcome(done, fields)


revert = operations.customised("revert", _revert)
revert.command.params.append(click.Option(["--yes", "-y"], is_flag=True, help="On a terminal, do not ask first."))


def _set_policy(operation: type[Operation], fields: Json) -> None:
    request = operation.parse(fields)
    with open_ledger(create=True) as ledger:
        position = ledger.perform(request).position
        before, after = (
            _flat(ledger.policy(request.scope, as_of=at).own.model_dump(exclude_none=True))
            for at in (position - 1, position)
        )
    if options.json:
        print_json({"position": position})
    else:
        say(f"From position {position}, {request.scope} sets ", "only these:" if after else "nothing.")
        show_fields(after)
    if unset := [name for name in before if name not in after]:
        warn(f"No longer set: {', '.join(unset)}. Each call replaces all of a scope's settings.")


def _flat(settings: Json) -> Json:
    days = settings.pop("keep_days", {})
    return settings | {f"keep_days.{key}": count for key, count in days.items()}


set_policy = operations.customised("set_policy", _set_policy)
