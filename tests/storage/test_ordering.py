"""Large scopes list in order of id, though no index holds an id."""

import random

import pytest

from ledger import Ledger
from projections import ordering, visibility
from tests.contract.helpers import head, ids, items


@pytest.fixture(params=[0, 20_000], ids=["sorted afresh", "kept up to date"])
def every_scope_is_large(monkeypatch, request):
    monkeypatch.setattr(visibility, "_FEW", 2)
    monkeypatch.setattr(ordering, "_MOST_EVENTS_FOLLOWED", request.param)


def test_pages_follow_another_processs_writes_deletions_and_forgets(ledger, db, every_scope_is_large):
    dice, held, past = random.Random(1), set(), {}
    with Ledger.open(db) as other:
        for number in range(40):
            scope, id = dice.choice(["a", "a/b", "a/é", "a-b"]), dice.choice("Zaé_") + dice.choice("123")
            if number == 25:
                other.forget("a/b")
                held = {each for each in held if each[0] != "a/b"}
            elif (scope, id) in held:
                other.delete_record(scope, id=id)
                held.remove((scope, id))
            else:
                past[scope, id] = other.remember(scope, id=id, text="x").position
                held.add((scope, id))
            listed = items(ledger.inventory_page, "/", subtree=True, limit=4)
            assert [(each.scope, each.id) for each in listed] == sorted(held)
    then = head(ledger) // 2
    assert ids(ledger.inventory_page, "a", as_of=then, limit=2) == sorted(
        id for scope, id in held if scope == "a" and past[scope, id] <= then
    )
