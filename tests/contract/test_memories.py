import pytest

from tests.contract.helpers import account, code, entry, get, head, ids, invalid_path, items, record


def test_a_memory_has_its_defaults_and_a_generated_id(ledger):
    bot = account(ledger, "bot", "writer", "shop")
    first, second = (bot.remember("shop", text="x") for _ in range(2))
    view = get(ledger, "shop", first.id).model_dump()
    assert first.id != second.id
    expected = {"revision": 1, "status": "published", "bucket": "learned", "layer": "semantic", "salience": 0.5}
    expected |= {"origin": None, "metadata": {}, "edited_by": None, "author": "bot", "about": None, "coordinates": []}
    assert {name: view[name] for name in expected} == expected


def test_a_write_replaces_every_field_but_an_entrys_place(ledger):
    record(ledger, entries=[entry("a", sequence=4)])
    ledger.remember(
        "shop", id="a", text="two", bucket="user", layer="working", salience=1, origin="o", metadata={"k": 1}
    )
    assert ledger.remember("shop", id="a", text="three").revision == 3
    memory = get(ledger, "shop", "a")
    assert (memory.bucket, memory.layer, memory.salience, memory.origin, memory.metadata) == (
        "learned",
        "semantic",
        0.5,
        None,
        {},
    )
    assert (memory.about, memory.kind, memory.coordinates[0]["sequence"]) == ("outage", "note", 4)
    assert [m.text for m in items(ledger.timeline, "shop", about="outage", dimension="mon", order="sequence")] == [
        "three"
    ]


def test_an_expected_revision_must_match(ledger):
    assert code(ledger.remember, "shop", id="a", text="x", expected_revision=1) == "conflict"
    ledger.remember("shop", id="a", text="x", expected_revision=0)
    assert code(ledger.remember, "shop", id="a", text="x", expected_revision=0) == "conflict"
    assert ledger.remember("shop", id="a", text="x", expected_revision=1).revision == 2


def test_a_page_widens_upward_nearest_first_and_a_get_is_exact(ledger):
    for scope, id in [("a", "m"), ("a", "b"), ("a/b", "z"), ("a/b", "m"), ("a/b/c", "below"), ("a/x", "beside")]:
        ledger.remember(scope, id=id, text="x", layer="episodic" if id == "m" else None)
    expected = [("a/b", "m"), ("a/b", "z"), ("a", "b"), ("a", "m")]
    assert [(m.scope, m.id) for m in items(ledger.record_page, "a/b", limit=1)] == expected
    assert [(m.scope, m.id) for m in ledger.records("a/b")] == expected
    assert [m.scope for m in ledger.records("a/b", layer="episodic")] == ["a/b", "a"]
    assert [m.id for m in ledger.records("a/b", limit=3)] == ["m", "z", "b"]
    assert code(ledger.get_record, "a/b", id="b") == "not_found"


def test_an_inventory_shows_every_status_and_no_ancestor(ledger):
    ledger.remember("a", id="up", text="x")
    ledger.remember("a/b", id="draft", text="x", layer="procedural")
    ledger.remember("a/b/c", id="down", text="x")
    assert ids(ledger.inventory_page, "a/b") == ["draft"]
    assert ids(ledger.inventory_page, "a", subtree=True, layer="semantic") == ["up", "down"]


def test_staging_is_unseen_until_published_in_order_one_revision_each(ledger):
    one, two = (account(ledger, name, "writer", "shop") for name in ("one", "two"))
    staged = one.stage(
        "shop/a", records=[{"id": "m", "text": "first"}, {"text": "other"}, {"id": "m", "text": "second"}]
    )
    assert (staged.ids[0], len(staged.ids), ids(ledger.inventory_page, "shop", subtree=True)) == ("m", 3, [])
    assert two.publish("shop").published == 3
    memory = get(ledger, "shop/a", "m")
    assert (memory.text, memory.revision, memory.author) == ("second", 2, "one")
    assert two.publish("shop").published == 0


