"""Figures about a scope."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from math import ceil
from typing import get_args

from pydantic import Field

from ledger.domain.events import EVENT_TYPES, Event, claims
from ledger.domain.events.memories import ReceiptIssued
from ledger.domain.events.rights import AccountNamed, RunNamed, ScopeNamed
from ledger.domain.fields import ClaimStatus
from ledger.domain.scopes import subtree
from ledger.domain.status import FINAL
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import HistoricalRead, Model, Result
from ledger.log import finding, reading
from projections import memories, names

_MOST_ACCOUNTS = 100
_ENVELOPES_AT_A_TIME = 5_000
_WRITES = sorted(EVENT_TYPES.keys() - {ReceiptIssued.type, ScopeNamed.type, AccountNamed.type, RunNamed.type})
_CLOSINGS = {claims.ChallengeRefuted.type: "refuted", claims.ChallengeWithdrawn.type: "withdrawn"}


class Durations(Model):
    """In seconds; null when `count` is 0. A percentile is the nearest rank."""

    count: int
    median: float | None
    p90: float | None
    longest: float | None


class Backlog(Model):
    """What awaits a steward, and how long each has had its present status."""

    candidates: Durations
    suspended: Durations
    draft_procedures: Durations


class Disputes(Model):
    raised: int
    evidenced: int
    open: int
    refuted: int
    withdrawn: int
    lapsed: int = Field(description="Never closed, on a claim that has become final or been erased.")


class AccountWrites(Model):
    account: str
    events: int


class Figures(Result):
    claims: dict[str, int] = Field(description="By status.")
    backlog: Backlog
    time_to_verdict: Durations = Field(description="From each proposal to its first verdict.")
    disputes: Disputes
    writes: list[AccountWrites] = Field(description=f"The {_MOST_ACCOUNTS} accounts that logged the most events.")
    other_writes: int = Field(description="The events of all other accounts.")


class Stats(HistoricalRead):
    """Sum up the scope and below: claims, review backlog, time to verdict, disputes, and who writes."""

    needs = "steward"
    example = {"scope": "acme"}

    def read(self, call: Call) -> Figures:
        counted = call.sql.rows(
            f"SELECT status, count(*) {_held(call)} AND {memories.IS_CLAIM} GROUP BY status", subtree(call.scope)
        )
        writes, other_writes = _writes(call)
        return Figures(
            position=call.position,
            claims=dict.fromkeys(get_args(ClaimStatus), 0) | dict(counted),
            backlog=Backlog(
                candidates=_ages(call, memories.IS_CLAIM, "candidate"),
                suspended=_ages(call, memories.IS_CLAIM, "suspended"),
                draft_procedures=_ages(call, memories.IS_PROCEDURE, "draft"),
            ),
            time_to_verdict=_time_to_verdict(call),
            disputes=_disputes(call),
            writes=writes,
            other_writes=other_writes,
        )


def _held(call: Call) -> str:
    return f"FROM {memories.memories_at(call.as_of)} m WHERE scope >= ? AND scope < ?"


def _envelopes(call: Call, positions: Sequence[int]) -> Iterator[Event]:
    for start in range(0, len(positions), _ENVELOPES_AT_A_TIME):
        yield from reading.envelopes_at(call.sql, positions[start : start + _ENVELOPES_AT_A_TIME]).values()


def _events(call: Call, *types: str) -> Iterator[Event]:
    return _envelopes(call, finding.find(call.sql, finding.Selection(call.scope, types), 0, call.position))


def _time(event: Event) -> datetime:
    return datetime.fromisoformat(event["time"])


def _durations(seconds: list[float]) -> Durations:
    seconds.sort()
    median, p90, longest = (seconds[ceil(len(seconds) * part / 100) - 1] if seconds else None for part in (50, 90, 100))
    return Durations(count=len(seconds), median=median, p90=p90, longest=longest)


def _ages(call: Call, sort: str, status: str) -> Durations:
    since = call.sql.column(f"SELECT since {_held(call)} AND {sort} AND status = ?", [*subtree(call.scope), status])
    now = _time(next(_envelopes(call, [call.as_of]))) if call.as_of else call.services.clock()
    return _durations([max((now - _time(event)).total_seconds(), 0) for event in _envelopes(call, since)])


def _time_to_verdict(call: Call) -> Durations:
    judged: dict[int, datetime] = {}
    for event in _events(call, claims.ClaimAdmitted.type, claims.ClaimRejected.type):
        judged.setdefault(event["stream"], _time(event))
    return _durations([(judged[each["stream"]] - _time(each)).total_seconds() for each in _envelopes(call, [*judged])])


def _disputes(call: Call) -> Disputes:
    counts: Counter[str] = Counter()
    unclosed: Counter[int] = Counter()
    for event in _events(call, claims.ClaimChallenged.type, *_CLOSINGS):
        outcome = _CLOSINGS.get(event["type"], "raised")
        counts[outcome] += 1
        counts["evidenced"] += event["facts"].get("evidenced", 0)
        unclosed[event["stream"]] += 1 if outcome == "raised" else -1
    standing = memories.by_streams(call.sql, [*+unclosed], call.as_of).values()
    counts["open"] = sum(unclosed[claim.stream] for claim in standing if claim.status not in FINAL)
    counts["lapsed"] = unclosed.total() - counts["open"]
    return Disputes(**{name: counts[name] for name in Disputes.model_fields})


def _writes(call: Call) -> tuple[list[AccountWrites], int]:
    counted = finding.count_by_actor(call.sql, finding.Selection(call.scope, _WRITES), call.position)
    counted = [(actor, events) for actor, events in counted if events]
    most: dict[str, int] = dict(counted[:_MOST_ACCOUNTS])
    named = names.account_names(call.sql, most)
    writes = [AccountWrites(account=named[actor], events=events) for actor, events in most.items()]
    return writes, sum(events for _, events in counted[_MOST_ACCOUNTS:])


class StatsMethods:
    stats = method(Stats)
