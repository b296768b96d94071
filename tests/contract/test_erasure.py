from tests.contract.helpers import (
    PROVENANCE,
    account,
    admitted,
    code,
    dispute,
    entry,
    get,
    head,
    ids,
    invalid_path,
    items,
    link,
    logged_text,
    proof,
    propose,
    record,
)


def test_a_delete_takes_every_revision_and_frees_the_id(ledger):
    first = ledger.remember("shop", id="canary-id", text="canary one").position
    ledger.stage("shop", records=[{"id": "canary-id", "text": "canary two"}])
    ledger.publish("shop")
    ledger.stage("shop", records=[{"id": "canary-id", "text": "canary three"}])
    deleted = ledger.delete_record("shop", id="canary-id")
    assert deleted.deleted
    assert "canary" not in logged_text(ledger)
    assert code(ledger.get_record, "shop", id="canary-id", as_of=first) == "not_found"
    again = ledger.delete_record("shop", id="canary-id")
    assert (again.deleted, again.position) == (False, deleted.position)
    assert ledger.remember("shop", id="canary-id", text="new").revision == 1


def test_a_deleted_claim_takes_its_reviews_and_leaves_every_list(ledger):
    admitted(ledger, "sys:canary")
    dispute(ledger, "sys:canary", ground="canary ground")
    propose(ledger, "sys:b", supersedes=["sys:canary"])
    assert code(account(ledger, "bot", "writer", "shop").delete_record, "shop", id="sys:absent") == "forbidden"
    ledger.delete_record("shop", id="sys:canary")
    assert "canary" not in logged_text(ledger)
    propose(ledger, "sys:canary")
    assert get(ledger, "shop", "sys:b").supersedes == ledger.reviews("shop", id="sys:canary").items == []
    assert ledger.admit("shop", id="sys:b", ground="x").status == "admitted"


def test_a_deleted_entry_takes_what_was_only_about_it(ledger):
    evidence = [
        proof("own", "canary", text="canary proof"),
        proof("shared", "canary", "b"),
        proof("moved", "canary", text="canary"),
    ]
    record(
        ledger, entries=[entry("canary"), entry("b")], evidence=evidence, relations=[link("b", "canary", why="canary")]
    )
    record(ledger, "k2", relations=[link("b", "own", why="canary")], provenance=PROVENANCE | {"source_agent": "canary"})
    record(ledger, "k3", evidence=[proof("moved", "b")], relations=[link("b", "shared")])
    ledger.delete_record("shop", id="canary")
    assert "canary" not in logged_text(ledger)
    left = ledger.inspect("shop", id="b")
    assert [(e.id, e.supports) for e in left.evidence] == [("moved", ["b"]), ("shared", ["b"])]
    assert ([r.to for r in left.relations], left.provenance.source_agent) == (["shared"], "monitor")


def test_an_abouts_last_entry_takes_all_that_is_left_of_it(ledger):
    names = {"about": "canary-about", "dimensions": [{"id": "mon", "kind": "day", "title": "canary day"}]}
    relations = [link("canary-about", "mon", why="canary why")]
    record(
        ledger,
        "canary-key",
        entries=[entry("a"), entry("b")],
        relations=relations,
        evidence=[proof("v", "a", "b")],
        **names,
    )
    ledger.delete_record("shop", id="a")
    assert "canary day" in logged_text(ledger)
    ledger.delete_record("shop", id="b")
    assert [event.type for event in items(ledger.log, "shop") if event.content] == ["scope.named"]
    assert code(record, ledger, "k2", about="canary-about", dimensions=[], entries=[entry("a")]) == "invalid"


def fill(ledger, scope):
    record(
        ledger,
        scope=scope,
        entries=[entry("a", "canary", sequence=1)],
        relations=[link("a", "mon")],
        evidence=[proof("v", "a")],
    )
    ledger.remember(scope, id="canary", text="canary", layer="procedural")
    ledger.approve_procedure(scope, id="canary", action_tool="canary")
    ledger.correction(scope, id="c", text="canary", fields={"canary": 1})
    ledger.publish(scope)
    ledger.stage(scope, batch="canary", records=[{"text": "canary"}])
    ledger.append_transcript(scope, role="canary", text="canary")
    admitted(ledger, scope=scope)
    return dispute(ledger, scope=scope, ground="canary").position