def test_batches_are_resolved_apart_unless_a_steward_takes_all(ledger):
    bot = account(ledger, "bot", "writer", "shop")
    for scope, batch in [
        ("shop", None),
        ("shop", "b"),
        ("shop/x", "b"),
        ("shop/x", "b"),
        ("shop/x", "c"),
        ("other", "b"),
    ]:
        ledger.stage(scope, batch=batch, records=[{"text": "x"}])
    listed = [(b.scope, b.batch, b.count) for b in items(ledger.batches, "shop", limit=1)]
    assert listed == [("shop", None, 1), ("shop", "b", 1), ("shop/x", "b", 2), ("shop/x", "c", 1)]
    assert {code(bot.publish, "shop", all=True), code(bot.discard, "shop", all=True)} == {"forbidden"}
    assert invalid_path(ledger.publish, "shop", all=True, batch="b") == "all"
    assert (ledger.discard("shop/x", batch="b").discarded, bot.publish("shop").published) == (2, 1)
    assert (ledger.publish("shop", all=True).published, len(ledger.batches("/").items)) == (2, 1)


def test_a_profile_merges_current_corrections_in_publishing_order(ledger):
    staged = ledger.correction(
        "shop", id="z", text="Oslo", fields={"city": "Oslo", "tea": {"green": 1}}, batch="late"
    ).record
    assert (staged.status, staged.revision, staged.bucket, staged.origin) == ("staged", None, "user", "user-correction")
    ledger.correction("shop", id="a", text="Rome", fields={"city": "Rome", "tea": {"black": 1}, "age": 40})
    earlier = ledger.publish("shop").position
    ledger.publish("shop", batch="late")
    assert ledger.profile("shop").fields == {"city": "Oslo", "tea": {"green": 1}, "age": 40}
    assert ledger.profile("shop", as_of=earlier).fields["city"] == "Rome"
    ledger.remember("shop", id="z", text="no longer a correction", bucket="user", metadata={"city": "Paris"})
    assert (ledger.profile("shop").fields["city"], get(ledger, "shop", "z").edited_by) == ("Rome", None)
    assert ledger.profile("shop/below").fields == {}


def test_only_a_steward_displaces_a_published_correction(ledger):
    bot = account(ledger, "bot", "writer", "shop")
    bot.stage("shop", batch="early", records=[{"id": "safe", "text": "x"}, {"id": "c", "text": "x"}])
    ledger.stage("shop", batch="stewards", records=[{"id": "c", "text": "x"}])
    ledger.correction("shop", id="c", text="mine", fields={})
    bot.publish("shop")
    before = head(ledger)
    refusals = {
        code(bot.remember, "shop", id="c", text="x", expected_revision=7),
        code(bot.stage, "shop", records=[{"id": "c", "text": "x"}]),
        code(bot.publish, "shop", batch="stewards"),
        code(record, bot, entries=[entry("c")]),
        code(bot.delete_record, "shop", id="c"),
    }
    assert (refusals, head(ledger)) == ({"forbidden"}, before)
    early = ledger.publish("shop", batch="early")
    assert (early.published, early.skipped, ledger.publish("shop", batch="stewards").published) == (1, 1, 1)


def test_a_transcript_is_of_one_scope_oldest_first(ledger):
    positions = [
        ledger.append_transcript("shop/chat", role=role, text=role * 2).position for role in ("user", "Tool", "user")
    ]
    assert [m.text for m in items(ledger.transcript, "shop/chat", limit=2)] == ["useruser", "ToolTool", "useruser"]
    assert [m.role for m in items(ledger.transcript, "shop/chat", as_of=positions[1])] == ["user", "Tool"]
    assert ledger.transcript("shop").items == ledger.record_page("shop/chat").items == []


def test_a_review_binds_one_revision_and_makes_none(ledger):
    ledger.remember("shop", id="p", text="x", layer="procedural")
    approved = ledger.approve_procedure("shop", id="p", action_tool="ship", precondition={"paid": True})
    assert (approved.record.revision, approved.record.precondition, ids(ledger.record_page, "shop")) == (
        1,
        {"paid": True},
        ["p"],
    )
    assert ledger.approve_procedure("shop", id="p", precondition=False).record.action_tool is None
    rejected = ledger.reject_procedure("shop", id="p", expected_revision=1).record
    assert (rejected.status, rejected.precondition, ids(ledger.record_page, "shop")) == ("rejected", None, [])
    ledger.approve_procedure("shop", id="p", action_tool="ship")
    assert code(ledger.reject_procedure, "shop", id="p", unchanged_since=approved.position) == "conflict"
    ledger.remember("shop", id="p", text="y", layer="procedural")
    assert (get(ledger, "shop", "p").status, get(ledger, "shop", "p").action_tool) == ("draft", None)
    assert get(ledger, "shop", "p", as_of=approved.position).action_tool == "ship"
    assert code(ledger.reject_procedure, "shop", id="p", expected_revision=1) == "conflict"


