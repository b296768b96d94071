"""What was erased does not come back: not by a late write, a name used again, a feed or the ledger's files."""

import pytest

from ledger import Ledger
from scripts.fault_scenarios.harness import Site
from tests.contract.helpers import (
    PAST,
    account,
    admitted,
    code,
    dispute,
    entry,
    get,
    items,
    logged_text,
    note,
    proof,
    propose,
    recalled,
    record,
    revert,
    sources,
)


def test_work_that_began_before_a_delete_cannot_write_that_id(ledger):
    note(ledger, "m")
    began = propose(ledger).position
    for id in ("m", "sys:a"):
        deleted = ledger.delete_record("shop", id=id).position
    assert {
        code(note, ledger, "m", since=began),
        code(ledger.stage, "shop", records=[{"text": "x"}, {"id": "m", "text": "x"}], since=began),
        code(ledger.correction, "shop", id="m", text="x", fields={}, since=began),
        code(record, ledger, entries=[entry("m")], since=began),
        code(propose, ledger, since=began),
    } == {"forgotten"}
    note(ledger, "other", since=began)
    note(ledger, "m", scope="shop/a", since=began)
    ledger.stage("shop", records=[{"id": "m", "text": "x"}])
    assert note(ledger, "m", since=deleted).revision == 1
    assert code(ledger.amend, "shop", id="m", text="x", since=began) == "forgotten"


def test_a_review_that_began_before_a_delete_does_not_judge_the_next_claim_of_that_id(ledger):
    began = propose(ledger).position
    ledger.delete_record("shop", id="sys:a")
    propose(ledger, text="Parcels never ship")
    assert code(ledger.admit, "shop", id="sys:a", ground="x", since=began) == "forgotten"
    assert code(dispute, ledger, since=began) == "forgotten"


def test_evidence_that_a_revert_brought_back_goes_with_its_last_entry(ledger):
    record(ledger, entries=[entry(id) for id in "abc"], evidence=[proof("v", "a", "b", text="canary")])
    ledger.delete_record("shop", id="b")
    record(ledger, "k2", evidence=[proof("v", "c")], run="bad")
    revert(ledger, "bad")
    ledger.delete_record("shop", id="a")
    assert "canary" not in logged_text(ledger)


def test_a_scope_written_to_again_shows_its_name_on_new_events_only(ledger):
    note(ledger, "shared")
    note(ledger, "m", scope="shop/canary/chat")
    recalled(ledger, "note", "shop/canary")
    forgotten = ledger.forget("shop/canary").position
    note(ledger, "m", scope="shop/canary/chat")
    events = items(ledger.log, "shop/canary")
    assert {event.position > forgotten for event in events if "canary" in event.model_dump_json()} == {True}
    assert (events[0].position < forgotten, events[-1].scope) == (True, "shop/canary/chat")
    assert "canary" not in ledger.exposure("shop", id="shared").model_dump_json()


def test_a_run_label_used_again_does_not_return_to_forgotten_events(ledger):
    note(ledger, "shared")
    recalled(ledger, "note", "shop/a", run="canary")
    ledger.forget("shop/a")
    assert "canary" not in logged_text(ledger)
    note(ledger, "m", scope="shop/a", run="canary")
    assert "canary" not in ledger.exposure("shop", id="shared").model_dump_json()


def test_a_grant_to_a_forgotten_accounts_name_makes_a_new_account(ledger):
    tenant, leaver = account(ledger, "tenant", "admin", "shop"), account(ledger, "canary", "writer", "shop")
    note(leaver, "m")
    leaver.stage("shop", records=[{"text": "x"}])
    admitted(ledger)
    dispute(leaver)
    forgotten = ledger.forget_account("/", account="canary").position
    tenant.grant("shop", account="canary", role="writer")
    newcomer = ledger.as_account("canary")
    note(newcomer, "new")
    assert {event.position > forgotten for event in items(ledger.log, "/") if "canary" in event.model_dump_json()} == {
        True
    }
    assert [get(ledger, "shop", id).author == "canary" for id in ("m", "new")] == [False, True]
    assert min(event.position for event in items(tenant.log, "shop", actor="canary")) > forgotten
    assert code(newcomer.delete_record, "shop", id="m") == "forbidden"
    assert code(newcomer.withdraw, "shop", id="sys:a", challenge=1, ground="x") == "forbidden"
    assert ledger.publish("shop").skipped == 1


