"""The catalogue's reads for stewards."""

import random
import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import pytest

from ledger import Forbidden, Invalid, Ledger, LedgerError, NotFound
from ledger.domain.roles import Caller
from tests.console.support import EVIDENCE, admitted, propose


def ids(page):
    return [case.record.id for case in page.items]


def all_pages(read, **fields):
    items, cursor = [], None
    while True:
        page = read(**fields, cursor=cursor)
        items += page.items
        if (cursor := page.next_cursor) is None:
            return items


def test_the_inbox_is_ordered_by_how_long_each_has_had_its_status(ledger):
    admitted(ledger, "acme", "sys:old")
    ledger.remember("acme/z", id="steps", text="Check the order", layer="procedural")
    propose(ledger, "acme/a", "sys:new")
    ledger.challenge("acme", id="sys:old", ground="Mine took ten", evidence_refs=EVIDENCE)
    ledger.remember("acme", id="plain", text="Needs no review")
    propose(ledger, "acme-corp", "sys:theirs")

    assert ids(ledger.inbox("acme")) == ["steps", "sys:new", "sys:old"]
    only = ledger.inbox("acme", status="Suspended")
    assert (ids(only), only.counts) == (["sys:old"], {"candidate": 1, "suspended": 1, "draft": 1, "unsupported": 0})


def test_a_case_holds_its_open_challenges_and_what_it_would_replace(ledger):
    admitted(ledger, "acme", "sys:old")
    admitted(ledger, "acme", "sys:gone")
    propose(ledger, "acme", "sys:new", supersedes=["sys:old", "sys:gone"])
    ledger.retract("acme", id="sys:gone", ground="Out of date")
    ledger.challenge("acme", id="sys:new", ground="A hunch")
    ledger.challenge("acme", id="sys:new", ground="Answered", evidence_refs=EVIDENCE)
    before = ledger.challenge("acme", id="sys:new", ground="Proof", evidence_refs=EVIDENCE).position
    ledger.refute("acme", id="sys:new", challenge=2, ground="No")

    (case,) = ledger.inbox("acme").items
    assert [old.id for old in case.replaces] == ["sys:old"]
    assert [(each.challenge, each.ground) for each in case.challenges] == [(3, "Proof"), (1, "A hunch")]
    assert ledger.dossier("acme", id="sys:new").case == case
    assert ledger.dossier("acme", id="sys:new", as_of=before).case.open_challenges == 3


def test_a_draft_comes_with_the_revision_that_was_last_approved(ledger):
    ledger.remember("acme", id="steps", text="First", layer="procedural")
    assert ledger.inbox("acme").items[0].approved is None
    ledger.approve_procedure("acme", id="steps", action_tool="refund")
    ledger.remember("acme", id="steps", text="Second", layer="procedural")
    ledger.remember("acme", id="steps", text="Third", layer="procedural")
    approved = ledger.inbox("acme").items[0].approved
    assert (approved.text, approved.action_tool) == ("First", "refund")


def churn(ledger, steps):
    chance = random.Random(8)
    for _ in range(steps):
        scope, number = chance.choice(["acme", "acme/a", "acme/b/c", "other"]), chance.randrange(4)
        claim = {"id": f"sys:{number}", "ground": "Because"}
        request = chance.choice(
            [
                {"op": "propose", "id": claim["id"], "text": "A claim", "evidence_refs": EVIDENCE},
                {"op": "propose", "id": claim["id"], "text": "A claim", "evidence_refs": EVIDENCE},
                {"op": "admit", **claim},
                {"op": "admit", **claim},
                {"op": chance.choice(["reject", "reject", "retract"]), **claim},
                {"op": "challenge", **claim, "evidence_refs": EVIDENCE},
                {"op": "refute", **claim, "challenge": 1},
                {"op": "remember", "id": f"p{number}", "text": "Do", "layer": chance.choice(["procedural", "working"])},
                {"op": "approve_procedure", "id": f"p{number}"},
                {"op": chance.choice(["delete_record", "get_record", "get_record"]), "id": claim["id"]},
            ]
        )
        ledger.apply([request | {"scope": scope}])


def test_counts_and_the_inbox_agree_with_the_inventory_at_every_sampled_moment(db):
    ticks = count()
    with Ledger.open(db, clock=lambda: datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=next(ticks))) as ledger:
        churn(ledger, 300)
        points = ledger.status_counts("acme", points=15).points
        assert points[-1].position == ledger.position("/").position
        assert all(points[-1].counts[status] for status in ("candidate", "admitted", "suspended", "draft"))
        for point in points:
            assert ledger.standing("acme", as_of=point.time).position == point.position
            held = ledger.inventory_page("acme", subtree=True, as_of=point.position).items
            assert +Counter(point.counts) == Counter(each.status for each in held if each.status != "published")
            waiting = {each.stream for each in held if each.status in ("candidate", "suspended", "draft")}
            cases = all_pages(ledger.inbox, scope="acme", as_of=point.position, limit=3)
            assert sorted(case.record.stream for case in cases) == sorted(waiting)
            below = ledger.scopes("acme", as_of=point.position).items
            assert sum(child.waiting for child in below) == sum(case.record.scope != "acme" for case in cases)
            assert sum(child.memories for child in below) == sum(each.scope != "acme" for each in held)


