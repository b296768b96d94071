import asyncio
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path
from types import MappingProxyType

import pytest
from langgraph.store.base import GetOp, InvalidNamespaceError, PutOp

from ledger import Forbidden, Invalid, Ledger
from ledger.doors.langgraph import LedgerStore
from ledger.maintenance.importing.langgraph_items import PutItem

ALICE = ("users", "alice")


def nested(depth):
    return {"in": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    "value",
    [{}, {"edited_by": "me"}, {"file": "long " * 200_000}, nested(250), {"n": 2**63, "x": 0.1, "": None}, {" ": " "}],
    ids=["empty", "reserved key", "large", "deep", "numbers", "blank"],
)
def test_any_json_value_comes_back(store, remote, value):
    LedgerStore(remote).put(ALICE, "sent", value)
    assert LedgerStore(remote).get(ALICE, "sent").value == value
    store.put(ALICE, "k", value)
    assert store.get(ALICE, "k").value == store.search(ALICE)[0].value == value
    assert "edited_by" not in store.ledger.get_record("users/alice", id="k").record.metadata


def test_other_values_become_json_as_in_the_sql_stores(store):
    store.put(ALICE, "k", MappingProxyType({"pair": (1, 2), "when": datetime(2026, 3, 1)}))
    assert store.get(ALICE, "k").value == {"pair": [1, 2], "when": "2026-03-01T00:00:00"}
    assert store.search(ALICE, filter={"pair": {"$eq": (1, 2)}, "when": datetime(2026, 3, 1)})


@pytest.mark.parametrize(
    ("op", "error", "cause"),
    [
        (PutOp(ALICE, "k", {"x": object()}), Invalid, "value: cannot be stored as JSON"),
        (PutOp(ALICE, "k", {"x": "a" * 2**24}), Invalid, "the most is 16,777,216"),
        (PutOp(ALICE, "k", "text"), Invalid, "value: should be a dict"),
        (PutOp(ALICE, "\ud800", {}), Invalid, "key: cannot be stored"),
        (PutOp(ALICE, "k", {}, ttl=float("nan")), Invalid, "ttl: should be a number"),
        (PutOp(("a",) * 17, "k", {}), InvalidNamespaceError, "the most is 16"),
        (PutOp(("a" * 129,), "k", {}), InvalidNamespaceError, "the most is 128"),
        (PutOp(("a.2f.b",), "k", {}), InvalidNamespaceError, "periods"),
        (PutOp((), "k", {}), InvalidNamespaceError, "empty"),
    ],
)
def test_a_bad_put_names_its_cause_and_its_batch_stores_nothing(store, op, error, cause):
    with pytest.raises(error, match=cause):
        store.batch([PutOp(ALICE, "good", {}), op])
    assert store.search(()) == []


def test_a_namespace_that_could_not_be_written_reads_as_empty(store):
    store.put(("a",), "k", {})
    for namespace in (("a",) * 17, ("a" * 129,)):
        store.delete(namespace, "k")
        assert (store.get(namespace, "k"), store.search(namespace)) == (None, [])
        assert store.list_namespaces(prefix=namespace) == []
    store.delete((), "k")
    assert store.get((), "k") is None


def test_an_item_keeps_its_creation_time_until_it_is_deleted(store, clock):
    store.put(ALICE, "k", {"v": 1})
    first = store.get(ALICE, "k")
    assert first.created_at == first.updated_at
    assert abs(first.created_at - clock.now) < timedelta(seconds=1)
    clock.advance(5)
    store.put(ALICE, "k", {"v": 2})
    assert (store.get(ALICE, "k").created_at, store.get(ALICE, "k").updated_at) == (first.created_at, clock.now)
    store.delete(ALICE, "k")
    clock.advance(5)
    store.put(ALICE, "k", {"v": 3})
    assert store.get(ALICE, "k").created_at == clock.now


def test_an_item_is_a_memory_with_a_history_that_verifies_and_rebuilds(store, ledger):
    store.put(ALICE, "diet", {"food": "fish"})
    store.put(ALICE, "diet", {"food": "tofu"})
    store.put(ALICE, "sys:odd", {"edited_by": "me"}, ttl=5)
    record = ledger.get_record("users/alice", id="diet").record
    assert (record.text, record.metadata, record.revision) == ("food: tofu", {"food": "tofu"}, 2)
    assert len(ledger.history("users/alice", id="diet").items) == 2
    before = store.search(())
    ledger.rebuild()
    assert store.search(()) == before
    assert ledger.verify().ok


