"""Restoring last night's backup must not bring back what was erased today."""

import re
from contextlib import ExitStack

import pytest

from ledger import Invalid, Ledger, NotFound, restore
from tests.audit.samples import RandomRepairs, RandomWork
from tests.contract.helpers import (
    account,
    code,
    entry,
    file_bytes,
    get,
    ids,
    items,
    logged_text,
    proof,
    propose,
    record,
)


@pytest.fixture
def recovery(ledger, new_db, tmp_path):
    class Recovery:
        backup, erasures = tmp_path / "backup", tmp_path / "erasures"

        def back_up(self):
            self.size = ledger.backup(self.backup).size

        def restored(self, listing=None):
            self.erasures.write_text(listing or ledger.list_erasures(self.size))
            self.db = new_db()
            self.result = restore(self.db, self.backup, erasures=self.erasures)
            copy = stack.enter_context(Ledger.open(self.db))
            assert self.result.complete
            assert copy.verify().fault is None
            return copy

        def traces(self, copy):
            return logged_text(copy) + ("" if "://" in self.db else file_bytes(self.db).decode("latin-1"))

    with ExitStack() as stack:
        yield Recovery()


def test_a_person_forgotten_today_stays_forgotten_and_fenced(ledger, recovery):
    ledger.remember("shop/PRIVATE", text="PRIVATE words", idempotency_key="k")
    ledger.remember("shop", id="kept", text="Kept")
    recovery.back_up()
    ledger.forget("shop/PRIVATE")
    ledger.forget("shop/newcomer")
    assert "PRIVATE" not in ledger.list_erasures()
    copy = recovery.restored()
    assert (recovery.result.erasures, recovery.result.position) == (2, recovery.size + 2)
    assert "PRIVATE" not in recovery.traces(copy)
    assert ids(copy.inventory_page, "shop", subtree=True) == ["kept"]
    assert code(copy.remember, "shop/PRIVATE", text="PRIVATE words", idempotency_key="k") == "forgotten"
    assert code(copy.remember, "shop/newcomer", text="late", since=recovery.size) == "forgotten"


def test_what_was_staged_then_and_published_later_is_deleted(ledger, recovery):
    ledger.stage("shop", records=[{"id": "a", "text": "PRIVATE"}, {"id": "b", "text": "Kept"}])
    recovery.back_up()
    ledger.publish("shop")
    ledger.delete_record("shop", id="a")
    copy = recovery.restored()
    assert "PRIVATE" not in recovery.traces(copy)
    copy.publish("shop")
    assert ids(copy.inventory_page, "shop") == ["b"]


def test_a_discard_is_repeated_and_frees_its_key(ledger, recovery):
    ledger.stage("shop", records=[{"text": "PRIVATE"}], idempotency_key="k")
    ledger.stage("shop", records=[{"text": "Kept"}], batch="other")
    recovery.back_up()
    ledger.stage("shop", records=[{"text": "PRIVATE too"}])
    ledger.discard("shop")
    copy = recovery.restored()
    assert "PRIVATE" not in recovery.traces(copy)
    assert [batch.batch for batch in items(copy.batches, "shop")] == ["other"]
    assert not copy.stage("shop", records=[{"text": "Anew"}], idempotency_key="k").replayed


def test_a_forgotten_accounts_claim_that_was_a_candidate_then_is_erased(ledger, recovery):
    propose(account(ledger, "PRIVATE", "writer", "shop"), text="PRIVATE claim")
    recovery.back_up()
    ledger.admit("shop", id="sys:a", ground="checked")
    ledger.forget_account("/", account="PRIVATE")
    copy = recovery.restored()
    assert "PRIVATE" not in recovery.traces(copy)
    assert (items(copy.claims, "shop"), items(copy.grants, "/")) == ([], [])


def test_evidence_that_later_went_with_another_entry_is_erased(ledger, recovery):
    record(ledger, entries=[entry("kept")], evidence=[proof("v", "kept", text="PRIVATE")])
    recovery.back_up()
    record(ledger, "k2", entries=[entry("doomed")], evidence=[proof("v", "doomed")])
    ledger.delete_record("shop", id="doomed")
    copy = recovery.restored()
    assert "PRIVATE" not in recovery.traces(copy)
    assert copy.inspect("shop", id="kept").evidence == []


