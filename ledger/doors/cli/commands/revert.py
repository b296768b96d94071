"""`memory-ledger revert`: the operation, with a plan to confirm when a person is watching."""

import sys
from datetime import UTC, datetime

import click

from ledger.domain.times import instant, stamp
from ledger.doors.cli import operations
from ledger.doors.cli.renderings import revert as rendering
from ledger.doors.cli.results import Json
from ledger.doors.cli.session import open_handle, options
from ledger.doors.cli.terminal import say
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


command, GROUP, EXAMPLES = operations.customised("revert", _revert)
command.params.append(click.Option(["--yes", "-y"], is_flag=True, help="On a terminal, do not ask first."))