@pytest.mark.direct
def test_a_feed_hands_over_nothing_that_another_process_has_erased(ledger, db):
    for n in range(5):
        note(ledger, f"m{n}", text="canary")
    with ledger.subscribe(follow=False) as feed, Ledger.open(db) as other:
        next(feed)
        other.forget("shop")
        assert {event.content is None for event in feed} == {True}


@pytest.mark.direct
def test_a_content_export_is_named_as_a_copy_that_remains(ledger, tmp_path):
    note(ledger, "m")
    ledger.export(tmp_path / "lake", content=True)
    assert any("export" in copy for copy in ledger.forget("shop").remains)
    assert "lake" in ledger.status().model_dump_json()


def redact_a_revision_and_a_message(ledger):
    positions = [note(ledger, "m", text="canary one").position]
    ledger.amend("shop", id="m", metadata={"k": "canary two"})
    note(ledger, "m", text="clean")
    positions.append(ledger.append_transcript("shop", role="user", text="canary three").position)
    yield
    assert all(ledger.redact("shop", position=position, ground="a secret").complete for position in positions)


def sweep_memories_and_a_message(ledger):
    ledger.set_policy("shop", keep_days={"retired": 0, "transcript": 0})
    note(ledger, "canary-expired", expires_at=PAST)
    note(ledger, "canary-retired")
    note(ledger, "kept", "canary-retired")
    ledger.retire("shop", id="canary-retired", ground="canary ground")
    ledger.append_transcript("shop", role="user", text="canary said")
    yield
    assert ledger.sweep("shop").memories == 2
    assert ledger.scrub()


def delete_a_source_and_its_descendants(ledger):
    note(ledger, "old")
    note(ledger, "canary", supersedes=["old"])
    note(ledger, "m", "canary", text="canary echo")
    note(ledger, "m", text="x", run="bad")
    revert(ledger, "bad")
    ledger.reinstate("shop", id="m", ground="x")
    ledger.stage("shop", records=[{"text": "canary staged", "derived_from": sources("m")}])
    yield
    assert ledger.delete_record("shop", id="canary", derived="erase").complete or ledger.scrub()


def forget_a_scope_with_its_runs_and_reverts(ledger):
    note(ledger, "shared")
    note(ledger, "canary-id", scope="shop/canary", run="canary-wrote")
    recalled(ledger, "note", "shop/canary", run="canary-read")
    note(ledger, "digest", "shop/canary#canary-id", text="canary digest")
    ledger.revert("shop/canary", runs=["canary-wrote"], ground="canary ground")
    yield
    assert ledger.forget("shop/canary").complete


@pytest.mark.direct
@pytest.mark.parametrize(
    "story",
    [
        redact_a_revision_and_a_message,
        sweep_memories_and_a_message,
        delete_a_source_and_its_descendants,
        forget_a_scope_with_its_runs_and_reverts,
    ],
)
@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_erased_text_ids_and_run_labels_leave_every_file(request, tmp_path, database, story):
    """Each story writes, pauses, and then erases."""
    site = Site(tmp_path, request.getfixturevalue("postgres_cluster") if database == "postgres" else None)
    db = site.new_database()
    with Ledger.open(db) as ledger:
        steps = story(ledger)
        next(steps)
        assert site.files_hold(db, "canary")
        next(steps, None)
        assert not site.files_hold(db, "canary")
        ledger.rebuild()
        assert not site.files_hold(db, "canary")
        assert ledger.verify().ok
