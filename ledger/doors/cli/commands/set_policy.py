"""`memory-ledger set-policy`: the operation, with a warning that names the settings which it unset."""

from ledger.doors.cli import operations
from ledger.doors.cli.layout import fields as show_fields
from ledger.doors.cli.results import Json
from ledger.doors.cli.session import open_ledger, options
from ledger.doors.cli.terminal import print_json, say, warn
from ledger.engine.operation import Operation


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


command, GROUP, EXAMPLES = operations.customised("set_policy", _set_policy)