def test_a_forget_takes_every_kind_of_data_below_and_none_beside(ledger):
    before = fill(ledger, "shop/canary/chat")
    ledger.remember("shop/canar", id="beside", text="x")
    ledger.remember("shop", id="above", text="x")
    counts = {"memories": 3, "claims": 1, "staged": 1, "messages": 1, "derived": 0}
    last = head(ledger)
    for dry_run in (True, False):
        result = ledger.forget("shop/canary", dry_run=dry_run)
        assert result.model_dump(include=set(counts)) == counts
        assert (result.complete, result.position > last) == (not dry_run, not dry_run)
    assert "canary" not in logged_text(ledger)
    assert ids(ledger.inventory_page, "/", subtree=True) == ["above", "beside"]
    then = {"scope": "shop/canary/chat", "as_of": before}
    assert ledger.inventory_page(**then).items == ledger.transcript(**then).items == ledger.batches("/").items == []
    assert ledger.timeline(about="outage", dimension="mon", order="sequence", **then).items == []
    assert ledger.profile(**then).fields == {}


def test_grants_outlive_a_forget_under_a_pseudonym(ledger):
    bot = account(ledger, "bot", "writer", "shop/canary")
    ledger.forget("shop/canary")
    (grant,) = ledger.grants("shop").items
    assert (grant.account, "canary" in grant.scope) == ("bot", False)
    bot.remember("shop/canary", text="a fresh start")
    assert ledger.grants("shop").items[0].scope == "shop/canary"


def test_revoking_does_not_bring_a_forgotten_name_back(ledger):
    ledger.grant("canary", account="bot", role="writer")
    ledger.forget("canary")
    ledger.revoke("canary", account="bot")
    ledger.delete_record("canary", id="m")
    ledger.publish("canary")
    assert "canary" not in logged_text(ledger)


def test_the_fence_stops_work_that_began_before_a_forget(ledger):
    began = ledger.remember("other", text="x").position
    forgotten = ledger.forget("shop/a").position
    assert forgotten == began + 1
    for scope in ("shop/a", "shop/a/new"):
        assert code(ledger.remember, scope, text="x", since=began) == "forgotten"
        assert (
            code(ledger.publish, scope, since=began) == code(propose, ledger, scope=scope, since=began) == "forgotten"
        )
        assert code(ledger.stage, scope, records=[{"text": "x"}]) == "forgotten"
        ledger.stage(scope, records=[{"text": "x"}], since=forgotten)
        ledger.correction(scope, id="c", text="x", fields={})
    for scope in ("shop", "shop/ab"):
        ledger.remember(scope, text="x", since=began)
    assert invalid_path(ledger.remember, "shop", text="x", since=head(ledger) + 1) == "since"


def test_a_forgotten_account_loses_its_words_and_changes_no_other_status(ledger):
    leaver = account(ledger, "canary", "steward", "shop")
    propose(leaver, "sys:canary", text="canary")
    propose(leaver, "sys:kept")
    leaver.admit("shop", id="sys:kept", ground="canary")
    leaver.promote("shop", id="sys:kept", ground="canary", stance="shipping")
    admitted(ledger)
    dispute(leaver, ground="canary")
    ledger.remember("shop", id="p", text="x", layer="procedural")
    leaver.approve_procedure("shop", id="p", action_tool="ship", ground="canary")
    assert invalid_path(ledger.forget_account, "shop", account="canary") == "scope"
    for dry_run in (True, False):
        result = ledger.forget_account("/", account="canary", dry_run=dry_run)
        assert (result.grants, result.claims, result.reviews, result.complete) == (1, 1, 4, not dry_run)
    assert get(ledger, "shop", "p").action_tool == "ship"
    assert "canary" not in logged_text(ledger)
    assert [(c.status, c.stance) for c in items(ledger.claims, "shop")] == [
        ("suspended", None),
        ("promoted", "shipping"),
    ]
    assert (ledger.grants("shop").items, ledger.reviews("shop", id="sys:a").items[-1].ground) == ([], None)
    assert ledger.refute("shop", id="sys:a", challenge=1, ground="x").status == "admitted"
