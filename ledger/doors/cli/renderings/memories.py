"""How reads of memories, transcripts and the record graph look."""

from unicodedata import normalize

from ledger.doors.cli.layout import cell, fields, grid, heading
from ledger.doors.cli.results import Json, listing, memory_fields, short_time
from ledger.doors.cli.terminal import Styled, say, warn


def recall(result: Json, request: Json) -> None:
    """Print matches, best first."""
    items = [{**item, "score": f"{item['score']:.2f}", "repeats": item["repeats"] or None} for item in result["items"]]
    listing(items, ("score", "scope", "id", "status", "repeats", "text"))
    _add_notes(result, request)


def _add_notes(result: Json, request: Json) -> None:
    if result["scope_is_empty"]:
        warn(Styled(f"{request['scope']} holds no memories of its own; check its spelling.", "dim"))
    if result["dropped"]:
        warn(Styled(f"{result['dropped']:,} more did not fit in --max-chars.", "dim"))


def context(result: Json, request: Json) -> None:
    """Print the text for a prompt, alone on standard output so that it can be piped."""
    if result["items"]:
        say(Styled(result["text"].rstrip("\n"), multiline=True))
    else:
        warn(Styled("Nothing found.", "dim"))
    _add_notes(result, request)


def profile(result: Json, request: Json) -> None:
    """Print a profile, one field to a row."""
    listing([{"field": name, "value": value} for name, value in result["fields"].items()])


def transcript(result: Json, request: Json) -> None:
    """Print whole messages, each with the position that `redact` takes."""
    if messages := result["items"]:
        grid([(_when(each), Styled(each["role"], "bold"), cell("text", each["text"])) for each in messages])
    else:
        listing([])


def _when(message: Json) -> Styled:
    return Styled(f"#{message['position']} {message['occurred_at'] or short_time(message['time'])}", "dim")


def inspect(result: Json, request: Json) -> None:
    """Print one memory as a card, with where it came from, what backs it and what it is linked to."""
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


def timeline(result: Json, request: Json) -> None:
    """Print entries, led by their place on the axis that was asked for."""
    order = (request.get("order") or "time").lower()
    axis, dimension = "occurred_at" if order == "time" else order, normalize("NFC", request["dimension"])
    items = [
        {**item, order: next((each[axis] for each in item["coordinates"] if each["scope_id"] == dimension), None)}
        for item in result["items"]
    ]
    listing(items, (order, "id", "kind", "text"))


def trace(result: Json, request: Json) -> None:
    """Print a route as a chain, with each link's reason beside it."""
    if result["path"] is None:
        say(f"No chain of relations leads from {request['from']} to {request['to']} under {request['about']}.")
        return
    say(Styled(request["from"], "bold"))
    for link in result["path"]:
        confidence = f", confidence {link['confidence']}" if link["confidence"] else ""
        say("  │ ", Styled(link["rel"], "cyan"), Styled(f" ({link['semantic_class']}{confidence})", "dim"))
        if link["why"]:
            say("  │ ", link["why"])
        say("  ▼")
        say(Styled(link["to"], "bold"))