def test_there_is_no_series_before_the_first_claim_and_a_flat_one_at_it(ledger):
    before = ledger.remember("acme", text="Plain").position
    propose(ledger, "acme", "sys:first")
    assert ledger.status_counts("acme", as_of=before).points == []
    assert [point.counts["candidate"] for point in ledger.status_counts("acme", points=2).points] == [1, 1]


@pytest.mark.parametrize("limit", [1, 2, 200])
def test_children_are_listed_once_and_in_order_even_if_only_their_descendants_were_written_to(ledger, limit):
    paths = ["a/x", "a/y/z", "a-b", "a b/c", "a-b/c", "a.c/d", "a0", "b", "b/\U0010ffffq", "b!", "é/f"]
    ledger.apply({"op": "remember", "scope": f"top/{path}", "text": "Here"} for path in paths)
    ledger.remember("top-level", text="Not below")
    children = all_pages(ledger.scopes, scope="top", limit=limit)
    expected = Counter("top/" + path.partition("/")[0] for path in paths)
    assert [(child.scope, child.memories) for child in children] == sorted(expected.items())
    assert [child.scope for child in all_pages(ledger.scopes, scope="/", limit=limit)] == ["top", "top-level"]


def test_the_tree_of_the_past_lacks_later_scopes_and_forgotten_ones(ledger):
    ledger.remember("acme/gone", text="One")
    then = ledger.remember("acme/early/chat", text="Two").position
    ledger.remember("acme/late", text="Three")
    ledger.forget("acme/gone")
    assert [child.scope for child in ledger.scopes("acme", as_of=then).items] == ["acme/early"]


def test_standing_gives_the_callers_own_roles_and_ways_in(ledger):
    ledger.grant("acme", account="ana", role="admin", read_only=True)
    ledger.grant("acme/alice", account="ana", role="writer")
    ledger.grant("globex/x", account="ana", role="reader")
    ledger.grant("initech", account="other", role="admin")
    ana = ledger.as_account("ana")

    here, top = ana.standing("acme/alice"), ana.standing("/")
    assert (here.role, here.write_role, here.entrances) == ("admin", "writer", [])
    assert (top.role, top.time, top.entrances) == (None, None, ["acme", "globex/x"])
    assert Ledger(ledger.backend, Caller("ana", within="acme/bob")).standing("/").entrances == ["acme/bob"]
    assert Ledger(ledger.backend, Caller("ana", within="globex")).standing("/").entrances == ["globex/x"]


@pytest.mark.parametrize("scope", ["acme", "/"])
def test_another_tenants_steward_is_refused(ledger, scope):
    propose(ledger, scope, "sys:secret")
    ledger.grant("globex", account="rival", role="steward")
    requests = [{"op": op} for op in ("inbox", "scopes", "status_counts")]
    outcomes = ledger.apply([request | {"scope": scope, "as": "rival"} for request in requests], keep_going=True)
    assert all(isinstance(outcome, LedgerError) and outcome.code == "forbidden" for outcome in outcomes)
    with pytest.raises(NotFound if scope == "/" else Forbidden):
        ledger.as_account("rival").dossier(scope, id="sys:secret")


def test_streams_are_identified_only_within_the_subtree_and_until_erased(ledger):
    streams = [ledger.remember(scope, id=scope, text="Here").position for scope in ("acme/a", "acme/gone", "acme-corp")]
    ledger.forget("acme/gone")
    assert [(each.stream, each.id) for each in ledger.identify("acme", streams=streams).items] == [
        (streams[0], "acme/a")
    ]


def test_a_writer_has_no_inbox_and_no_past(ledger):
    ledger.grant("acme", account="bot", role="writer")
    bot = ledger.as_account("bot")
    for read in (bot.inbox, bot.status_counts, lambda scope: bot.scopes(scope, as_of=1)):
        with pytest.raises(Forbidden):
            read("acme")


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/console.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], {})
    with Ledger.open("review.db") as ledger:
        assert ledger.get_record("acme/support", id="refund").record.status == "approved"