def test_a_list_from_further_back_spares_what_was_written_after_an_old_erasure(ledger, recovery):
    ledger.forget("shop")
    ledger.remember("shop", id="kept", text="Kept")
    recovery.back_up()
    ledger.remember("shop", id="new", text="Never backed up")
    ledger.delete_record("shop", id="new")
    copy = recovery.restored(ledger.list_erasures(0))
    assert (get(copy, "shop", "kept").text, recovery.result.position) == ("Kept", recovery.size)


def test_after_random_work_nothing_erased_is_back_and_no_surviving_memory_is_lost(ledger, recovery):
    def canaries(text):
        return set(re.findall(r"canary\d+x", text))

    def streams(ledger):
        views = items(ledger.inventory_page, "/", subtree=True)
        return {view.stream for view in views if view.bucket != "system" and view.stream <= recovery.size}

    work, erased = RandomWork(ledger, 11), 0
    for _ in range(4):
        work.run(50)
        recovery.back_up()
        work.run(30)
        copy, surviving = recovery.restored(), canaries(logged_text(ledger))
        assert canaries(recovery.traces(copy)) <= surviving
        assert streams(copy) == streams(ledger)
        erased += len(canaries(recovery.backup.read_text()) - surviving)
    assert erased > 20


def test_after_random_repairs_nothing_erased_is_back(ledger, recovery):
    work = RandomRepairs(ledger, 5)
    for _ in range(4):
        work.run(60)
        recovery.back_up()
        work.run(40)
        surviving = set(re.findall(r"canary\d+x", logged_text(ledger)))
        assert set(re.findall(r"canary\d+x", recovery.traces(recovery.restored()))) <= surviving


def test_rights_that_were_taken_away_stay_away_and_none_is_added(ledger, recovery):
    for name in ("gone", "lowered", "raised"):
        ledger.grant("shop", account=name, role="writer")
    kept, revoked = (ledger.create_token("raised", scope="shop").id for _ in range(2))
    recovery.back_up()
    ledger.revoke_token(ledger.create_token("raised", scope="shop").id)
    ledger.revoke_token(revoked)
    ledger.revoke("shop", account="gone")
    ledger.grant("shop", account="lowered", role="steward", read_only=True)
    ledger.grant("shop", account="raised", role="admin")
    ledger.grant("shop", account="new", role="admin")
    copy = recovery.restored()
    grants = [(grant.account, grant.role, grant.read_only) for grant in items(copy.grants, "/")]
    assert grants == [("lowered", "writer", True), ("raised", "writer", False)]
    assert [token.id for token in copy.tokens().items] == [kept]


def test_reverts_and_undos_are_repeated(ledger, recovery):
    for id in "abc":
        ledger.remember("shop", id=id, text="Sound")
        ledger.remember("shop", id=id, text="Poison", run=id)
    ledger.remember("shop", id="built", text="On poison", derived_from=[{"id": "a"}])
    early = ledger.revert("shop", runs=["c"], ground="early").position
    recovery.back_up()
    ledger.remember("shop", id="late", text="Poison", run="a")
    ledger.revert("shop", runs=["a"], ground="PRIVATE ground")
    ledger.revert("shop", undo=ledger.revert("shop", runs=["b"], ground="hasty").position, ground="sorry")
    ledger.revert("shop", undo=early, ground="sorry")
    copy = recovery.restored()
    assert [get(copy, "shop", id).text for id in "abc"] == ["Sound", "Poison", "Poison"]
    assert get(copy, "shop", "built").status == "stale"
    assert "PRIVATE" not in recovery.traces(copy)
    assert {event.run for event in items(copy.log, "/", after=recovery.size)} == {"restore"}


def test_staging_that_was_published_and_reverted_later_does_not_wait_to_be_published_again(ledger, recovery):
    account(ledger, "bot", "writer", "shop").stage("shop", records=[{"text": "Poison"}])
    ledger.stage("shop", records=[{"id": "sound", "text": "Kept"}])
    recovery.back_up()
    ledger.publish("shop")
    ledger.revert("shop", actor="bot", after=recovery.size, ground="An injection")
    copy = recovery.restored()
    copy.publish("shop")
    assert ids(copy.inventory_page, "shop") == ["sound"]


