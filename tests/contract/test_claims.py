from tests.contract.helpers import EVIDENCE, account, admitted, code, dispute, get, ids, invalid_path, items, propose

CLAIM = {"id": "sys:a", "ground": "because"}


def test_a_proposal_is_a_candidate_whatever_its_author_says(ledger):
    bot = account(ledger, "bot", "writer", "shop")
    result = propose(bot, None, text="  Trimmed \n", admission="admitted")
    claim = get(ledger, "shop", result.id)
    assert result.id.startswith("sys:")
    assert (claim.status, claim.text, claim.claimed_admission, claim.author) == (
        "candidate",
        "Trimmed",
        "admitted",
        "bot",
    )
    assert (claim.bucket, claim.layer, claim.revision, claim.evidence_refs) == ("system", "semantic", 1, EVIDENCE)
    assert ids(ledger.record_page, "shop") == []
    assert code(propose, ledger, result.id) == "conflict"


def test_a_proposal_has_a_shape(ledger):
    assert invalid_path(propose, ledger, "plain") == "id"
    assert {invalid_path(propose, ledger, text=text) for text in (" ", "x" * 2001, "a" + "\u0301" * 100_000)} == {
        "text"
    }
    assert {invalid_path(propose, ledger, evidence_refs=refs) for refs in ([], EVIDENCE * 21)} == {"evidence_refs"}
    for field, value in (("kind", "rumour"), ("ref", " "), ("digest", None)):
        assert (
            invalid_path(propose, ledger, evidence_refs=[EVIDENCE[0] | {field: value}]) == f"evidence_refs[0].{field}"
        )
    assert propose(ledger, text="e\u0301" * 2000, evidence_refs=EVIDENCE * 20).status == "candidate"


def test_the_last_verdict_decides(ledger):
    propose(ledger)
    results = [verdict("shop", **CLAIM) for verdict in (ledger.reject, ledger.admit, ledger.reject)]
    assert [(r.status, r.slug) for r in results] == [(s, "adm:sys:a") for s in ("rejected", "admitted", "rejected")]
    assert [get(ledger, "shop", "sys:a", as_of=r.position).status for r in results] == [r.status for r in results]


def test_only_an_open_evidenced_challenge_suspends_and_no_verdict_closes_it(ledger):
    reader = account(ledger, "reader", "reader", "shop")
    propose(ledger)
    steps = [
        (lambda: dispute(reader), "candidate"),
        (lambda: ledger.admit("shop", **CLAIM), "suspended"),
        (lambda: ledger.reject("shop", **CLAIM), "rejected"),
        (lambda: dispute(reader), "rejected"),
        (lambda: ledger.admit("shop", **CLAIM), "suspended"),
        (lambda: ledger.refute("shop", challenge=2, **CLAIM), "suspended"),
        (lambda: reader.withdraw("shop", challenge=1, **CLAIM), "admitted"),
        (lambda: dispute(reader, evidence_refs=None), "admitted"),
    ]
    for step, status in steps:
        assert step().status == get(ledger, "shop", "sys:a").status == status
        assert bool(ledger.record_page("shop/below").items) == (status == "admitted")


def test_a_challenge_is_closed_once_by_a_steward_or_its_own_author(ledger):
    reader = account(ledger, "reader", "reader", "shop")
    admitted(ledger)
    challenged = dispute(reader)
    assert (challenged.challenge, challenged.evidenced, challenged.slug) == (1, True, "chl:sys:a")
    assert code(ledger.withdraw, "shop", challenge=1, **CLAIM) == "forbidden"
    assert code(ledger.refute, "shop", challenge=2, **CLAIM) == "not_found"
    assert ledger.refute("shop", challenge=1, **CLAIM).slug == "ref:sys:a#1"
    assert {code(close, "shop", challenge=1, **CLAIM) for close in (ledger.refute, reader.withdraw)} == {"conflict"}


def test_a_final_claim_takes_no_further_record(ledger):
    for id in ("sys:superseded", "sys:retracted", "sys:promoted"):
        admitted(ledger, id)
        dispute(ledger, id, evidence_refs=None)
    admitted(ledger, supersedes=["sys:superseded"])
    ledger.retract("shop", id="sys:retracted", ground="x")
    ledger.promote("shop", id="sys:promoted", ground="x", stance="shipping")
    assert (get(ledger, "shop", "sys:promoted").stance, ids(ledger.record_page, "shop")) == ("shipping", ["sys:a"])
    further = {"admit": {}, "reject": {}, "challenge": {}, "retract": {}, "promote": {"stance": "s"}}
    further |= {"refute": {"challenge": 1}, "withdraw": {"challenge": 1}}
    for status in ("superseded", "retracted", "promoted"):
        assert ids(ledger.claims, "shop", status=status) == [f"sys:{status}"]
        assert {
            code(getattr(ledger, op), "shop", id=f"sys:{status}", ground="x", **more) for op, more in further.items()
        } == {"conflict"}


def test_only_an_admitted_claim_is_promoted(ledger):
    propose(ledger)
    assert code(ledger.promote, "shop", stance="s", **CLAIM) == "conflict"
    ledger.admit("shop", **CLAIM)
    dispute(ledger)
    assert code(ledger.promote, "shop", stance="s", **CLAIM) == "conflict"


def test_a_writer_retracts_only_its_own_candidate(ledger):
    bot = account(ledger, "bot", "writer", "shop")
    propose(ledger, "sys:others")
    propose(bot, "sys:judged")
    ledger.reject("shop", id="sys:judged", ground="x")
    propose(bot)
    assert {code(bot.retract, "shop", id=id, ground="x") for id in ("sys:others", "sys:judged")} == {"forbidden"}
    assert bot.retract("shop", **CLAIM).status == "retracted"


