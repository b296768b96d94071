from datetime import UTC, datetime, timedelta

import pytest

from ledger import Forbidden, Ledger


def test_stats_count_claims_disputes_and_writes(ledger, story):
    story(ledger)
    found = ledger.stats("acme")
    counts = {"candidate": 2, "rejected": 1, "suspended": 1, "superseded": 1, "retracted": 1}
    assert found.claims == {"admitted": 0, "promoted": 0, **counts}
    assert dict(found.disputes) == {"raised": 3, "evidenced": 2, "open": 2, "refuted": 0, "withdrawn": 0, "lapsed": 1}
    assert {each.account: each.events for each in found.writes}["bot"] == 12
    ledger.refute("acme", id="sys:b", challenge=1, ground="unfounded")
    assert ledger.stats("acme").disputes.refuted == 1
    assert ledger.stats("acme", as_of=found.position).disputes == found.disputes
    assert sum(ledger.stats("acme/canary").claims.values()) == 1
    with pytest.raises(Forbidden):
        ledger.as_account("bot").stats("acme")


def test_stats_time_the_backlog_and_first_verdicts(db):
    now = datetime(2026, 3, 1, tzinfo=UTC)
    with Ledger.open(db, clock=lambda: now) as ledger:
        assert ledger.stats("/", as_of=0).time_to_verdict.median is None
        for name in "abc":
            ledger.propose(
                "acme", id=f"sys:{name}", text="x", evidence_refs=[{"kind": "url", "ref": "r", "digest": "d"}]
            )
        for name in "aba":
            now += timedelta(hours=1)
            ledger.admit("acme", id=f"sys:{name}", ground="ok")
        found = ledger.stats("acme")
    assert dict(found.time_to_verdict) == pytest.approx({"count": 2, "median": 3600, "p90": 7200, "longest": 7200})
    assert (found.backlog.candidates.count, found.backlog.candidates.longest) == (1, pytest.approx(10800))
