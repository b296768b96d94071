"""What a revert takes back, and how an undo restores it."""

from tests.contract.helpers import (
    account,
    admitted,
    approved,
    code,
    dispute,
    entry,
    get,
    head,
    items,
    link,
    note,
    proof,
    propose,
    record,
    revert,
    statuses,
    texts,
)


def write_in_runs(ledger, *runs):
    """One revision of `m` for each run, with the run's label as its text."""
    for run in runs:
        note(ledger, "m", text=run, run=run)


def shown(ledger, id="m"):
    memory = get(ledger, "shop", id)
    return memory.text, memory.revision, memory.status


def test_a_memory_returns_to_its_last_valid_revision_as_a_copy_with_that_author(ledger):
    note(account(ledger, "ann", "writer", "shop"), "m", text="good", bucket="user", metadata={"k": 1})
    write_in_runs(ledger, "bad", "bad")
    before = head(ledger)
    revert(ledger, "bad")
    memory = get(ledger, "shop", "m")
    assert (shown(ledger), memory.author, memory.bucket, memory.metadata) == (
        ("good", 4, "published"),
        "ann",
        "user",
        {"k": 1},
    )
    assert texts(ledger, as_of=before) == {"m": "bad"}


def test_no_copy_is_made_unless_another_revision_must_show(ledger):
    write_in_runs(ledger, "first", "second")
    revert(ledger, "first")
    assert shown(ledger) == ("second", 2, "published")
    done = revert(ledger, "second")
    assert shown(ledger) == ("second", 2, "reverted")
    revert(ledger, undo=done.position)
    assert shown(ledger) == ("second", 2, "published")


def test_a_copy_is_void_with_its_original_and_is_never_returned_to(ledger):
    write_in_runs(ledger, "first", "second", "third")
    revert(ledger, "third")
    write_in_runs(ledger, "fourth")
    revert(ledger, "second")
    revert(ledger, "fourth")
    assert texts(ledger) == {"m": "first"}
    revert(ledger, "first")
    assert statuses(ledger, "m") == ["reverted"]


def test_an_amendment_that_kept_void_text_is_void_and_one_that_replaced_it_is_not(ledger):
    for id in ("kept", "repeated", "replaced"):
        note(ledger, id, text="good")
        note(ledger, id, text="poison", run="bad")
    ledger.amend("shop", id="kept", salience=1)
    ledger.amend("shop", id="kept", origin="tidy")
    ledger.amend("shop", id="repeated", text="poison")
    ledger.amend("shop", id="replaced", text="mended")
    done = revert(ledger, "bad")
    assert texts(ledger) == {"kept": "good", "repeated": "good", "replaced": "mended"}
    revert(ledger, undo=done.position)
    assert (texts(ledger)["kept"], get(ledger, "shop", "kept").origin) == ("poison", "tidy")


def test_a_procedure_returns_with_the_review_of_that_revision(ledger):
    approved(ledger)
    note(ledger, "p", text="poison", layer="procedural", run="bad")
    ledger.approve_procedure("shop", id="p", action_tool="refund")
    revert(ledger, "bad")
    assert (shown(ledger, "p"), get(ledger, "shop", "p").action_tool) == (("note p", 3, "approved"), "ship")


def test_a_review_or_mark_of_a_copy_is_one_of_the_original(ledger):
    note(ledger, "p", layer="procedural")
    note(ledger, "m")
    for run in ("first", "second"):
        note(ledger, "p", text=run, layer="procedural", run=run)
        note(ledger, "m", text=run, run=run)
        revert(ledger, run)
        if run == "first":
            ledger.approve_procedure("shop", id="p")
            ledger.retire("shop", id="m")
    assert statuses(ledger, "p", "m") == ["approved", "retired"]


def test_a_mark_made_on_or_after_the_revision_that_returns_still_holds(ledger):
    for id in ("on", "after", "before"):
        note(ledger, id)
    ledger.retire("shop", id="on")
    ledger.retire("shop", id="before")
    note(ledger, "before")
    for id in ("on", "after", "before"):
        note(ledger, id, text="poison", run="bad")
    ledger.retire("shop", id="after")
    revert(ledger, "bad")
    assert statuses(ledger, "on", "after", "before") == ["retired", "retired", "published"]


