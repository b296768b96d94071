"""amend, retire, reinstate, supersedes and expiry."""

from datetime import datetime

import pytest

from tests.contract.helpers import (
    FUTURE,
    PAST,
    account,
    admitted,
    approved,
    code,
    corrected,
    entry,
    get,
    head,
    ids,
    invalid_path,
    items,
    note,
    recalled,
    record,
    revert,
    source_ids,
    statuses,
    texts,
)


def test_an_amendment_keeps_every_field_that_it_does_not_name(ledger):
    note(ledger, "source")
    given = {"bucket": "user", "layer": "episodic", "salience": 0.2, "origin": "chat", "metadata": {"k": [1]}}
    note(ledger, "m", "source", occurred_at=PAST, expires_at=FUTURE, **given)
    before = get(ledger, "shop", "m").model_dump()
    amended = account(ledger, "bot", "writer", "shop").amend("shop", id="m", salience=0.7)
    after = get(ledger, "shop", "m").model_dump()
    assert (amended.id, amended.revision, amended.status) == ("m", 2, "published")
    assert {name for name in before if before[name] != after[name]} == {"salience", "revision", "author", "written_at"}


def test_an_amendment_needs_a_memory_a_field_and_the_expected_revision(ledger):
    note(ledger, "m")
    assert code(ledger.amend, "shop", id="absent", text="x") == "not_found"
    assert code(ledger.amend, "shop", id="m") == "invalid"
    assert code(ledger.amend, "shop", id="m", text="x", expected_revision=2) == "conflict"


def test_an_amended_correction_is_still_a_correction(ledger):
    corrected(ledger)
    assert code(account(ledger, "bot", "writer", "shop").amend, "shop", id="c", salience=0) == "forbidden"
    ledger.amend("shop", id="c", metadata={"city": "Bergen"})
    assert (get(ledger, "shop", "c").edited_by, ledger.profile("shop").fields) == (
        "user_manual_edit",
        {"city": "Bergen"},
    )


def test_an_amended_procedure_is_a_draft_again(ledger):
    approved(ledger)
    assert ledger.amend("shop", id="p", salience=1).status == "draft"
    assert get(ledger, "shop", "p").action_tool is None


def test_an_amendment_revives_nothing_that_was_put_away(ledger):
    note(ledger, "retired")
    ledger.retire("shop", id="retired")
    note(ledger, "superseded")
    note(ledger, "new", supersedes=["superseded"])
    note(ledger, "reverted", run="bad")
    revert(ledger, "bad")
    for id in ("retired", "superseded", "reverted"):
        assert (statuses(ledger, id), code(ledger.amend, "shop", id=id, text="x")) == ([id], "conflict")
        assert note(ledger, id).status == "published"


def test_a_retired_memory_leaves_every_read_but_those_that_show_any_status(ledger):
    record(ledger, entries=[entry("m", "The boiler leaks", sequence=1)])
    corrected(ledger)
    before = head(ledger)
    assert [ledger.retire("shop", id=id, ground="out of date").status for id in ("m", "c")] == ["retired"] * 2
    assert (texts(ledger), recalled(ledger, "boiler"), ledger.profile("shop").fields) == ({}, [], {})
    assert ledger.context("shop", query="boiler").items == []
    assert ledger.timeline("shop", about="outage", dimension="mon", order="sequence").items == []
    assert (ids(ledger.inventory_page, "shop", status="retired"), get(ledger, "shop", "m").revision) == (["c", "m"], 1)
    assert code(account(ledger, "heir", "reader", "shop/a").get_record, "shop", id="m") == "not_found"
    assert recalled(ledger, "boiler", as_of=before) == ["m"]


def test_retiring_needs_a_memory_that_is_no_claim(ledger):
    admitted(ledger)
    note(ledger, "m")
    assert {code(ledger.retire, "shop", id=id) for id in ("sys:a", "absent")} == {"not_found"}
    assert code(ledger.retire, "shop", id="m", expected_revision=2) == "conflict"


def test_retiring_again_is_a_mark_of_its_own(ledger):
    note(ledger, "m")
    first, second = (ledger.retire("shop", id="m", run=run) for run in ("one", "two"))
    assert (second.status, second.position > first.position) == ("retired", True)
    revert(ledger, "one")
    assert statuses(ledger, "m") == ["retired"]
    revert(ledger, "two")
    assert (statuses(ledger, "m"), get(ledger, "shop", "m").revision) == (["published"], 1)


def test_of_several_hidden_statuses_the_strongest_shows(ledger):
    note(ledger, "source")
    note(ledger, "m", "source", run="bad")
    note(ledger, "e", "source", expires_at=PAST)
    note(ledger, "new", supersedes=["m"])
    ledger.retire("shop", id="source")
    assert statuses(ledger, "m", "e") == ["superseded", "expired"]
    assert [ledger.retire("shop", id=id).status for id in "me"] == ["retired", "retired"]
    revert(ledger, "bad")
    assert statuses(ledger, "m") == ["reverted"]


