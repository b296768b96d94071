"""A feed hands over nothing that an answered erasure has removed, whichever handle made the erasure."""

import asyncio

import pytest

from ledger import AsyncLedger, Forbidden, Ledger
from ledger.doors.http import create_app


def write(ledger, scope="acme/ann"):
    ledger.apply([{"op": "remember", "scope": scope, "id": f"m{n}", "text": f"canary {n}"} for n in range(6)])


def test_a_fetched_batch_is_dropped_when_another_handle_erases(ledger, db):
    write(ledger)
    with Ledger.open(db) as other:
        feed = ledger.subscribe("acme/ann", follow=False)
        first = next(feed).position
        other.delete_record("acme/ann", id="m2")
        after_delete = [next(feed) for _ in range(3)]
        other.forget("acme")
        rest = list(feed)
    assert "canary 1" in str(after_delete) and "canary 2" not in str(after_delete)
    assert "canary" not in str(rest)
    assert [event.position for event in after_delete + rest][:6] == list(range(first + 1, first + 7))


def test_an_awaited_feed_drops_its_batch_too(ledger, db):
    write(ledger)

    async def follow():
        async with AsyncLedger.open(db) as own:
            feed = own.subscribe(follow=False)
            await anext(feed)
            ledger.forget("acme")
            return [event async for event in feed]

    rest = asyncio.run(follow())
    assert len(rest) >= 6 and "canary" not in str(rest)


def test_a_feed_over_http_drops_its_batch_too(ledger, host):
    write(ledger)
    ledger.grant("/", account="auditor", role="steward")
    host.app = create_app(ledger)
    with Ledger.connect(host.url, token=ledger.create_token("auditor", scope="/").token) as remote:
        feed = remote.subscribe(follow=False)
        next(feed)
        ledger.forget("acme")
        rest = list(feed)
    assert len(rest) >= 6 and "canary" not in str(rest)


def test_a_fetched_batch_is_dropped_when_its_reader_is_revoked(ledger):
    write(ledger)
    ledger.grant("acme", account="auditor", role="steward")
    feed = ledger.as_account("auditor").subscribe("acme")
    next(feed)
    ledger.revoke("acme", account="auditor")
    with pytest.raises(Forbidden):
        next(feed)
