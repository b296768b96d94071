import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from ledger import AsyncLedger, Forbidden, Invalid, Ledger


def write(ledger, count, scope="acme"):
    ledger.apply({"op": "remember", "scope": scope, "text": f"note {number}"} for number in range(count))
    return ledger.position("/").position


def positions(events):
    return [event.position for event in events]


def test_a_feed_gives_what_the_log_lists_across_batches(ledger):
    head = write(ledger, 1200)
    assert positions(ledger.subscribe(follow=False)) == list(range(1, head + 1))
    assert list(ledger.subscribe(after=head - 3, follow=False)) == ledger.log("/", after=head - 3).items


def test_a_feed_filters_by_scope_and_type(ledger):
    write(ledger, 2, "acme/alice")
    write(ledger, 3, "acme-corp")
    events = list(ledger.subscribe("acme", types=["memory.written"], follow=False))
    assert [event.scope for event in events] == ["acme/alice"] * 2


def test_a_feed_misses_nothing_under_concurrent_writers(ledger, db):
    def writer(number):
        with Ledger.open(db) as own:
            for _ in range(25):
                own.remember(f"acme/{number}", text="x")

    with ThreadPoolExecutor(4) as pool, ledger.subscribe() as feed:
        writers = [pool.submit(writer, number) for number in range(4)]
        assert positions(islice(feed, 104)) == list(range(1, 105))
        [each.result() for each in writers]


def test_a_consumer_resumes_after_what_it_handled(ledger):
    head = write(ledger, 9)
    with ledger.subscribe(consumer="billing") as feed:
        assert positions(islice(feed, 4)) == [1, 2, 3, 4]
    with pytest.raises(RuntimeError), ledger.subscribe(consumer="billing") as feed:
        for event in feed:
            if event.position == 7:
                raise RuntimeError
    assert positions(ledger.subscribe(consumer="billing", follow=False)) == list(range(7, head + 1))
    assert positions(ledger.subscribe(consumer="billing", follow=False)) == []
    assert positions(ledger.subscribe(consumer="billing", after=head - 1, follow=False)) == [head]
    assert ledger.drop_consumer("billing") and not ledger.drop_consumer("billing")
    assert next(ledger.subscribe(consumer="billing")).position == 1


def test_a_revoked_account_loses_its_feed(ledger):
    ledger.grant("acme", account="auditor", role="steward", read_only=True)
    feed = ledger.as_account("auditor").subscribe("acme")
    assert feed.poll(0)
    ledger.revoke("acme", account="auditor")
    with pytest.raises(Forbidden):
        feed.poll(0)


@pytest.mark.parametrize(
    ("options", "path"), [({"after": 99}, "after"), ({"types": ["x"]}, "types[0]"), ({"consumer": ""}, "consumer")]
)
def test_a_bad_subscription_names_the_field(ledger, options, path):
    with pytest.raises(Invalid) as refusal:
        ledger.subscribe(**options).poll(0)
    assert refusal.value.path == path


@pytest.mark.parametrize("closed", ["feed", "ledger"])
def test_closing_from_another_thread_ends_a_waiting_feed(ledger, closed):
    feed = ledger.subscribe()
    threading.Timer(0.05, (feed if closed == "feed" else ledger).close).start()
    assert list(feed) == []


def test_a_feed_outlives_its_connections(postgres_db):
    with Ledger.open(postgres_db) as ledger, ledger.subscribe() as feed:
        assert feed.poll(0.1) == []
        with ledger.engine.database.reading() as sql:
            sql.rows(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'"
            )
        threading.Timer(0.2, write, [ledger, 1]).start()
        assert positions(feed.poll(10)) == [1, 2]


def test_an_async_feed_follows_resumes_and_survives_a_cancelled_wait(db):
    async def run():
        async with AsyncLedger.open(db) as ledger:
            async with ledger.subscribe(consumer="bot") as feed:
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(anext(feed), 0.001)
                assert await feed.poll(0.05) == []
                writing = asyncio.create_task(ledger.remember("acme", text="one"))
                assert positions([await anext(feed), await anext(feed)]) == [1, 2]
                await writing
            await ledger.remember("acme", text="two")
            return [event.content["text"] async for event in ledger.subscribe(consumer="bot", follow=False)]

    assert asyncio.run(run()) == ["two"]
