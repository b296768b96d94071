"""Lineage, reverts and the inbox, once some revisions or sources have been erased."""

import pytest

from tests.contract.helpers import (
    account,
    approved,
    entry,
    get,
    items,
    link,
    logged_text,
    note,
    propose,
    record,
    revert,
    sources,
    statuses,
)


def unsupported(ledger):
    return [each.record.id for each in items(ledger.inbox, "shop", status="unsupported")]


def admit_with_evidence(ledger, proposer, ref):
    propose(proposer, evidence_refs=[{"kind": "memory", "ref": ref, "digest": "d"}])
    ledger.admit("shop", id="sys:a", ground="checked")


def test_evidence_counts_although_the_proposer_could_not_read_it(ledger):
    note(ledger, "seen", scope="shop/b")
    admit_with_evidence(ledger, account(ledger, "bot", "writer", "shop/a"), "shop/b#seen")
    ledger.retire("shop/b", id="seen")
    assert unsupported(ledger) == ["sys:a"]


def test_a_claim_stays_unsupported_when_the_revision_that_supported_it_is_redacted(ledger):
    supporting = note(ledger, "seen")
    admit_with_evidence(ledger, ledger, "seen")
    note(ledger, "seen", text="a draft", layer="procedural")
    ledger.redact("shop", position=supporting.position, ground="a secret")
    assert unsupported(ledger) == ["sys:a"]


def test_a_revert_does_not_list_a_memory_that_differs_only_by_a_source_it_had_lost(ledger):
    note(ledger, "source")
    note(ledger, "m", "source")
    ledger.amend("shop", id="m", salience=0.5, run="r")
    ledger.delete_record("shop", id="source", derived="keep")
    assert revert(ledger, "r").changes == []


def test_what_named_an_erased_revision_is_withheld_although_an_earlier_one_has_its_text(ledger):
    bot = account(ledger, "bot", "writer", "shop")
    note(bot, "poison")
    note(bot, "m")
    bot.amend("shop", id="m", metadata={"copied": "poison"}, derived_from=sources("poison"))
    note(ledger, "child", "m")
    note(ledger, "grandchild", "child")
    ledger.stage("shop", records=[{"id": "staged", "text": "x", "derived_from": sources("m")}])
    bot.delete_record("shop", id="poison", derived="erase")
    assert get(ledger, "shop", "m").metadata == {}
    assert statuses(ledger, "m", "child", "grandchild") == ["published", "stale", "stale"]
    ledger.publish("shop")
    ledger.amend("shop", id="child", salience=1)
    ledger.rebuild()
    assert statuses(ledger, "child", "staged") == ["stale", "stale"]
    assert ledger.verify().ok


def test_a_revert_does_not_list_a_procedure_that_returns_to_another_approval_with_the_same_bindings(ledger):
    approved(ledger)
    ledger.reinstate("shop", id="p", ground="again", run="r")
    ledger.approve_procedure("shop", id="p", action_tool="ship")
    assert revert(ledger, "r").changes == []


@pytest.mark.parametrize("other_goes_first", [False, True])
def test_deleting_a_memory_takes_its_graph_although_its_recorded_revision_was_redacted(ledger, other_goes_first):
    note(ledger, "m")
    relations = [] if other_goes_first else [link("outage", "m", why="canary")]
    dimensions = [{"id": "mon", "kind": "day", "title": "canary"}]
    record(ledger, dimensions=dimensions, entries=[entry("m"), entry("other")], relations=relations)
    recorded = items(ledger.history, "shop", id="m")[-1]
    ledger.reinstate("shop", id="m", revision=1, ground="as it was")
    ledger.redact("shop", position=recorded.position, ground="a secret")
    for id in ("other", "m") if other_goes_first else ("m", "other"):
        ledger.delete_record("shop", id=id)
    assert "canary" not in logged_text(ledger)
    assert ledger.verify().ok


@pytest.mark.parametrize("others", [[], ["other"]])
def test_an_abouts_name_goes_when_its_last_entry_is_redacted(ledger, others):
    note(ledger, "m")
    entries = [{"id": id, "kind": "note", "text": "Filed"} for id in ("m", *others)]
    ledger.record("shop", about="canary", idempotency_key="k", entries=entries)
    recorded = items(ledger.history, "shop", id="m")[-1]
    ledger.reinstate("shop", id="m", revision=1, ground="as it was")
    ledger.redact("shop", position=recorded.position, ground="a secret")
    assert ("canary" in logged_text(ledger)) == bool(others)
    ledger.record("shop", about="canary", idempotency_key="again", entries=entries[:1])
    assert ledger.get_record("shop", id="m").record.about == "canary"
    assert ledger.verify().ok
