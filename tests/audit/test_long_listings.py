"""Paging through `lineage` and `exposure`, which read several pages at once."""

import pytest

from projections import lineage

COUNT = 120


@pytest.fixture
def derived(ledger):
    """A source, and memories derived from it that were each shown once."""
    ledger.remember("acme", id="source", text="The depot opens at six")
    sources = [{"scope": "acme", "id": "source"}]
    places = [{"scope": f"acme/{'ab'[number % 2]}", "id": f"m{number:03}"} for number in range(COUNT)]
    ledger.apply([{"op": "remember", **place, "text": "Come at six", "derived_from": sources} for place in places])
    ledger.apply([{"op": "get_record", **place, "receipt": True} for place in places])
    return ledger


def pages(ledger, op, **fields):
    fields |= {"descendants": True} if op == "exposure" else {}
    cursor = None
    while True:
        page = getattr(ledger, op)("acme", id="source", cursor=cursor, **fields)
        yield page
        if (cursor := page.next_cursor) is None:
            return


@pytest.mark.parametrize(("op", "fields"), [("lineage", {}), ("exposure", {}), ("exposure", {"reverse": True})])
def test_paging_walks_the_descendants_a_few_times_while_others_write(derived, monkeypatch, op, fields):
    (whole,) = pages(derived, op, **fields)
    walks, walk = [], lineage.descendants
    monkeypatch.setattr(lineage, "descendants", lambda *given: walks.append(given) or walk(*given))
    items = []
    for page in pages(derived, op, limit=2, **fields):
        items += page.items
        derived.remember("globex", text="Unrelated")
    assert items == whole.items and len(items) == COUNT
    assert len(walks) <= 6


def after_two_pages(ledger, op, change):
    remaining = pages(ledger, op, limit=5)
    next(remaining), next(remaining)
    change()
    return [item for page in remaining for item in page.items]


@pytest.mark.parametrize("op", ["lineage", "exposure"])
def test_what_is_erased_between_two_pages_is_on_no_later_page(derived, op):
    rest = after_two_pages(derived, op, lambda: derived.forget("acme/a"))
    assert rest and all(item.scope == "acme/b" for item in rest)


def test_later_pages_show_changes_of_status_and_new_descendants(derived):
    rest = after_two_pages(derived, "lineage", lambda: derived.retire("acme/a", id="m020"))
    assert (rest[0].id, rest[0].status) == ("m020", "retired")
    new = {"id": "m019", "text": "Be early", "derived_from": [{"scope": "acme", "id": "source"}]}
    assert after_two_pages(derived, "lineage", lambda: derived.remember("acme/a", **new))[0].id == "m019"


def test_the_last_page_ends_with_a_receipt_that_was_logged_meanwhile(derived):
    rest = after_two_pages(
        derived, "exposure", lambda: derived.run("late").get_record("acme/a", id="m000", receipt=True)
    )
    assert rest[-1].run == "late"


def test_a_cursor_gives_another_caller_only_what_that_caller_may_read(derived):
    staged = {"id": "m021", "text": "Be early", "derived_from": [{"scope": "acme", "id": "source"}]}
    derived.stage("acme/a", records=[staged])
    derived.grant("acme", account="bo", role="reader")
    for handle, second in [(derived, "m021"), (derived.as_account("bo"), "m022")]:
        owners = pages(derived, "lineage", limit=5)
        cursor = [next(owners), next(owners)][-1].next_cursor
        assert handle.lineage("acme", id="source", limit=5, cursor=cursor).items[1].id == second
