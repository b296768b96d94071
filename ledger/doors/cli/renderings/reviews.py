"""What was said about a claim, in order."""

from ledger.doors.cli.results import Json, listing


def render(result: Json, request: Json) -> None:
    items = [
        {**review, "review": _title(review), "evidence": [ref["ref"] for ref in review["evidence_refs"]]}
        for review in result["items"]
    ]
    listing(items, ("position", "review", "author", "ground", "evidence"))


def _title(review: Json) -> str:
    title: str = review["verdict"] or review["role"]
    return f"{title} #{review['challenge']}" if review["challenge"] else title
