"""history, explain, diff and exposure."""

import pytest

from tests.audit.samples import RandomWork
from tests.contract.helpers import account, admitted, code, dispute, get, head, invalid_path, items, propose, refusal


def told(ledger, scope, **fields):
    return [(step.actor, step.summary, step.status) for step in items(ledger.history, scope, **fields)]


def test_a_claims_history_gives_each_status_that_it_passed_through(story):
    assert told(story, "shop", id="sys:old") == [
        ("bot", "proposed it", "candidate"),
        ("sam", "admitted it", "admitted"),
        (story.engine.pseudonyms.account("zoe"), "raised challenge 1, with evidence", "suspended"),
        ("sam", "refuted challenge 1", "admitted"),
        ("bot", "raised challenge 2, with evidence", "suspended"),
        ("bot", "withdrew challenge 2", "admitted"),
        ("sam", "replaced it with another claim", "superseded"),
    ]
    steps = items(story.history, "shop", id="sys:old")
    assert (steps[2].content, steps[-1].superseded_by) == (None, "sys:new")


def test_a_promotion_is_one_step_with_its_stance_and_ground(story):
    steps = items(story.history, "shop", id="sys:moved")
    assert [step.status for step in steps] == ["candidate", "admitted", "promoted"]
    assert steps[-1].content == {"stance": "shipping", "ground": "in the handbook"}
    story.forget_account("/", account="sam")
    assert items(story.history, "shop", id="sys:moved")[-1].content == {"stance": "shipping"}


def test_a_verdict_on_a_procedure_is_one_step_with_its_ground(story):
    steps = items(story.history, "shop", id="refund")
    assert [(step.status, step.content.get("ground")) for step in steps] == [
        ("draft", None),
        ("rejected", "too vague"),
        ("approved", None),
    ]


def test_a_published_revision_names_who_staged_it(story):
    story.publish("shop", batch="waiting")
    (step,) = items(story.history, "shop/ann", id="later")
    assert (step.actor, step.author, step.summary) == ("owner", "bot", "published revision 1")


def test_a_deleted_memory_keeps_its_story_but_not_its_words(story):
    stream = get(story, "shop/ann", "diet").stream
    story.delete_record("shop/ann", id="diet")
    assert code(story.history, "shop/ann", id="diet") == "not_found"
    story.remember("shop/ann", id="diet", text="A fresh start")
    steps = items(story.history, "shop/ann", stream=stream)
    assert [(step.status, step.content) for step in steps] == [("published", None)] * 2 + [("erased", None)]
    assert len(told(story, "shop/ann", id="diet")) == 1


def test_history_pages_alike_at_every_size(story):
    streams = [get(story, "shop", id).stream for id in ("sys:old", "sys:moved", "refund")]
    story.forget("shop")
    for stream in streams:
        whole = items(story.history, "shop", stream=stream)
        assert whole[-1].type == "scope.forgotten"
        assert all(items(story.history, "shop", stream=stream, limit=limit) == whole for limit in (1, 2, 3))
        assert all(
            items(story.history, "shop", stream=stream, limit=limit, reverse=True) == whole[::-1] for limit in (1, 2, 9)
        )


def test_a_long_history_pages_from_either_end(ledger):
    ledger.apply([{"op": "remember", "scope": "shop", "id": "a", "text": "Again"}] * 25)
    for order in (1, -1):
        steps = items(ledger.history, "shop", id="a", limit=3, reverse=order < 0)
        assert [step.facts["revision"] for step in steps[::order]] == list(range(1, 26))


def test_a_stream_tells_nothing_to_a_steward_of_another_scope(story):
    rival = account(story, "rival", "steward", "shop/annex")
    for question in (rival.history, rival.exposure):
        answers = set()
        for stream in (*range(1, head(story) + 1), 10**9):
            error = refusal(question, "shop/annex", stream=stream)
            answers.add((error.code, error.message.replace(str(stream), "N")))
        assert answers == {("not_found", "'shop/annex' has no memory on stream N")}


def test_an_erasure_made_higher_up_does_not_show_its_counts_or_actor_below(story):
    local = account(story, "local", "steward", "shop/ann")
    stream = get(story, "shop/ann", "diet").stream
    story.forget("shop")
    last = items(local.history, "shop/ann", stream=stream)[-1]
    assert (last.status, last.actor, last.facts) == ("erased", None, {})
    assert items(story.history, "shop/ann", stream=stream)[-1].facts["claims"] == 6


@pytest.mark.parametrize("op", ["history", "exposure", "explain", "diff"])
def test_each_question_needs_a_steward_who_may_be_read_only(story, op):
    fields = {"from_": 0} if op == "diff" else {"id": "diet"}
    assert code(getattr(story.as_account("bot"), op), "shop/ann", **fields) == "forbidden"
    auditor = account(story, "auditor", "steward", "shop/ann", read_only=True)
    assert getattr(auditor, op)("shop/ann", **fields).position == head(story)
    assert code(getattr(auditor, op), "shop", **fields) == "forbidden"


def test_malformed_questions_name_the_field(story):
    assert invalid_path(story.history, "shop") == "id"
    assert invalid_path(story.exposure, "shop", id="a", stream=1) == "stream"
    assert invalid_path(story.diff, "shop") == "from"
    assert invalid_path(story.diff, "shop", from_=0, to=10**6) == "to"
    assert (
        invalid_path(story.diff, "shop/ann", from_=0, cursor=story.diff("shop", from_=0, limit=1).next_cursor)
        == "cursor"
    )


