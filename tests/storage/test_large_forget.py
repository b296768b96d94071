"""A forget too large for one transaction takes effect at once, however far its purge has got."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger import AsyncLedger, Forgotten, Ledger, Limit, NotFound, Unavailable, make_key
from ledger.domain.roles import Caller
from ledger.engine import writer
from ledger.engine.erasure import purges, purging
from ledger.engine.pacing import Pace
from ledger.maintenance.folding import ProjectionCatchUp
from ledger.operations import claims
from ledger.operations.memories import Remember
from ledger.operations.rights.tokens import authenticate
from scripts.simulate import simulate
from tests.audit.samples import every_event
from tests.contract.helpers import account, admitted, dispute, file_bytes, logged_text
from tests.contract.test_erasure import fill
from tests.simulation import driver, invariants

GONE = "shop/canary"


class Hurried(Pace):
    def begin(self):
        return 0


@pytest.fixture(autouse=True)
def every_forget_is_large(monkeypatch):
    """Each hold of the lock takes three events, and a purge that stands still is taken over at once."""
    monkeypatch.setattr(purges, "MOST_EVENTS_AT_ONCE", 0)
    for name, value in {"_EVENTS_PER_PIECE": 3, "_EVENTS_PER_ROUND": 7, "GAP_SECONDS": 0}.items():
        monkeypatch.setattr(purging, name, value)
    monkeypatch.setattr(purging, "STALLED_SECONDS", 0)
    monkeypatch.setattr(purging, "Pace", Hurried)


@pytest.fixture
def cut_short(monkeypatch):
    """The caller of a forget gets through two pieces of it, as if its process then died."""

    def finish_purge(database, purge, *, own=False):
        if not own:
            return purging.finish_purge(database, purge)
        with database.writing() as sql:
            left = purges.positions_left(sql, purge, 6)
            while left:
                purges.note(sql, purge._replace(done=purging._delete_until(0, sql, left)))
        raise Unavailable("cut short")

    monkeypatch.setattr(writer, "finish_purge", finish_purge)


def ids(result):
    return [item.id for item in result.items]


def under_way(ledger):
    with ledger.engine.database.reading() as sql:
        return purges.under_way(sql)


def every_row(ledger):
    with ledger.engine.database.reading() as sql:
        return {table: sorted(map(repr, sql.rows(f"SELECT * FROM {table}"))) for table in sql.tables()}


@pytest.fixture
def half_forgotten(ledger, cut_short):
    ledger.remember("shop", id="hours", text="Open until six")
    fill(ledger, GONE)
    ledger.remember(f"{GONE}/below", id="canary", text="canary below", idempotency_key="k")
    assert not ledger.forget(GONE).complete
    assert under_way(ledger)
    assert "canary" in str(every_row(ledger))
    return ledger


def test_it_counts_all_and_answers_once_every_row_has_gone(ledger):
    fill(ledger, GONE)
    ledger.remember("shop/kept", id="m", text="kept")
    expected = ledger.forget(GONE, dry_run=True).model_dump(exclude={"position", "complete", "remains"})
    forgot = ledger.forget(GONE)
    assert (forgot.model_dump(exclude={"position", "complete", "remains"}), forgot.complete) == (expected, True)
    assert "canary" not in str(every_row(ledger))
    assert (ids(ledger.record_page("shop/kept")), under_way(ledger), ledger.verify().ok) == (["m"], [], True)


def test_the_pieces_leave_the_last_hold_nothing_to_delete(ledger, monkeypatch):
    every_event(ledger)
    monkeypatch.setattr(purging, "_conclude", lambda sql, purge: purge.position)
    ledger.forget("shop")
    assert ledger.verify().ok


def test_nothing_is_derived_from_a_memory_whose_purge_has_yet_to_reach_it(ledger, cut_short):
    for number in range(12):
        ledger.remember(GONE, id=f"m{number}", text="A secret")
    ledger.forget(GONE)
    assert under_way(ledger)
    with pytest.raises(NotFound):
        ledger.remember("shop", text="It would outlive the forget", derived_from=[{"scope": GONE, "id": "m11"}])


def test_long_texts_make_a_forget_large(ledger, monkeypatch):
    monkeypatch.setattr(purges, "MOST_EVENTS_AT_ONCE", 100)
    monkeypatch.setattr(purges, "_MOST_BYTES_AT_ONCE", 1_000)
    ledger.remember("short", text="a")
    ledger.remember("long", text="a" * 1_000)
    with ledger.engine.database.reading() as sql:
        assert [purges.is_large(sql, ledger.pseudonym(scope=scope), 100) for scope in ("short", "long")] == [
            False,
            True,
        ]
        assert purges.light_enough(sql, [1, 2, 3, 4]) == [1, 2]
        assert purges.light_enough(sql, [4, 1]) == [4]


def test_calls_that_cannot_see_it_do_not_wait_for_it(half_forgotten):
    ledger, before = half_forgotten, under_way(half_forgotten)
    for scope in ("shop", "shop/other", "elsewhere"):
        ledger.remember(scope, id="new", text="canaries sing")
        assert ledger.get_record(scope, id="new").record.id in ids(ledger.recall(scope, query="sing"))
        assert "new" in ids(ledger.record_page(scope))
    ledger.inventory_page("shop/other", subtree=True)
    assert under_way(ledger) == before
    assert ledger.status().pending_scrubs == 1


def exported(ledger, folder):
    from pyarrow.parquet import read_table

    ledger.export(folder, content=True)
    return read_table(folder / "events").to_pylist()


def backed_up(ledger, folder):
    ledger.backup(folder / "backup.jsonl")
    return (folder / "backup.jsonl").read_text()


def embedded(ledger, _):
    texts = []
    ledger.embed("test", function=lambda batch: texts.extend(batch) or [[1.0, 0.0]] * len(batch))
    return texts


@pytest.mark.parametrize(
    "look",
    [
        lambda ledger, _: [item.text for item in ledger.recall(f"{GONE}/below", query="canary").items],
        lambda ledger, _: ledger.inventory_page("shop", subtree=True),
        lambda ledger, _: ledger.log("/", limit=1_000),
        lambda ledger, _: list(ledger.subscribe("/", follow=False)),
        lambda ledger, _: ledger.verify().fault,
        lambda ledger, _: ledger.rebuild(),
        lambda ledger, _: ledger.scrub(),
        lambda ledger, _: ledger.query("SELECT * FROM content"),
        exported,
        backed_up,
        embedded,
    ],
    ids=["recall", "subtree", "log", "feed", "verify", "rebuild", "scrub", "query", "export", "backup", "embed"],
)
def test_whatever_could_see_it_finishes_it_first(half_forgotten, look, tmp_path):
    assert "canary" not in str(look(half_forgotten, tmp_path))
    assert (under_way(half_forgotten), half_forgotten.verify().ok) == ([], True)
    assert "canary" not in logged_text(half_forgotten)


def test_its_content_cannot_be_proved(half_forgotten, tmp_path):
    make_key(tmp_path / "key")
    last_written = under_way(half_forgotten)[0].position - 1
    with pytest.raises(Forgotten):
        half_forgotten.prove(last_written, checkpoint=half_forgotten.checkpoint(tmp_path / "key"), content=True)


def test_a_write_into_it_survives_it_and_a_retry_stays_refused(half_forgotten):
    below = {"op": "remember", "scope": f"{GONE}/below", "id": "canary"}
    first, retry, fresh = half_forgotten.apply(
        [
            {"op": "remember", "scope": "elsewhere", "text": "before the wait"},
            below | {"text": "canary below", "idempotency_key": "k"},
            below | {"text": "a fresh start"},
        ],
        keep_going=True,
    )
    assert (first.revision, type(retry), fresh.revision) == (1, Forgotten, 1)
    assert half_forgotten.get_record(f"{GONE}/below", id="canary").record.text == "a fresh start"
    assert half_forgotten.verify().ok


def test_its_claims_no_longer_count_against_a_challenger(ledger, cut_short, monkeypatch):
    monkeypatch.setattr(claims, "MAX_DISPUTED_CLAIMS", 1)
    critic = account(ledger, "critic", "reader", "/")
    fill(ledger, GONE)
    for scope in (GONE, "elsewhere"):
        admitted(ledger, "sys:disputed", scope)
    dispute(critic, "sys:disputed", GONE)
    with pytest.raises(Limit):
        dispute(critic, "sys:disputed", "elsewhere")
    ledger.forget(GONE)
    assert dispute(critic, "sys:disputed", "elsewhere").status == "suspended"


def test_a_purge_that_cannot_go_on_shows_nothing_and_says_why(half_forgotten, monkeypatch):
    def refuse(*arguments):
        raise Unavailable("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(purging, "_delete_until", refuse)
        with pytest.raises(Unavailable, match=r"forget at position \d+ is not finished.*the disk is full"):
            half_forgotten.get_record(f"{GONE}/below", id="canary")
        writes = [{"op": "remember", "scope": scope, "text": "t"} for scope in ("elsewhere", GONE, GONE)]
        stored, *refused = half_forgotten.apply(writes, keep_going=True)
        assert (stored.revision, list(map(type, refused))) == (1, [Unavailable] * 2)
    with pytest.raises(NotFound):
        half_forgotten.get_record(f"{GONE}/below", id="canary")


def test_the_next_handle_to_close_finishes_it_and_scrubs(sqlite_db, cut_short):
    with Ledger.open(sqlite_db) as ledger:
        fill(ledger, GONE)
        ledger.engine.scrubber.close = lambda: None
        ledger.forget(GONE)
    assert b"canary" in file_bytes(sqlite_db)
    Ledger.open(sqlite_db).close()
    assert b"canary" not in file_bytes(sqlite_db)


def test_read_models_that_were_dropped_meanwhile_are_rebuilt_on_open(half_forgotten, db):
    with half_forgotten.engine.database.writing() as sql:
        sql.execute("DROP TABLE memories")
    with Ledger.open(db) as reopened:
        assert (ids(reopened.inventory_page("shop", subtree=True)), reopened.verify().ok) == (["hours"], True)


def test_it_also_empties_the_copies_that_a_rebuild_is_filling(ledger, monkeypatch):
    fill(ledger, GONE)
    hold, seen = ProjectionCatchUp.hold, []

    def forget_once_the_copies_are_full(folder):
        if folder.position and not seen:
            monkeypatch.setattr(ledger.engine.scrubber, "settle", lambda position, at_once: False)
            ledger.forget(GONE)
            seen.append(every_row(ledger))
        return hold(folder)

    monkeypatch.setattr(ProjectionCatchUp, "hold", forget_once_the_copies_are_full)
    ledger.rebuild()
    assert (seen[0]["memories__new"], ledger.verify().ok) == ([], True)


def test_others_write_between_its_pieces_and_a_reader_waits_without_taking_over(db, monkeypatch):
    monkeypatch.setattr(purging, "STALLED_SECONDS", 60)
    positions_left, written, read = purges.positions_left, [], []
    with Ledger.open(db) as ledger, Ledger.open(db) as other:
        fill(ledger, GONE)
        reader = threading.Thread(target=lambda: read.append(other.inventory_page(GONE).items))

        def between_pieces(*arguments):
            assert threading.current_thread() is not reader
            written.append(other.remember("elsewhere", text="meanwhile").position)
            if len(written) == 1:
                reader.start()
            return positions_left(*arguments)

        monkeypatch.setattr(purges, "positions_left", between_pieces)
        forgot = ledger.forget(GONE)
        reader.join()
    assert len(written) > 1
    assert (min(written) > forgot.position, read) == (True, [[]])


def test_random_work_gets_the_models_answers_while_forgets_are_half_done(new_sqlite_db, cut_short, monkeypatch):
    difference = driver.difference

    def whether_complete_or_not(expected, actual, path="result"):
        return None if path == "result.complete" else difference(expected, actual, path)

    monkeypatch.setattr(driver, "difference", whether_complete_or_not)
    monkeypatch.setattr(invariants, "check_no_erased_canary_is_stored", lambda simulation: None)
    counts = [simulate(new_sqlite_db(), seed) for seed in range(5)]
    assert sum(each["forget", "ok"] for each in counts) > 5


def test_writes_that_must_share_a_commit_all_wait_for_it(half_forgotten, monkeypatch):
    monkeypatch.setattr(Pace, "begin", Hurried.begin)
    commits, commit = [], writer.Writer._commit
    monkeypatch.setattr(
        writer.Writer, "_commit", lambda *given: commit(*given) or commits.append(len(given[1][0].outcomes))
    )
    requests = [(Caller(), Remember(scope=scope, text="t")) for scope in ("elsewhere", GONE, "elsewhere")]
    assert len(list(half_forgotten.engine.perform_many(requests, keep_going=False, together=True))) == 3
    assert commits == [0, 3]


def test_awaited_calls_that_wait_for_it_hold_no_thread(half_forgotten, monkeypatch):
    monkeypatch.setattr(purging, "STALLED_SECONDS", 60)
    ledger = AsyncLedger(half_forgotten)

    async def in_a_turn():
        async with ledger.turn(GONE) as turn:
            await turn.remember(id="staged", text="t")

    async def wait_beside_others():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        feed = ledger.subscribe("/")
        calls = [ledger.get_record(GONE, id="m"), ledger.remember(GONE, id="new", text="t"), feed.poll(), in_a_turn()]
        waiting = asyncio.gather(*calls, return_exceptions=True)
        await asyncio.sleep(0.05)
        await asyncio.wait_for(ledger.remember("elsewhere", text="meanwhile"), 20)
        assert not waiting.done()
        monkeypatch.setattr(purging, "STALLED_SECONDS", 0)
        half_forgotten.scrub()
        return await waiting

    missing, written, events, _ = asyncio.run(wait_beside_others())
    assert (type(missing), written.revision, "canary below" in str(events)) == (NotFound, 1, False)
    assert ids(half_forgotten.inventory_page(GONE)) == ["new", "staged"]


def test_an_awaited_call_takes_over_a_purge_that_stands_still(half_forgotten):
    assert asyncio.run(AsyncLedger(half_forgotten).inventory_page(GONE)).items == []


def test_a_token_does_not_give_away_the_name_of_its_scope(ledger, cut_short):
    ledger.grant("shop", account="bot", role="reader")
    fill(ledger, GONE)
    token = ledger.create_token("bot", scope=GONE).token
    remembered = Ledger(ledger.engine, authenticate(ledger.engine, token))
    assert remembered.standing("/").entrances == [GONE]
    ledger.forget(GONE)
    assert authenticate(ledger.engine, token).within == ledger.pseudonym(scope=GONE)
    assert remembered.standing("/").entrances == []


def test_an_erasure_elsewhere_in_a_small_ledger_is_complete(half_forgotten, monkeypatch):
    monkeypatch.setattr(purges, "MOST_EVENTS_AT_ONCE", 100)
    assert half_forgotten.forget("shop/elsewhere").complete