def test_supersedes_names_other_standing_claims_of_the_scope(ledger):
    admitted(ledger, "sys:old")
    admitted(ledger, "sys:elsewhere", "other")
    admitted(ledger, "sys:final")
    ledger.retract("shop", id="sys:final", ground="x")
    ledger.remember("shop", id="plain", text="x")
    propose(ledger)
    cases = [(["plain"], "not_found"), (["sys:elsewhere"], "not_found"), (["sys:old", "sys:final"], "conflict")]
    for supersedes, expected in [*cases, (["sys:old", "sys:old"], "invalid")]:
        assert code(propose, ledger, "sys:new", supersedes=supersedes) == expected
        assert code(ledger.admit, "shop", supersedes=supersedes, **CLAIM) == expected
    assert code(propose, ledger, "sys:new", supersedes=["sys:new"]) == "invalid"
    assert code(ledger.admit, "shop", supersedes=["sys:a"], **CLAIM) == "invalid"
    assert [c.status for c in items(ledger.claims, "shop")] == ["candidate", "retracted", "admitted"]


def test_a_steward_never_retires_a_claim_unawares(ledger):
    admitted(ledger, "sys:old")
    propose(ledger, supersedes=["sys:old"])
    assert code(ledger.admit, "shop", **CLAIM) == "conflict"
    assert ledger.reviews("shop", id="sys:a").items == []
    ledger.admit("shop", supersedes=[], **CLAIM)
    assert (ids(ledger.record_page, "shop"), get(ledger, "shop", "sys:a").supersedes) == (
        ["sys:a", "sys:old"],
        ["sys:old"],
    )
    ledger.admit("shop", supersedes=["sys:old"], **CLAIM)
    assert get(ledger, "shop", "sys:old").superseded_by == "sys:a"
    assert ledger.admit("shop", **CLAIM).status == "admitted"


def test_a_claim_that_would_be_suspended_replaces_nothing(ledger):
    admitted(ledger, "sys:old")
    propose(ledger)
    dispute(ledger)
    assert code(ledger.admit, "shop", supersedes=["sys:old"], **CLAIM) == "conflict"


def test_reviews_tell_the_whole_argument_in_order(ledger):
    reader = account(ledger, "reader", "reader", "shop")
    admitted(ledger)
    disputed = dispute(reader).position
    ledger.refute("shop", challenge=1, id="sys:a", ground="a holiday")
    dispute(reader, evidence_refs=None)
    reader.withdraw("shop", challenge=2, **CLAIM)
    ledger.promote("shop", stance="s", **CLAIM)
    reviews = items(ledger.reviews, "shop", id="sys:a", limit=1)
    assert [(r.role, r.slug, r.verdict, r.challenge) for r in reviews] == [
        ("admission", "adm:sys:a", "admitted", None),
        ("challenge", "chl:sys:a", None, 1),
        ("refutation", "ref:sys:a#1", None, 1),
        ("challenge", "chl:sys:a", None, 2),
        ("withdrawal", None, None, 2),
        ("promotion", None, None, None),
    ]
    assert (reviews[1].author, reviews[1].evidence_refs, reviews[1].position) == ("reader", EVIDENCE, disputed)
    assert items(ledger.reviews, "shop", id="sys:a", as_of=disputed) == reviews[:2]


def test_a_supersession_outlives_its_successor_but_not_its_words(ledger):
    admitted(ledger, "sys:old")
    admitted(ledger, supersedes=["sys:old"])
    assert [(r.role, r.ground) for r in ledger.reviews("shop", id="sys:old").items][-1] == ("supersession", "checked")
    ledger.delete_record("shop", id="sys:a")
    assert ledger.reviews("shop", id="sys:old").items[-1].ground is None
    assert (get(ledger, "shop", "sys:old").status, get(ledger, "shop", "sys:old").superseded_by) == ("superseded", None)


def test_claims_lists_downward_and_never_ancestors(ledger):
    for scope in ("/", "shop", "shop/a"):
        propose(ledger, scope=scope)
    ledger.remember("shop/0", text="not a claim")
    assert [c.scope for c in items(ledger.claims, "shop")] == ["shop"]
    assert [c.scope for c in items(ledger.claims, "/", subtree=True, limit=1)] == ["/", "shop", "shop/a"]


def test_an_account_disputes_at_most_twenty_five_standing_claims(ledger):
    reader = account(ledger, "reader", "reader", "/")
    ledger.grant("mine", account="reader", role="steward")
    for n in range(25):
        propose(ledger, scope=f"s{n}")
        dispute(reader, scope=f"s{n}")
    for scope in ("shop", "other", "mine"):
        propose(ledger, scope=scope)
    assert code(dispute, reader) == "limit"
    assert dispute(reader, evidence_refs=None).challenge == 1
    ledger.reject("s0", **CLAIM)
    ledger.retract("s1", **CLAIM)
    assert dispute(reader).challenge == 2
    dispute(reader, scope="other")
    assert dispute(reader, scope="mine").evidenced
    assert code(dispute, reader) == "limit"


def test_a_review_can_require_that_nothing_happened_since_it_was_read(ledger):
    read_at = propose(ledger).position
    ledger.remember("shop", text="unrelated")
    challenged = dispute(ledger, evidence_refs=None, unchanged_since=read_at).position
    assert code(ledger.admit, "shop", unchanged_since=read_at, **CLAIM) == "conflict"
    assert ledger.admit("shop", unchanged_since=challenged, **CLAIM).status == "admitted"
