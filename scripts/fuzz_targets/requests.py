"""Targets for what a request holds: filters, queries and cursors, and the stream that `apply` reads."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from codecs import BOM_UTF8
from io import BytesIO
from typing import Any

from langgraph.store.base import InvalidNamespaceError
from pydantic import BaseModel

from ledger import Invalid, LedgerError
from ledger.doors.cli.demo.cast import STAYING
from ledger.doors.cli.demo.incident import POISONED
from ledger.doors.langgraph import LedgerStore
from ledger.maintenance.json_stream import JsonStream
from ledger.operations.catalogue import OPERATIONS
from scripts.fuzz_targets.sample import NOW, Sample, Target, indented, json_lines, json_object


class _StoreCall(BaseModel):
    path: list[str] | None = None
    query: str | None = None
    filter: dict[str, Any] | None = None
    prefix: list[str] = []
    suffix: list[str] = []
    max_depth: int | None = None
    limit: int = 10
    offset: int = 0


def _perform(sample: Sample, request: dict[str, Any]) -> Any:
    (outcome,) = sample.ledger.apply([request])
    if isinstance(outcome, LedgerError):
        raise outcome
    return outcome


def filters(sample: Sample) -> Target:
    for metadata in ({"tags": ["a", 1], "order": {"total": 10.5}, "at": NOW}, {"tags": None, "at": "7", "order": []}):
        sample.ledger.remember("notes", text=f"An order of {len(metadata['at'])}", metadata=metadata)
    seeds = [
        json_lines({"tags": "a", "order.total": {"$gte": 10, "$lt": "11"}}),
        json_lines({"at": {"$gt": NOW}, "tags": {"$in": [1, None], "$exists": True}}),
        json_lines({"order": {"total": {"$ne": 2}}, "tags": [{"$eq": "a"}, 1]}),
    ]

    def read(data: bytes) -> None:
        request = {"scope": "notes", "where": json_object(data)}
        recalled = _perform(sample, request | {"op": "recall", "query": "order"}).items
        listed = _perform(sample, request | {"op": "inventory_page"}).items
        assert {each.id for each in recalled} == {each.id for each in listed}, "a recall and a listing filter apart"

    return Target(("ledger.domain.filters", "projections.search.metadata"), seeds, read, sample.position)


def store_searches(sample: Sample) -> Target:
    """The input is the arguments of a LangGraph store's `search` or `list_namespaces`."""
    store = LedgerStore(sample.ledger)
    store.put(("users", "ann"), "diet", {"text": "Vegetarian", "tags": ["a", 1], "order": {"total": 10.5}})
    store.put(("users", "bob", "trips"), "oslo", {"text": "A window seat", "at": NOW})
    seeds = [
        json_lines({"path": ["users"], "filter": {"order": {"total": {"$gt": 10}}}, "limit": 5, "offset": 0}),
        json_lines({"path": ["users", "bob"], "query": "window seats", "filter": {"at": {"$lte": NOW}}}),
        json_lines({"prefix": ["users", "*"], "suffix": ["trips"], "max_depth": 2, "limit": 5, "offset": 0}),
    ]

    def read(data: bytes) -> None:
        try:
            given = _StoreCall.model_validate(json_object(data), strict=True)
        except ValueError:
            raise Invalid("is not of the types that LangGraph declares") from None
        page = {"limit": given.limit, "offset": given.offset}
        try:
            if given.path is not None:
                store.search(tuple(given.path), query=given.query, filter=given.filter, **page)
            else:
                ends = {"prefix": tuple(given.prefix), "suffix": tuple(given.suffix)}
                store.list_namespaces(**ends, max_depth=given.max_depth, **page)
        except ValueError as error:
            # LangGraph's own stores refuse with exactly these classes.
            raise Invalid(str(error)) if type(error) in (ValueError, InvalidNamespaceError) else error from None

    return Target(("ledger.doors.langgraph",), seeds, read, sample.position)


