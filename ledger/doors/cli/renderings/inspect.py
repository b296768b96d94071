"""One memory as a card, with where it came from, what backs it and what it is linked to."""

from ledger.doors.cli.layout import cell, fields, grid, heading
from ledger.doors.cli.results import Json, memory_fields
from ledger.doors.cli.terminal import Styled


def render(result: Json, request: Json) -> None:
    fields(memory_fields(result["record"]))
    if provenance := result["provenance"]:
        heading("Provenance")
        grid([(Styled(name.replace("_", " "), "dim"), value) for name, value in provenance.items() if value], indent=2)
    if evidence := result["evidence"]:
        heading("Evidence")
        rows = [
            (each["id"], cell("text", each["text"]), ", ".join(filter(None, (each["source"], each["time"]))))
            for each in evidence
        ]
        grid(rows, indent=2)
    if relations := result["relations"]:
        heading("Relations")
        grid([(each["from"], Styled(f"─{each['rel']}→", "cyan"), each["to"], _reason(each)) for each in relations], 2)


def _reason(relation: Json) -> str:
    notes = ", confidence ".join(filter(None, (relation["semantic_class"], relation["confidence"])))
    return f"{relation['why'] or ''} ({notes})".lstrip()