def test_a_void_write_supersedes_nothing(ledger):
    note(ledger, "old")
    note(ledger, "new", supersedes=["old"], run="bad")
    done = revert(ledger, "bad")
    assert (shown(ledger, "old"), get(ledger, "shop", "old").superseded_by) == (("note old", 1, "published"), None)
    revert(ledger, undo=done.position)
    assert statuses(ledger, "old", "new") == ["superseded", "published"]


def test_descendants_of_the_poison_fall_and_those_of_the_good_text_stand_again(ledger):
    write_in_runs(ledger, "good")
    note(ledger, "of-good", "m")
    write_in_runs(ledger, "bad")
    note(ledger, "of-bad", "m")
    revert(ledger, "bad")
    assert statuses(ledger, "of-good", "of-bad") == ["published", "stale"]


def test_relations_evidence_and_messages_are_taken_back_and_return_with_an_undo(ledger):
    def graph_and_messages():
        found = ledger.inspect("shop", id="a")
        said = [each.text for each in items(ledger.transcript, "shop")]
        return [each.why for each in found.relations], [each.text for each in found.evidence], said

    record(
        ledger,
        entries=[entry("a"), entry("b")],
        relations=[link("a", "b", why="good")],
        evidence=[proof("v", "a", text="good")],
    )
    relations = [link("a", "b", why="bad"), link("b", "a", why="bad")]
    record(ledger, "k2", relations=relations, evidence=[proof(id, "a", text="bad") for id in "vw"], run="bad")
    for run in ("good", "bad"):
        ledger.append_transcript("shop", role="user", text=run, run=run)
    done = revert(ledger, "bad")
    assert (graph_and_messages(), done.model_dump()["counts"]["messages"]) == ((["good"], ["good"], ["good"]), 1)
    revert(ledger, undo=done.position)
    assert graph_and_messages() == (["bad", "bad"], ["bad", "bad"], ["good", "bad"])


def test_staging_candidates_and_challenges_are_ended_for_good(ledger):
    staging = {"records": [{"text": "later"}], "idempotency_key": "k", "run": "bad"}
    ledger.stage("shop", **staging)
    admitted(ledger)
    dispute(ledger, run="bad")
    propose(ledger, "sys:b", run="bad")
    done = revert(ledger, "bad")
    assert done.model_dump()["counts"]["discarded"] == 1
    revert(ledger, undo=done.position)
    assert (statuses(ledger, "sys:a", "sys:b"), ledger.batches("shop").items) == (["admitted", "rejected"], [])
    assert code(ledger.stage, "shop", **staging) == "forgotten"


def test_a_write_that_two_reverts_selected_is_void_until_both_are_undone(ledger):
    write_in_runs(ledger, "good", "bad")
    first, second = revert(ledger, "bad"), revert(ledger, "bad")
    revert(ledger, undo=first.position)
    assert texts(ledger) == {"m": "good"}
    revert(ledger, undo=second.position)
    assert texts(ledger) == {"m": "bad"}


def test_an_undo_leaves_a_later_revision_on_top(ledger):
    write_in_runs(ledger, "good", "bad")
    done = revert(ledger, "bad")
    write_in_runs(ledger, "later")
    revert(ledger, undo=done.position)
    assert shown(ledger) == ("later", 4, "published")


def test_an_undo_names_a_standing_revert_of_this_scope_and_no_selection(ledger):
    written = note(ledger, "m", scope="shop/a", run="bad").position
    done = revert(ledger, "bad").position
    assert code(revert, ledger, "bad", undo=done) == "invalid"
    assert {code(revert, ledger, undo=written), code(revert, ledger, undo=done, scope="shop/a")} == {"not_found"}
    revert(ledger, undo=done)
    assert code(revert, ledger, undo=done) == "conflict"


def test_a_late_retry_does_not_repeat_a_void_write(ledger):
    note(ledger, "m", run="bad", idempotency_key="k")
    revert(ledger, "bad")
    assert (note(ledger, "m", run="retry", idempotency_key="k").replayed, statuses(ledger, "m")) == (True, ["reverted"])
