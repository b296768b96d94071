"""Targets for what a request holds: filters, queries and cursors, and the stream that `apply` reads."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from io import BytesIO
from typing import Any

from ledger import Invalid, LedgerError
from ledger.doors.cli.demo.cast import STAYING
from ledger.doors.cli.demo.incident import POISONED
from ledger.maintenance.json_stream import JsonStream
from scripts.fuzz_targets.sample import Sample, Target, json_lines, json_object

_NOW = "2026-03-01T08:00:00+01:00"


def _perform(sample: Sample, request: dict[str, Any]) -> Any:
    (outcome,) = sample.ledger.apply([request])
    if isinstance(outcome, LedgerError):
        raise outcome
    return outcome


def filters(sample: Sample) -> Target:
    for metadata in ({"tags": ["a", 1], "order": {"total": 10.5}, "at": _NOW}, {"tags": None, "at": "7", "order": []}):
        sample.ledger.remember("notes", text=f"An order of {len(metadata['at'])}", metadata=metadata)
    seeds = [
        json_lines({"tags": "a", "order.total": {"$gte": 10, "$lt": "11"}}),
        json_lines({"at": {"$gt": _NOW}, "tags": {"$in": [1, None], "$exists": True}}),
        json_lines({"order": {"total": {"$ne": 2}}, "tags": [{"$eq": "a"}, 1]}),
    ]

    def read(data: bytes) -> None:
        _perform(sample, {"op": "recall", "scope": "notes", "query": "order", "where": json_object(data)})

    return Target(seeds, read, sample.position)


def queries(sample: Sample) -> Target:
    sample.ledger.remember("notes", text="Asked about a refund yesterday, on 3 May 2025", occurred_at=_NOW)
    texts = (
        'refunds "store credit" yesterday or last Friday',
        "what happened 3 weeks ago, in the past 10 days, two years ago or next month",
        "between 1 March 2025 and May 3rd, 2026, before 2026-02-28, since 12/31/2025",
        "the first week of June, last summer, this weekend, early 2024, Q3 2025, 2025年3月1日",
    )
    seeds = [json_lines({"query": text, "now": _NOW}) for text in texts]
    seeds.append(json_lines({"query": "refund", "after": "2025-01-01T00:00:00Z", "before": _NOW}))
    return Target(seeds, lambda data: _perform(sample, json_object(data) | {"op": "recall", "scope": "notes"}))


def cursors(sample: Sample) -> Target:
    """The input is a listing's request, with its cursor decoded."""
    listings: list[dict[str, Any]] = [
        *({"op": op} for op in ("record_page", "log", "dump", "inbox", "grants", "scopes")),
        *({"op": op, "id": "sys:refunds"} for op in ("history", "reviews")),
        {"op": "diff", "from": 1},
        {"op": "claims"},
        {"op": "inventory_page"},
        *({"op": op, "scope": STAYING, "id": POISONED} for op in ("history", "exposure")),
    ]
    seeds = []
    for listing in listings:
        cursor = _perform(sample, request := {"scope": "shop", "limit": 1} | listing).next_cursor
        seeds.append(json_lines(request | {"cursor": json.loads(urlsafe_b64decode(cursor + "=="))}))

    def read(data: bytes) -> None:
        request = json_object(data)
        if isinstance(cursor := request.get("cursor"), list):
            request["cursor"] = urlsafe_b64encode(json_lines(cursor)).decode()
        _perform(sample, request)

    return Target(seeds, read, sample.position)


def stream(sample: Sample) -> Target:
    request = {"op": "remember", "scope": "notes", "text": 'Says "é"', "metadata": {"a": [1.5]}, "occurred_at": _NOW}

    def read(data: bytes) -> None:
        for _, value in filter(None, JsonStream(BytesIO(data))):
            before = sample.position()
            if not isinstance(value, Invalid) and isinstance(sample.ledger.apply([value])[0], LedgerError):
                assert sample.position() == before, "a refused operation changed the ledger"

    return Target([json_lines(request, request), json.dumps([request, request], indent=1).encode()], read)
