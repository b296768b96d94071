"""`memory-ledger schemas`."""

from pathlib import Path

import click
import orjson

from ledger.domain.errors import Invalid
from ledger.domain.events import EVENT_TYPES
from ledger.doors.cli.layout import table
from ledger.doors.cli.session import options
from ledger.doors.cli.terminal import print_json, say, write_json
from ledger.doors.wording import counted
from ledger.maintenance.schemas import event_schema

GROUP = "Audit"
EXAMPLES = ["schemas", "schemas claim.admitted", "schemas --out schemas"]

_PRETTY = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE


@click.command()
@click.argument("event_type", required=False, metavar="[TYPE]", help="Print this type's schema.")
@click.option("--out", type=Path, metavar="DIR", help="Write a file for each type here.")
def command(event_type: str | None, out: Path | None) -> None:
    """List the types of event, or give their JSON Schemas."""
    if event_type is not None and event_type.lower() not in EVENT_TYPES:
        raise Invalid(f"should be one of {', '.join(sorted(EVENT_TYPES))}", "type")
    found = {name: event_schema(name) for name in ([event_type.lower()] if event_type else sorted(EVENT_TYPES))}
    if out:
        out.mkdir(parents=True, exist_ok=True)
        for name, schema in found.items():
            (out / f"{name}.json").write_bytes(orjson.dumps(schema, option=_PRETTY))
        print_json({"written": len(found)}) if options.json else say(f"Wrote {counted(len(found), 'schema')} to {out}.")
    elif event_type:
        write_json(orjson.dumps(found[event_type.lower()], option=_PRETTY))
    elif options.json:
        print_json(found)
    else:
        table(["type", "meaning"], [[name, each["description"].partition("\n")[0]] for name, each in found.items()])