def test_only_a_procedure_can_be_reviewed(ledger):
    ledger.remember("shop", id="m", text="x")
    assert (
        code(ledger.approve_procedure, "shop", id="m") == code(ledger.reject_procedure, "shop", id="m") == "not_found"
    )
    assert code(ledger.decide_draft_procedure, "shop", id="m", status="approved") == "not_found"


def test_an_automated_decision_needs_a_draft_that_meets_its_expectations(ledger):
    before = ledger.remember("shop", id="p", text="x", layer="procedural", origin="miner").position
    for unmet in ({"expected_revision": 2}, {"expected_source": "human"}, {"expected_source_present": False}):
        decided = ledger.decide_draft_procedure("shop", id="p", status="approved", **unmet)
        assert (decided.applied, decided.position, decided.record.status) == (False, before, "draft")
    assert (
        invalid_path(ledger.decide_draft_procedure, "shop", id="p", status="rejected", action_tool="t") == "action_tool"
    )
    met = {"expected_revision": 1, "expected_source": "miner", "expected_source_present": True}
    assert (
        ledger.decide_draft_procedure("shop", id="p", status="approved", action_tool="t", **met).record.action_tool
        == "t"
    )
    assert not ledger.decide_draft_procedure("shop", id="p", status="rejected").applied


def test_procedures_are_a_scopes_own_and_its_ancestors_approved_ones(ledger):
    for scope in ("shop", "shop/a"):
        ledger.remember(scope, id="plain", text="x")
        for id in ("draft", "good"):
            ledger.remember(scope, id=id, text="x", layer="procedural")
        ledger.approve_procedure(scope, id="good")
    assert ids(ledger.procedures, "shop/a", limit=1) == ["draft", "good", "good"]
    assert ids(ledger.procedures, "shop/a", drafts=False) == ["good", "good"]


def test_a_turn_publishes_its_own_writes_when_it_succeeds(ledger):
    ledger.stage("shop", records=[{"id": "not-mine", "text": "x"}])
    with ledger.turn("shop") as turn:
        assert turn.remember(id="a", text="x") == "a"
        turn.stage([{"id": "b", "text": "x"}], scope="shop/below")
        turn.correction(id="c", text="x", fields={"k": 1})
        assert invalid_path(turn.stage, [{"text": "x"}], scope="other") == "scope"
        assert ids(ledger.record_page, "shop") == []
    assert ids(ledger.inventory_page, "shop", subtree=True) == ["a", "c", "b"]
    assert code(turn.remember, text="late") == "conflict"


def test_a_turn_that_fails_leaves_nothing(ledger):
    with pytest.raises(ZeroDivisionError), ledger.turn("shop") as turn:
        turn.remember(text="x")
        raise ZeroDivisionError
    assert ledger.batches("shop").items == ledger.record_page("shop").items == []


def test_a_turn_that_began_before_a_forget_brings_nothing_back(ledger):
    def run():
        with ledger.turn("shop/a") as turn:
            turn.remember(text="before")
            ledger.forget("shop")
            assert code(turn.remember, text="after") == "forgotten"

    assert code(run) == "forgotten"
    with ledger.turn("shop/a") as turn:
        turn.remember(text="afresh")
    assert [m.text for m in ledger.records("shop/a")] == ["afresh"]


def test_a_turn_whose_batch_is_discarded_midway_publishes_nothing(ledger):
    def run():
        with ledger.turn("shop") as turn:
            turn.stage([{"text": "before"}], scope="shop/below")
            ledger.discard("shop/below", all=True)
            turn.remember(text="after")

    assert code(run) == "conflict"
    assert ledger.batches("shop").items == ledger.inventory_page("shop", subtree=True).items == []


def test_what_is_erased_during_a_turn_drops_out_of_it(ledger):
    with ledger.turn("shop") as turn:
        turn.remember(id="erased", text="x")
        ledger.delete_record("shop", id="erased")
        turn.remember(id="kept", text="x")
    assert ids(ledger.record_page, "shop") == ["kept"]