def test_a_sweep_that_took_two_entries_of_one_request_is_repeated(ledger, recovery):
    record(ledger, entries=[entry("a", "PRIVATE"), entry("b", "PRIVATE")])
    recovery.back_up()
    ledger.set_policy("shop", keep_days={"semantic": 0})
    assert ledger.sweep("shop").memories == 2
    assert "PRIVATE" not in recovery.traces(recovery.restored())


def test_a_hold_outlives_a_restore_and_stops_no_repeat(ledger, recovery):
    ledger.remember("shop", id="source", text="PRIVATE source")
    ledger.remember("shop/ann", id="built", text="PRIVATE summary", derived_from=[{"id": "source", "scope": "shop"}])
    ledger.set_policy("shop/lifted", hold=True, guarded=True)
    recovery.back_up()
    ledger.set_policy("shop/lifted")
    ledger.delete_record("shop", id="source", derived="erase")
    ledger.set_policy("shop/ann", hold=True)
    copy = recovery.restored()
    assert "PRIVATE" not in recovery.traces(copy)
    assert code(copy.forget, "shop/ann") == "conflict"
    assert (copy.policy("shop/lifted").hold, copy.policy("shop/lifted").guarded) == (False, True)


@pytest.mark.parametrize(("derived", "status"), [("withhold", "stale"), ("keep", "published"), ("erase", None)])
def test_what_becomes_of_descendants_is_decided_afresh(ledger, recovery, derived, status):
    ledger.remember("shop", id="source", text="PRIVATE")
    ledger.remember("shop", id="built", text="A summary", derived_from=[{"id": "source"}])
    recovery.back_up()
    ledger.remember("shop", id="built", text="Rewritten with no source")
    ledger.delete_record("shop", id="source", derived=derived)
    statuses = [view.status for view in items(recovery.restored().inventory_page, "shop")]
    assert statuses == ([status] if status else [])


def test_a_redacted_revision_that_is_current_in_the_backup_gives_way_to_an_earlier_one(ledger, recovery):
    ledger.remember("shop", id="login", text="Ann has an account")
    pasted = ledger.remember("shop", id="login", text="PRIVATE password").position
    said = ledger.append_transcript("shop", role="user", text="PRIVATE too").position
    recovery.back_up()
    ledger.remember("shop", id="login", text="Clean again")
    for position in (pasted, said):
        ledger.redact("shop", position=position, ground="A password")
    copy = recovery.restored()
    assert "PRIVATE" not in recovery.traces(copy)
    assert get(copy, "shop", "login").text == "Ann has an account"


def test_a_list_that_cannot_be_trusted_is_refused_and_leaves_nothing(ledger, recovery, new_sqlite_db):
    ledger.remember("shop", text="One")
    stale = ledger.list_erasures()
    ledger.remember("shop", text="Two")
    recovery.back_up()
    for scope in ("a", "b", "c"):
        ledger.forget(scope)
    lines = ledger.list_erasures().splitlines(keepends=True)
    with Ledger.open(new_sqlite_db()) as stranger:
        foreign = stranger.list_erasures()
    for listing, message in {
        foreign: "line 1: .*another ledger",
        ledger.list_erasures(recovery.size + 1): "line 1: .*gap",
        stale: "line 1: .*older than the backup",
        "".join(lines[:2] + lines[3:]): "line 3: .*missing",
        "".join(lines[:3]): "line 4: .*cut short",
        "".join(lines[:3]).replace('"count":3', '"count":2'): "line 1: .*damaged",
        recovery.backup.read_text(): "line 1: .*a list of erasures",
    }.items():
        with pytest.raises(Invalid, match=message):
            recovery.restored(listing)
        with pytest.raises(NotFound):
            Ledger.open(recovery.db, create=False)


@pytest.mark.parametrize("since", [0, 3])
def test_a_list_from_a_copy_that_went_its_own_way_erases_nothing(ledger, recovery, since):
    ledger.remember("shop", text="Shared")
    recovery.back_up()
    fork = recovery.restored()
    ledger.remember("shop", id="precious", text="On the same stream number")
    recovery.back_up()
    fork.remember("shop", id="junk", text="Junk")
    fork.delete_record("shop", id="junk")
    with pytest.raises(Invalid, match="history differs"):
        recovery.restored(fork.list_erasures(since))