def test_delete_and_forget_take_the_bytes_out_of_the_files(sqlite_db):
    def on_disk():
        return b"".join(file.read_bytes() for file in Path(sqlite_db).parent.iterdir())

    with LedgerStore.from_conn_string(sqlite_db) as store:
        store.put(ALICE, "k", {"v": "first-secret"})
        store.put(ALICE, "k", {"edited_by": "second-secret"})
        store.put(("users", "bobby"), "sys:third-secret", {})
        assert on_disk().count(b"-secret") >= 3
        store.delete(ALICE, "k")
        store.ledger.forget("users/bobby")
        assert b"-secret" not in on_disk()
        assert b"bobby" not in on_disk()
        assert store.list_namespaces() == []


def test_amending_an_item_and_redacting_its_past_leaves_neither_its_old_value_nor_its_vectors(ledger):
    store = LedgerStore(ledger, index={"dims": 2, "embed": lambda texts: [[1, 0] for _ in texts]})
    store.put(ALICE, "k", {"edited_by": "a-secret"})
    (put,) = ledger.history("users/alice", id="k").items
    ledger.amend("users/alice", id="k", text="Mended", metadata={"v": "mended"})
    ledger.redact("users/alice", position=put.position, ground="It holds a password")
    assert store.get(ALICE, "k").value == {"v": "mended"}
    held = ledger.dump("users/alice").model_dump_json()
    assert "Mended" in held
    assert "a-secret" not in held
    assert "vectors" not in held


def test_memories_from_other_doors_are_items_but_claims_and_drafts_are_not(store, ledger):
    ledger.remember("users/acme.com", id="a", text="Plain", metadata={"n": 1})
    ledger.remember("users", id="draft", text="Unreviewed", layer="procedural")
    ledger.propose("users", id="sys:c", text="Claim", evidence_refs=[{"kind": "url", "ref": "r", "digest": "d"}])
    ledger.admit("users", id="sys:c", ground="True")
    (item,) = store.search(())
    assert (item.namespace, item.key, item.value) == (("users", "acme.com"), "a", {"text": "Plain", "n": 1})
    assert store.get(("users",), "draft") is store.get(("users",), "sys:c") is None
    store.delete(("users",), "sys:c")
    assert len(ledger.claims("users").items) == 1


def test_a_store_does_not_overwrite_a_persons_correction(store, ledger):
    ledger.correction("users/alice", id="name", text="She goes by Ali", fields={"name": "Ali"})
    ledger.publish("users/alice")
    with pytest.raises(Forbidden, match="correction"):
        store.put(ALICE, "name", {"name": "Alice"})
    assert store.get(ALICE, "name").value["name"] == "Ali"


def test_hidden_memories_are_no_items_and_a_delete_withholds_what_was_derived(store, ledger):
    for key in ("source", "retired", "superseded"):
        store.put(ALICE, key, {"text": "figs"})
    ledger.remember("users", id="summary", text="figs", derived_from=[{"scope": "users/alice", "id": "source"}])
    ledger.remember("users/alice", id="new", text="figs", supersedes=["superseded"])
    ledger.retire("users/alice", id="retired")
    store.delete(ALICE, "source")
    assert ledger.get_record("users", id="summary").record.status == "stale"
    assert [item.key for query in (None, "figs") for item in store.search((), query=query)] == ["new", "new"]
    assert (store.get(ALICE, "retired"), store.list_namespaces()) == (None, [ALICE])


def test_reads_are_receipted_when_a_recall_would_be(store, ledger):
    def receipts():
        return len(ledger.exposure("users/alice", id="k").items)

    store.put(ALICE, "k", {})
    store.get(ALICE, "k"), store.search(ALICE)
    assert receipts() == 0
    store.search(("users",))
    assert receipts() == 1
    ledger.set_policy("users", receipts="all")
    store.get(ALICE, "k")
    assert receipts() == 2


