"""Small valid inputs, and ways to read answers. Every test here uses the public API alone."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from ledger import LedgerError

EVIDENCE = [{"kind": "url", "ref": "https://example.org/terms", "digest": "sha256:9f2c"}]
PAST, FUTURE = "2001-02-03T04:05:06Z", "2801-02-03T04:05:06Z"
PROVENANCE = {"source_kind": "agent", "source_agent": "monitor", "observed_at": "2026-05-04T10:00:00Z"}


class Clock:
    """A clock that moves only when it is told to."""

    def __init__(self):
        self.now = datetime(2031, 3, 1, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)

    def after(self, **span):
        return (self.now + timedelta(**span)).isoformat()


def refusal(method, *arguments, **fields):
    with pytest.raises(LedgerError) as caught:
        method(*arguments, **fields)
    assert caught.value.message
    return caught.value


def code(method, *arguments, **fields):
    return refusal(method, *arguments, **fields).code


def invalid_path(method, *arguments, **fields):
    error = refusal(method, *arguments, **fields)
    assert error.code == "invalid", error
    return error.path


def items(method, scope, **fields):
    """Every item of a listing, across pages."""
    found, cursor = [], None
    while True:
        page = method(scope, cursor=cursor, **fields)
        assert page.items or (cursor is None and page.next_cursor is None)
        found += page.items
        if (cursor := page.next_cursor) is None:
            return found


def ids(method, scope, **fields):
    return [item.id for item in items(method, scope, **fields)]


def get(ledger, scope, id, **fields):
    return ledger.get_record(scope, id=id, **fields).record


def statuses(ledger, *ids, scope="shop", **fields):
    return [get(ledger, scope, id, **fields).status for id in ids]


def texts(ledger, scope="shop", **fields):
    """By id, the text of every visible memory of a scope and its ancestors."""
    return {memory.id: memory.text for memory in items(ledger.record_page, scope, **fields)}


def recalled(ledger, query, scope="shop", **fields):
    return sorted(memory.id for memory in ledger.recall(scope, query=query, **fields).items)


def sources(*names):
    """`derived_from` for names such as `id` and `scope#id`."""
    return [{"scope": name.rpartition("#")[0] or None, "id": name.rpartition("#")[2]} for name in names]


def source_ids(ledger, id, scope="shop"):
    return [each["id"] for each in get(ledger, scope, id).model_dump()["derived_from"]]


def note(ledger, id, *derived_from, scope="shop", text=None, **fields):
    """Writes a memory whose text is `note ID`, unless one is given."""
    return ledger.remember(
        scope, id=id, text=text or f"note {id}", derived_from=sources(*derived_from) or None, **fields
    )


def approved(ledger, id="p", scope="shop", **fields):
    note(ledger, id, scope=scope, layer="procedural", **fields)
    return ledger.approve_procedure(scope, id=id, action_tool="ship")


def corrected(ledger, id="c", scope="shop"):
    ledger.correction(scope, id=id, text="Lives in Oslo", fields={"city": "Oslo"}, batch="correction")
    ledger.publish(scope, batch="correction")


def revert(ledger, *runs, scope="shop", **fields):
    return ledger.revert(scope, ground="poisoned", runs=list(runs) or None, **fields)


def head(ledger):
    return ledger.position("/").position


def account(ledger, name, role, scope, **fields):
    ledger.grant(scope, account=name, role=role, **fields)
    return ledger.as_account(name)


def propose(ledger, id="sys:a", scope="shop", **fields):
    return ledger.propose(scope, id=id, **{"text": "Parcels ship in two days", "evidence_refs": EVIDENCE} | fields)


def admitted(ledger, id="sys:a", scope="shop", **fields):
    propose(ledger, id, scope)
    return ledger.admit(scope, id=id, ground="checked", **fields)


def dispute(ledger, id="sys:a", scope="shop", **fields):
    return ledger.challenge(scope, id=id, **{"ground": "mine took five", "evidence_refs": EVIDENCE} | fields)


def entry(id, text="The queue grew", **place):
    return {"id": id, "kind": "note", "text": text, "coordinates": [{"dimension": "day", "scope_id": "mon", **place}]}


def link(source, target, **changes):
    relation = {"from": source, "to": target, "rel": "led_to", "semantic_class": "causal"}
    return relation | {"why": "same minute", "confidence": "high"} | changes


def proof(id, *supports, text="A graph shows it"):
    return {"id": id, "supports": list(supports), "text": text}


def record(ledger, key="k1", scope="shop", **fields):
    defaults = {"about": "outage", "dimensions": [{"id": "mon", "kind": "day"}], "provenance": PROVENANCE}
    return ledger.record(scope, idempotency_key=key, **defaults | fields)


def logged_text(ledger):
    return "".join(event.model_dump_json() for event in items(ledger.log, "/"))


def file_bytes(db):
    return b"".join(path.read_bytes() for path in Path(db).parent.iterdir())