def queries(sample: Sample) -> Target:
    for text in (
        "Asked about a refund yesterday, on 3 May 2025?",
        "Ann: getUserByID failed in POL-358; e-mail +1 212 555 0187",
        "Zahnarzttermin im Café Zürich, книгу, 外币汇率, ข้าวผัด",
    ):
        sample.ledger.remember("notes", text=text, occurred_at=NOW)
    texts = (
        'refunds "store credit" yesterday or last Friday',
        "what happened 3 weeks ago, in the past 10 days, two years ago or next month",
        "between 1 March 2025 and May 3rd, 2026, before 2026-02-28, since 12/31/2025",
        "the first week of June, last summer, this weekend, early 2024, Q3 2025, 2025年3月1日",
        "[09:30] Ann: last night, last weekend, on Monday, gestern, la semaine dernière, 昨天, 8 октября 2023",
        "user id pol-358 (212) 555-0187 1.250.000 The Who resturant der Termin und die книга 汇率 ข้าว",
    )
    seeds = [json_lines({"query": text, "now": NOW}) for text in texts]
    seeds.append(json_lines({"query": "refund", "after": "2025-01-01T00:00:00Z", "before": NOW, "as_of": NOW}))
    seeds.append(json_lines({"query": "refund", "about": "trip", "layer": "semantic", "subtree": True, "limit": 2}))

    def read(data: bytes) -> None:
        for op in ("recall", "context"):
            _perform(sample, json_object(data) | {"op": op, "scope": "notes", "receipt": False})

    readers = ("analyser", "date", "query", "splitting", "matching", "likeness", "english")
    return Target(("ledger.operations.recall", *(f"projections.search.{name}" for name in readers)), seeds, read)


def cursors(sample: Sample) -> Target:
    """The input is a listing's request, with its cursor decoded."""
    sample.fill_every_listing()
    timeline = {"op": "timeline", "about": "trip", "dimension": "monday"}
    listings: list[dict[str, Any]] = [
        *({"op": op} for op in ("record_page", "log", "dump", "inbox", "grants", "scopes", "claims", "transcript")),
        *({"op": op, "id": "sys:refunds"} for op in ("history", "reviews")),
        *({"op": op, "scope": STAYING, "id": POISONED} for op in ("history", "exposure", "lineage")),
        *(timeline | {"order": order} for order in ("time", "sequence")),
        {"op": "batches"},
        {"op": "diff", "from": 1},
        {"op": "procedures", "drafts": True},
        {"op": "inventory_page", "subtree": True, "as_of": sample.position()},
        {"op": "log", "reverse": True, "types": ["memory.written"], "actor": "support-bot", "after": 1},
        {"op": "inbox", "reverse": True, "min_age": 0, "similar": True},
    ]
    paged = {op for op, operation in OPERATIONS.items() if "cursor" in operation.model_fields}
    assert paged == {listing["op"] for listing in listings}, "every listing needs a seed"
    seeds = []
    for listing in listings:
        cursor = _perform(sample, request := {"scope": "shop", "limit": 1} | listing).next_cursor
        seeds.append(json_lines(request | {"cursor": json.loads(urlsafe_b64decode(cursor + "=="))}))

    def read(data: bytes) -> None:
        if str((request := json_object(data)).get("op")).lower() not in paged:
            raise Invalid("is no listing, and might change the sample")
        if isinstance(cursor := request.get("cursor"), list):
            request["cursor"] = urlsafe_b64encode(json_lines(cursor)).decode()
        _perform(sample, request)

    parsers = ("ledger.engine.paging", "ledger.operations.listings", *(OPERATIONS[op].__module__ for op in paged))
    return Target(parsers, seeds, read, sample.position)


class _Trickle(BytesIO):
    """Arrives a few bytes at a time, as through a pipe, so that values lie across reads."""

    def read1(self, size: int | None = -1) -> bytes:
        return self.read(1 + self.tell() % 7)


def stream(sample: Sample) -> Target:
    request = {"op": "remember", "scope": "notes", "text": 'Says "é"', "metadata": {"a": [1.5]}, "occurred_at": NOW}

    def read(data: bytes) -> None:
        items = list(filter(None, JsonStream(BytesIO(data))))
        trickled = list(filter(None, JsonStream(_Trickle(data))))
        list(JsonStream(_Trickle(data), dialogue=True))
        for _, value in items:
            before = sample.position()
            if not isinstance(value, Invalid) and isinstance(sample.ledger.apply([value])[0], LedgerError):
                assert sample.position() == before, "a refused operation changed the ledger"
        if any(isinstance(value, Invalid) for _, value in items):
            raise Invalid("is not all JSON")
        assert repr(trickled) == repr(items), "the values depend on how the bytes arrive"

    seeds = [json_lines(request, request), indented([request, request]), indented(request) * 2]
    seeds.append(BOM_UTF8 + seeds[0].replace(b"\n", b"\r\n\r\n"))
    return Target(("ledger.maintenance.json_stream", "ledger.maintenance.decoding"), seeds, read)
