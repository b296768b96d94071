"""Sources, staleness and the `lineage` read."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from threading import Event

import pytest

from ledger import Ledger
from tests.contract.helpers import (
    PAST,
    account,
    admitted,
    approved,
    code,
    dispute,
    get,
    head,
    ids,
    items,
    note,
    propose,
    recalled,
    revert,
    source_ids,
    sources,
    statuses,
)


def chain(ledger, *names):
    note(ledger, names[0])
    for source, id in pairwise(names):
        note(ledger, id, source)


def lineage(ledger, id, scope="shop", **fields):
    return [(each.depth, each.scope, each.id) for each in items(ledger.lineage, scope, id=id, **fields)]


def test_a_view_gives_the_scope_id_and_revision_of_each_source(ledger):
    note(ledger, "above", scope="shop")
    note(ledger, "below", scope="shop/a/chat")
    note(ledger, "here", scope="shop/a")
    note(ledger, "here", scope="shop/a", text="again")
    note(ledger, "m", "shop#above", "shop/a/chat#below", "here", scope="shop/a")
    assert get(ledger, "shop/a", "m").model_dump()["derived_from"] == [
        {"scope": "shop", "id": "above", "revision": 1},
        {"scope": "shop/a/chat", "id": "below", "revision": 1},
        {"scope": "shop/a", "id": "here", "revision": 2},
    ]


def test_a_source_is_another_visible_memory_in_line_with_the_scope(ledger):
    chain(ledger, "m", "child", "grandchild")
    note(ledger, "hidden", expires_at=PAST)
    note(ledger, "beside", scope="shop-b")
    propose(ledger)
    before = head(ledger)
    for expected, lists in {
        "invalid": [["m"], ["child", "shop#child"], ["shop-b#beside"], [f"m{n}" for n in range(101)]],
        "not_found": [["absent"]],
        "conflict": [["hidden"], ["sys:a"], ["child"], ["grandchild"]],
    }.items():
        assert {code(note, ledger, "m", *each) for each in lists} == {expected}
    assert code(ledger.remember, "shop", text="x", derived_from=[]) == "invalid"
    assert head(ledger) == before


def test_a_source_that_the_caller_could_not_read_is_not_found(ledger):
    bot = account(ledger, "bot", "writer", "shop/a")
    note(ledger, "draft", layer="procedural")
    assert {code(note, bot, "m", f"shop#{id}", scope="shop/a") for id in ("draft", "absent")} == {"not_found"}


def test_a_named_revision_must_still_have_the_current_text(ledger):
    named = {"text": "x", "derived_from": [{"id": "s", "revision": 1}]}
    note(ledger, "s", text="first")
    ledger.amend("shop", id="s", salience=1)
    assert ledger.remember("shop", **named).status == "published"
    for text in ("second", "first"):
        note(ledger, "s", text=text)
        assert code(ledger.remember, "shop", **named) == "conflict"


def test_a_change_of_text_makes_every_descendant_stale_and_typing_it_again_mends_nothing(ledger):
    chain(ledger, "a", "b", "c")
    note(ledger, "a", salience=1)
    assert statuses(ledger, "b", "c") == ["published"] * 2
    before = head(ledger)
    note(ledger, "a", text="changed")
    assert (statuses(ledger, "b", "c"), recalled(ledger, "note")) == (["stale"] * 2, [])
    assert recalled(ledger, "note", as_of=before) == ["a", "b", "c"]
    note(ledger, "a")
    assert statuses(ledger, "b", "c") == ["stale"] * 2
    ledger.reinstate("shop", id="a", revision=1, ground="a copy has the same text")
    assert statuses(ledger, "b", "c") == ["published"] * 2


def test_a_memory_is_stale_until_all_of_its_sources_stand_again(ledger):
    admitted(ledger)
    approved(ledger)
    note(ledger, "m", "sys:a", "p")
    dispute(ledger)
    ledger.reject_procedure("shop", id="p")
    ledger.refute("shop", id="sys:a", challenge=1, ground="unfounded")
    assert statuses(ledger, "m") == ["stale"]
    ledger.approve_procedure("shop", id="p")
    ledger.promote("shop", id="sys:a", stance="shipping", ground="settled")
    assert statuses(ledger, "m") == ["published"]


def test_an_expired_source_stands_unless_it_is_stale_too(ledger):
    chain(ledger, "a", "b", "c")
    ledger.amend("shop", id="b", expires_at=PAST)
    assert statuses(ledger, "b", "c") == ["expired", "published"]
    ledger.retire("shop", id="a")
    assert statuses(ledger, "b", "c") == ["expired", "stale"]


def test_a_source_that_its_summary_supersedes_stands_until_it_gets_another_mark(ledger):
    chain(ledger, "a", "sibling")
    chain(ledger, "b", "of-b")
    note(ledger, "summary", "a", supersedes=["a", "b"])
    assert statuses(ledger, "a", "summary", "sibling", "of-b") == ["superseded", "published", "published", "stale"]
    ledger.retire("shop", id="a")
    assert statuses(ledger, "summary", "sibling") == ["stale"] * 2


def test_an_amendment_keeps_fallen_sources_unless_it_names_others(ledger):
    chain(ledger, "a", "b")
    note(ledger, "a", text="changed")
    assert ledger.amend("shop", id="b", text="reworded").status == "stale"
    assert ledger.amend("shop", id="b", derived_from=sources("a")).status == "published"


def test_a_staged_copys_sources_count_only_once_it_is_published(ledger):
    note(ledger, "a")
    note(ledger, "m")
    ledger.stage("shop", records=[{"id": "m", "text": "next", "derived_from": sources("a")}])
    assert code(note, ledger, "a", "m") == "conflict"
    ledger.retire("shop", id="a")
    assert (statuses(ledger, "m"), source_ids(ledger, "m")) == (["published"], [])
    ledger.publish("shop")
    assert (statuses(ledger, "m"), source_ids(ledger, "m")) == (["stale"], ["a"])


def test_memories_that_a_revert_puts_in_a_circle_are_stale(ledger):
    chain(ledger, "a", "b")
    note(ledger, "b", run="unlink")
    note(ledger, "a", "b")
    done = revert(ledger, "unlink")
    assert (statuses(ledger, "a", "b"), [each.id for each in items(ledger.lineage, "shop", id="a")][:1]) == (
        ["stale"] * 2,
        ["b"],
    )
    revert(ledger, undo=done.position)
    assert statuses(ledger, "a", "b") == ["published"] * 2


def test_lineage_lists_the_nearest_first_and_each_memory_once(ledger):
    chain(ledger, "a", "z", "b")
    note(ledger, "both", "shop#a", "shop#b", scope="shop/x")
    assert lineage(ledger, "a", limit=1) == [(1, "shop", "z"), (1, "shop/x", "both"), (2, "shop", "b")]
    assert lineage(ledger, "b", direction="sources") == [(1, "shop", "z"), (2, "shop", "a")]
    assert code(ledger.lineage, "shop", id="absent") == "not_found"


def test_lineage_lists_only_what_the_caller_may_read(ledger):
    note(ledger, "fact", scope="shop/a")
    note(ledger, "digest", "shop/a#fact")
    note(ledger, "draft", "shop/a#fact", layer="procedural")
    note(ledger, "private", "shop#digest", scope="shop/b")
    assert lineage(account(ledger, "a", "reader", "shop/a"), "fact", "shop/a") == [(1, "shop", "digest")]
    other = account(ledger, "b", "reader", "shop/b")
    assert lineage(other, "private", "shop/b", direction="sources") == [(1, "shop", "digest")]
    assert source_ids(other, "digest") == []


@pytest.mark.parametrize("lose", ["retire", "delete_record"])
def test_an_admitted_claim_whose_evidence_has_gone_waits_for_another_verdict(ledger, lose):
    def waiting():
        return [each.record.id for each in items(ledger.inbox, "shop", status="unsupported")]

    note(ledger, "seen", scope="shop/a")
    propose(ledger, evidence_refs=[{"kind": "memory", "ref": "shop/a#seen", "digest": "d"}])
    ledger.admit("shop", id="sys:a", ground="checked")
    assert waiting() == []
    getattr(ledger, lose)("shop/a", id="seen")
    assert (waiting(), statuses(ledger, "sys:a")) == (["sys:a"], ["admitted"])
    ledger.admit("shop", id="sys:a", ground="true without it")
    assert waiting() == []


@pytest.mark.direct
def test_no_reader_sees_part_of_a_cascade(ledger, db):
    admitted(ledger)
    depth = 40
    note(ledger, "m0", "sys:a", text="parcels 0")
    for n in range(1, depth):
        note(ledger, f"m{n}", f"m{n - 1}", text=f"parcels {n}")
    sizes, done = {0: Event(), depth + 1: Event()}, Event()

    def read(read_once):
        seen = set()
        with Ledger.open(db) as reader:
            while not done.is_set():
                seen.add(size := len(read_once(reader)))
                sizes.get(size, Event()).set()
        return seen

    def wait_for(size):
        sizes[size].clear()
        assert sizes[size].wait(60)

    reads = [
        lambda reader: recalled(reader, "parcels", limit=100, receipt=False),
        lambda reader: ids(reader.record_page, "shop"),
    ]
    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read, each) for each in reads]
        try:
            for _ in range(8):
                number = dispute(ledger).challenge
                wait_for(0)
                ledger.refute("shop", id="sys:a", challenge=number, ground="unfounded")
                wait_for(depth + 1)
        finally:
            done.set()
    assert set.union(*(each.result() for each in readers)) == set(sizes)