def test_the_gets_of_a_batch_keep_their_order_and_share_a_receipt_for_each_namespace(store, ledger):
    keys = [*map(str, range(1_001)), "", "sys:hashed"]
    store.batch([PutOp(ALICE, key, {"key": key}) for key in keys] + [PutOp(("users", "bob"), "0", {"key": "bob's"})])
    ledger.set_policy("users", receipts="all")
    gets = [GetOp(("users", "bob"), "0"), GetOp(ALICE, "absent"), *(GetOp(ALICE, key) for key in [*keys, "0"])]
    assert [item and item.value["key"] for item in store.batch(gets)] == ["bob's", None, *keys, "0"]
    # A request holds at most 1,000 keys, so Alice's take two.
    assert len(ledger.log("users", types=["receipt.issued"]).items) == 3
    assert ledger.verify().ok


def test_a_store_has_the_rights_of_its_handle(store, ledger):
    store.put(("users", "bob"), "k", {})
    ledger.grant("users/alice", account="bot", role="writer")
    bots = LedgerStore(ledger.as_account("bot"))
    bots.put(ALICE, "k", {})
    for call in (lambda: bots.search(("users",)), lambda: bots.get(("users", "bob"), "k"), bots.list_namespaces):
        with pytest.raises(Forbidden):
            call()
    assert LedgerStore(ledger.as_account("bot"), scope="users/alice").list_namespaces() == [()]


def test_a_search_through_a_server_returns_more_than_one_reply_holds(remote):
    store = LedgerStore(remote)
    store.batch([PutOp(ALICE, str(n), {"n": n}) for n in range(1_100)])
    assert [item.value["n"] for item in store.search(ALICE, limit=10**9, offset=50)] == list(range(1_049, -1, -1))


@pytest.mark.parametrize(
    "item", [{"value": "[1]"}, {"value": "{"}, {"vectors": ["AAA="]}, {"vectors": ["AAAAAA==", "AAAAAAAAAAA="]}]
)
def test_a_server_refuses_an_item_that_would_break_others_searches(remote, item):
    with pytest.raises(Invalid, match=r"^item\."):
        remote.perform(PutItem.from_checked({"scope": "users", "id": "k", "text": "t", "item": item}))


def test_it_opens_as_the_sql_stores_do(db):
    with LedgerStore.from_conn_string(db) as store:
        store.setup()
        store.put(ALICE, "k", {"v": 1})
    with Ledger.open(db) as ledger:
        assert LedgerStore(ledger).get(ALICE, "k").value == {"v": 1}
    with pytest.raises(Invalid, match="from_conn_string"):
        LedgerStore(db)


def test_a_store_in_memory_leaves_no_file():
    with LedgerStore.from_conn_string(":memory:") as store:
        store.put(ALICE, "k", {})
        folder = Path(store.ledger.engine.database.location).parent
        assert folder.exists()
    assert not folder.exists()


def test_a_missing_extra_gives_an_install_hint():
    code = "import sys; sys.modules['langgraph'] = None; from ledger.doors.langgraph import items, LedgerStore"
    refused = subprocess.run(
        [sys.executable, "-c", code], cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert "memory-ledger[langgraph]" in refused.stderr.splitlines()[-1]


@pytest.mark.anyio
async def test_concurrent_awaited_writes_each_get_their_own_outcome(store, ledger):
    ledger.remember("users/alice", id="theirs", text="x")
    ledger.grant("users", account="bot", role="writer")
    bots = LedgerStore(ledger.as_account("bot"))
    writes = [*(bots.aput(ALICE, str(n), {"n": n}) for n in range(20)), bots.adelete(ALICE, "theirs")]
    tasks = [asyncio.ensure_future(write) for write in (*writes, bots.adelete(ALICE, "3"), bots.aput(ALICE, "x", {}))]
    await asyncio.sleep(0)
    tasks[0].cancel()
    outcomes = await asyncio.gather(*tasks[1:], return_exceptions=True)
    assert [type(outcome) for outcome in outcomes if outcome] == [Forbidden]
    assert {item.key for item in store.search(ALICE, limit=99)} - {"0"} == {*map(str, range(1, 20)), "theirs", "x"} - {
        "3"
    }
