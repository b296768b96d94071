"""The exported tables: their columns, and the rows that a batch of events gives each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson
import pyarrow as pa

from ledger.domain.events import Event
from ledger.domain.events.erasures import ERASURES
from ledger.domain.events.graph import RequestRecorded
from ledger.domain.events.memories import ReceiptIssued
from ledger.domain.roles import OWNER
from ledger.domain.scopes import ROOT, pseudonym_lineage
from ledger.log.sql import Sql
from ledger.maintenance.export.statuses import status_changes
from ledger.operations.reviews import REVIEW_ROLES
from projections.event_names import EventNames

_INT, _TEXT, _INTS = pa.int64(), pa.string(), pa.list_(pa.int64())
_TIME = pa.timestamp("us", tz="UTC")
_COMMON = {"position": _INT, "time": _TEXT, "type": _TEXT, "actor": _TEXT, "scope": _TEXT, "stream": _INT, "run": _TEXT}
_JSON = {"facts", "idempotency", "content", "provenance"}
_EVIDENCE = pa.list_(pa.struct(dict.fromkeys(("kind", "ref", "digest"), _TEXT)))

# Each column of names, with the column of pseudonyms that it stands beside.
NAMES = {"scope_name": "scope", "actor_name": "actor", "account_name": "account"}


class Columns(NamedTuple):
    """A table's own columns, by where in an event they come from. Only `content` can be erased."""

    envelope: dict[str, Any]
    facts: dict[str, Any]
    content: dict[str, Any]


TABLES = {
    "events": Columns(
        {"version": _INT, "facts": _TEXT, "commitment": _TEXT, "idempotency": _TEXT},
        {"layer": _TEXT, "bucket": _TEXT, "revision": _INT, "account": _TEXT},
        {"id": _TEXT, "text": _TEXT, "content": _TEXT},
    ),
    "status_changes": Columns({"sort": _TEXT, "previous": _TEXT, "status": _TEXT}, {}, {}),
    "reviews": Columns(
        {"role": _TEXT},
        {"challenge": _INT, "evidenced": pa.bool_(), "by": _INT},
        {"ground": _TEXT, "evidence_refs": _EVIDENCE},
    ),
    "record_requests": Columns(
        {},
        dict.fromkeys(("about", "dimensions", "entries", "relations", "evidence"), _INT),
        {"about_id": _TEXT, "provenance": _TEXT, "idempotency_key": _TEXT},
    ),
    "erasures": Columns(
        {},
        {"streams": _INTS, "positions": _INTS, "revised": _INTS, "released": _INTS, "withheld": _INTS}
        | {"account": _TEXT, "derived": _TEXT}
        | dict.fromkeys(("memory", "memories", "claims", "staged", "messages"), _INT),
        {},
    ),
    "lineage_edges": Columns({"source": _INT, "source_revision": _INT}, {"revision": _INT}, {}),
    "receipts": Columns({"memory": _INT, "revision": _INT}, {"operation": _TEXT, "seen_at": _INT}, {}),
}


def tables_of(sql: Sql, events: Sequence[Event], *, content: bool) -> dict[str, pa.Table]:
    rare = [event for event in events if event["type"] != "memory.written"]
    rows: dict[str, Sequence[Any]] = {
        "events": events,
        "status_changes": status_changes(sql, events),
        "reviews": [{**each, "role": REVIEW_ROLES[each["type"]]} for each in rare if each["type"] in REVIEW_ROLES],
        "record_requests": [event for event in rare if event["type"] == RequestRecorded.type],
        "erasures": [event for event in rare if event["type"] in ERASURES],
        "lineage_edges": [
            {**event, "source": source, "source_revision": revision}
            for event in events
            for source, revision, _ in event["facts"].get("sources", ())
        ],
        "receipts": [
            {**event, "memory": memory, "revision": revision}
            for event in rare
            if event["type"] == ReceiptIssued.type
            for memory, revision in event["facts"]["items"]
        ],
    }
    names = EventNames(sql, events) if content else None
    return {name: _table(rows[name], columns, names) for name, columns in TABLES.items()}


def _table(events: Sequence[Any], own: Columns, names: EventNames | None) -> pa.Table:
    """With `names`, the table holds content too."""
    columns = _columns(events, _COMMON)
    columns["time"] = columns["time"].cast(_TIME)
    scopes = columns["scope"].dictionary_encode()
    lineages = [pseudonym_lineage(scope)[::-1] for scope in scopes.dictionary.to_pylist()]
    columns["ancestors"] = pa.array(lineages, pa.list_(_TEXT)).take(scopes.indices)
    columns |= _columns(events, own.envelope) | _columns([event["facts"] for event in events], own.facts)
    if names:
        columns |= {name: _names(names, events, of, columns[of]) for name, of in NAMES.items() if of in columns}
        columns |= _columns([_words(event["content"]) for event in events], own.content)
    return pa.table(columns)


def _columns(rows: Sequence[Any], types: dict[str, Any]) -> dict[str, Any]:
    plain = {name: kind for name, kind in types.items() if name not in _JSON}
    # As structs, Arrow picks the fields out of each dict itself.
    picked = dict(zip(plain, pa.array(rows, pa.struct(plain)).flatten(), strict=True)) if plain else {}
    return {name: picked[name] if name in plain else pa.array(_as_json(rows, name), _TEXT) for name in types}


def _as_json(rows: Sequence[Any], name: str) -> list[str | None]:
    # Decoded at once, since each of orjson's results keeps a far larger buffer.
    return [None if (value := row.get(name)) is None else orjson.dumps(value).decode() for row in rows]


def _words(content: Any) -> dict[str, Any]:
    if content is None:
        return {}
    return {**content.get("memory", content), "about_id": content.get("about"), "content": content}


def _names(names: EventNames, events: Sequence[Any], column: str, pseudonyms: Any) -> Any:
    """Null where the ledger has no name for that event."""
    found = []
    for event, pseudonym in zip(events, pseudonyms.to_pylist(), strict=True):
        name = pseudonym and (names.scope(event) if column == "scope" else names.account(event, pseudonym))
        found.append(name if name != pseudonym or name in (ROOT, OWNER) else None)
    return pa.array(found, _TEXT)