def test_explain_names_the_events_that_decide_a_claim(ledger):
    def why(**fields):
        answer = ledger.explain("shop", id="sys:a", **fields)
        return answer.visible, answer.status, answer.because

    proposal = propose(ledger).position
    assert why() == (False, "candidate", [proposal])
    verdict = ledger.admit("shop", id="sys:a", ground="checked").position
    dispute(ledger, evidence_refs=None)
    assert why() == (True, "admitted", [verdict])
    first, second = dispute(ledger).position, dispute(ledger).position
    assert why() == (False, "suspended", [verdict, first, second])
    refuted = ledger.refute("shop", id="sys:a", challenge=2, ground="no").position
    assert why() == (False, "suspended", [verdict, second])
    assert f"owner raised challenge 3, with evidence (position {second})" in ledger.explain("shop", id="sys:a").reason
    withdrawn = ledger.withdraw("shop", id="sys:a", challenge=3, ground="no").position
    assert why() == (True, "admitted", [verdict, refuted, withdrawn])
    rejected = ledger.reject("shop", id="sys:a", ground="no").position
    assert why() == (False, "rejected", [rejected])
    assert why(as_of=first) == (False, "suspended", [verdict, first])
    assert why(as_of=0) == (False, None, [proposal])


def test_explain_says_that_only_scopes_below_inherit(story):
    seen = {path: story.explain("shop", id="sys:new", seen_from=path).visible for path in ("shop/x/y", "shopping", "/")}
    assert seen == {"shop/x/y": True, "shopping": False, "/": False}


def test_explain_covers_procedures_staging_and_what_is_not_there(story):
    written, _, approved = (step.position for step in items(story.history, "shop", id="refund"))
    assert story.explain("shop", id="refund").because == [written, approved]
    assert story.explain("shop", id="refund", as_of=written).status == "draft"
    assert story.explain("shop/ann", id="later").status == "staged"
    assert story.explain("shop/ann", id="later", as_of=1).status is None
    assert code(story.explain, "shop", id="e3") == "not_found"


def test_diff_leaves_out_what_came_back_to_where_it_was(ledger):
    start = admitted(ledger).position
    hidden = dispute(ledger).position
    ledger.refute("shop", id="sys:a", challenge=1, ground="no")
    assert items(ledger.diff, "shop", from_=start) == []
    times = [ledger.log("/", after=position - 1, limit=1).items[0].time for position in (start, hidden)]
    (change,) = items(ledger.diff, "/", from_=times[0], to=times[1])
    assert (change.scope, change.before.status, change.after.status) == ("shop", "admitted", "suspended")


def test_the_answers_agree_with_as_of_after_random_work(ledger, monkeypatch):
    # Small enough that both ways of finding a scope's changes are taken.
    monkeypatch.setattr("projections.changes._FEW_EVENTS", 20)
    monkeypatch.setattr("projections.changes._SCOPES_AT_ONCE", 2)
    work = RandomWork(ledger, 5)
    work.run(250)

    def state(scope, position):
        views = items(ledger.inventory_page, scope, subtree=True, as_of=position)
        return {(view.scope, view.id): (view.revision, view.status) for view in views}

    changes = 0
    for scope in ("/", "a", "a/b") * 5:
        start, end = (work.random.randint(head(ledger) // 2, head(ledger)) for _ in range(2))
        old, new = state(scope, start), state(scope, end)
        expected = [(key, old.get(key), new.get(key)) for key in sorted(old | new) if old.get(key) != new.get(key)]
        found = [
            ((each.scope, each.id), *(view and (view.revision, view.status) for view in (each.before, each.after)))
            for each in items(ledger.diff, scope, from_=start, to=end, limit=3)
        ]
        assert found == expected
        changes += len(found)
    assert changes > 10
    last_events = {(event.stream, event.time): event.position for event in items(ledger.log, "/")}
    for scope, id in state("/", head(ledger)):
        for step in items(ledger.history, scope, id=id):
            if last_events[step.stream, step.time] == step.position:
                assert get(ledger, scope, id, as_of=step.time).status == step.status
                assert ledger.explain(scope, id=id, as_of=step.time).status == step.status


def test_exposure_lists_who_was_shown_each_revision_even_after_its_deletion(ledger):
    reader = account(ledger, "ann", "reader", "shop/ann")
    ledger.remember("shop", id="hours", text="Open at nine")
    first = reader.recall("shop/ann", query="open", receipt=True).position
    reader.recall("shop/ann", query="open", receipt=False)
    reader.recall("shop/ann", query="unrelated", receipt=True)
    ledger.remember("shop", id="hours", text="Open at ten")
    second = ledger.context("shop", query="open", receipt=True).position
    shown = items(ledger.exposure, "shop", id="hours", limit=1)
    assert [(each.position, each.actor, each.scope, each.revision, each.operation) for each in shown] == [
        (first, "ann", "shop/ann", 1, "recall"),
        (second, "owner", "shop", 2, "context"),
    ]
    assert items(ledger.exposure, "shop", id="hours", limit=1, reverse=True) == shown[::-1]
    stream = get(ledger, "shop", "hours").stream
    ledger.delete_record("shop", id="hours")
    assert [each.position for each in items(ledger.exposure, "shop", stream=stream)] == [first, second]
    ledger.forget("shop/ann")
    assert "ann" not in items(ledger.exposure, "shop", stream=stream)[0].scope.split("/")