def test_the_inbox_is_filtered_by_author_kind_and_age_and_reads_backwards(db):
    now = [datetime(2026, 3, 1, tzinfo=UTC)]
    with Ledger.open(db, clock=lambda: now[0]) as ledger:
        ledger.grant("acme", account="bot", role="writer")
        propose(ledger.as_account("bot"), "acme", "sys:old")
        ledger.remember("acme", id="steps", text="Check the order", layer="procedural")
        now[0] += timedelta(days=2)
        newest = propose(ledger, "acme", "sys:new").position

        assert ids(ledger.inbox("acme", author="bot")) == ["sys:old"]
        assert ids(ledger.inbox("acme", kind="procedure")) == ["steps"]
        assert ids(ledger.inbox("acme", max_age=86400)) == ["sys:new"]
        old_claims = ledger.inbox("acme", kind="claim", min_age=86400)
        assert (ids(old_claims), sum(old_claims.counts.values())) == (["sys:old"], 1)
        backwards = all_pages(ledger.inbox, scope="acme", end=[newest, 0], reverse=True, limit=1)
        assert [case.record.id for case in backwards] == ["steps", "sys:old"]
        assert ledger.inbox("acme", start=[newest, 0]).ahead == 2


def test_one_late_write_takes_one_step_of_a_series_spaced_by_activity(db):
    now = [datetime(2026, 3, 1, tzinfo=UTC)]
    with Ledger.open(db, clock=lambda: now[0]) as ledger:
        for number in range(5):
            now[0] += timedelta(days=900 if number == 4 else 1)
            propose(ledger, "acme", f"sys:{number}")
        by_time, by_activity = (
            [point.counts["candidate"] for point in ledger.status_counts("acme", points=6, spacing=spacing).points]
            for spacing in ("time", "activity")
        )
        assert (by_time, by_activity) == ([1, 4, 4, 4, 4, 5], [1, 2, 3, 4, 5])


def test_a_dossier_gives_an_ancestors_past_only_as_far_as_it_was_inherited(ledger):
    hidden = propose(ledger, "acme", "sys:a").position
    shown = ledger.admit("acme", id="sys:a", ground="Fine").position
    ledger.grant("acme/ann", account="ana", role="steward")
    ana, which = ledger.as_account("ana"), {"id": "sys:a", "inherited_from": "acme"}
    record = ana.dossier("acme/ann", **which, as_of=shown).case.record
    assert (record.status, record.author) == ("admitted", None)
    with pytest.raises(NotFound):
        ana.dossier("acme/ann", **which, as_of=hidden)
    with pytest.raises(Invalid):
        ana.dossier("acme/ann", id="sys:a", inherited_from="acme/bob")


def test_a_scope_exists_while_it_has_anything_to_forget(ledger):
    ledger.grant("acme", account="bot", role="writer")
    assert not ledger.standing("acme/bob").exists
    propose(Ledger(ledger.backend, Caller("bot", within="acme/bob")), "acme", "sys:upward")
    assert ledger.standing("acme/bob").exists
    ledger.forget("acme/bob")
    assert not ledger.standing("acme/bob").exists


def test_claims_that_lost_the_same_evidence_wait_at_one_position_and_are_all_listed(ledger):
    ledger.remember("acme/a", id="note", text="Five days")
    ledger.remember("acme/a", id="lapsed", text="Do it", layer="procedural", expires_at="2020-01-01T00:00:00Z")
    for id in ("sys:1", "sys:2", "sys:3"):
        propose(ledger, "acme/a", id, evidence_refs=[{"kind": "memory", "ref": "note", "digest": "d"}])
        ledger.admit("acme/a", id=id, ground="Fine")
    ledger.remember("acme/a", id="newer", text="Six days", supersedes=["note"])
    for reverse in (False, True):
        cases = all_pages(ledger.inbox, scope="acme", limit=1, reverse=reverse)
        assert [case.record.id for case in cases] == sorted(["sys:1", "sys:2", "sys:3"], reverse=reverse)
    assert ledger.dossier("acme/a", id="sys:1").case.unsupported
    assert [child.waiting for child in ledger.scopes("acme").items] == [3]
    assert ledger.status_counts("acme").points[-1].counts["superseded"] == 0


def test_an_expired_draft_is_counted_nowhere_from_its_expiry_on(db):
    start = datetime(2026, 3, 1, tzinfo=UTC)
    now = [start]
    with Ledger.open(db, clock=lambda: now[0]) as ledger:
        for days in (1, 3, 9):
            ledger.remember("acme", text="Check the order", layer="procedural", expires_at=start + timedelta(days=days))
        now[0] += timedelta(days=2)
        middle = ledger.remember("acme", text="Plain").position
        now[0] += timedelta(days=2)

        for spacing in ("time", "activity"):
            drafts = [point.counts["draft"] for point in ledger.status_counts("acme", spacing=spacing).points]
            assert max(drafts) > 1 and drafts[-1] == 1
        assert ledger.status_counts("acme", as_of=middle).points[-1].counts["draft"] == 2
        assert ledger.stats("acme", as_of=middle).backlog.draft_procedures.count == 2
        assert ledger.stats("acme").backlog.draft_procedures.count == ledger.inbox("acme").counts["draft"] == 1