def test_a_superseded_memory_names_its_successor_until_it_is_written_again(ledger):
    note(ledger, "a")
    note(ledger, "b")
    note(ledger, "new", supersedes=["a", "b"])
    assert (list(texts(ledger)), get(ledger, "shop", "a").superseded_by) == (["new"], "new")
    note(ledger, "a")
    ledger.delete_record("shop", id="new")
    assert [(m.status, m.superseded_by) for m in items(ledger.inventory_page, "shop")] == [
        ("published", None),
        ("superseded", None),
    ]


def test_supersedes_names_other_visible_memories_of_the_scope(ledger):
    admitted(ledger)
    note(ledger, "a")
    note(ledger, "hidden", expires_at=PAST)
    note(ledger, "below", scope="shop/a")
    before = head(ledger)
    for expected, lists in {
        "not_found": [["a", "absent"], ["sys:a"], ["below"]],
        "conflict": [["a", "hidden"]],
        "invalid": [[], ["a", "a"], ["new"], [f"m{n}" for n in range(101)]],
    }.items():
        assert {code(note, ledger, "new", supersedes=each) for each in lists} == {expected}
    assert invalid_path(note, ledger, "new", supersedes=["a"], layer="procedural") == "supersedes"
    assert head(ledger) == before


def test_a_write_that_supersedes_what_its_source_was_built_on_answers_stale(ledger):
    note(ledger, "a")
    note(ledger, "b", "a")
    assert [note(ledger, "c", "b", supersedes=["a"]).status] == statuses(ledger, "c") == ["stale"]


def test_only_a_steward_supersedes_a_procedure_or_hides_a_correction(ledger):
    bot = account(ledger, "bot", "writer", "shop")
    approved(ledger)
    corrected(ledger)
    assert {code(note, bot, "new", supersedes=[id]) for id in "pc"} | {code(bot.retire, "shop", id="c")} == {
        "forbidden"
    }
    note(ledger, "new", supersedes=["p", "c"])
    assert statuses(ledger, "p", "c") == ["superseded"] * 2


def test_reinstating_copies_a_revision_with_its_author_and_its_review(ledger):
    bot = account(ledger, "bot", "writer", "shop")
    note(bot, "p", text="Ask first", layer="procedural")
    ledger.approve_procedure("shop", id="p", action_tool="ask")
    note(ledger, "p", text="Never ask", layer="procedural")
    assert code(bot.reinstate, "shop", id="p", ground="x") == "forbidden"
    assert code(ledger.reinstate, "shop", id="p", ground="x", revision=3) == "not_found"
    back = ledger.reinstate("shop", id="p", ground="the first was right", revision=1)
    memory = get(ledger, "shop", "p")
    assert (back.revision, back.status, memory.text, memory.author, memory.action_tool) == (
        3,
        "approved",
        "Ask first",
        "bot",
        "ask",
    )


def test_reinstating_drops_fallen_sources_and_an_expiry_that_has_come(ledger):
    note(ledger, "stands")
    note(ledger, "falls")
    note(ledger, "m", "stands", "falls", expires_at=PAST)
    note(ledger, "later", expires_at=FUTURE)
    ledger.retire("shop", id="falls")
    assert {ledger.reinstate("shop", id=id, ground="still true").status for id in ("m", "later")} == {"published"}
    assert (source_ids(ledger, "m"), get(ledger, "shop", "m").expires_at) == (["stands"], None)
    assert get(ledger, "shop", "later").expires_at


def test_a_time_comes_back_as_the_same_instant(ledger):
    written = note(ledger, "m", occurred_at="2026-03-01T23:30:00-08:00", expires_at="2801-01-01T05:45:00+05:45")
    memory = get(ledger, "shop", "m")
    assert datetime.fromisoformat(memory.occurred_at) == datetime.fromisoformat("2026-03-02T07:30:00Z")
    assert datetime.fromisoformat(memory.expires_at) == datetime.fromisoformat("2801-01-01T00:00:00Z")
    assert memory.written_at == ledger.log("shop", after=written.position - 1).items[0].time
    for field in ("occurred_at", "expires_at"):
        assert {
            invalid_path(note, ledger, "m", **{field: bad}) for bad in ("soon", "2026-03-01", "2026-03-01T10:00:00")
        } == {field}


@pytest.mark.direct
def test_a_memory_expires_by_the_clock_of_the_read_or_by_as_of(timed, clock):
    expiry = clock.after(minutes=10)
    written = note(timed, "m", text="The gate is open", expires_at=expiry).position
    clock.advance(minutes=10, microseconds=-1)
    assert recalled(timed, "gate") == ["m"]
    clock.advance(microseconds=1)
    assert (recalled(timed, "gate"), texts(timed), ids(timed.inventory_page, "shop", status="expired")) == (
        [],
        {},
        ["m"],
    )
    assert (head(timed), timed.explain("shop", id="m").status) == (written, "expired")
    assert recalled(timed, "gate", as_of=written) == recalled(timed, "gate", as_of=clock.after(seconds=-1)) == ["m"]
    assert recalled(timed, "gate", as_of=expiry) == []
    assert timed.amend("shop", id="m", salience=1).status == "expired"
    assert timed.amend("shop", id="m", expires_at=clock.after(days=1)).status == "published"
