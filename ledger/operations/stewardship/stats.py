"""Figures about a scope."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import ceil
from typing import get_args

from pydantic import Field

from ledger.domain.events import EVENT_TYPES, Event, claims
from ledger.domain.events.memories import ReceiptIssued
from ledger.domain.events.rights import AccountNamed, RunNamed, ScopeNamed
from ledger.domain.fields import ClaimStatus
from ledger.domain.status import FINAL
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import HistoricalRead, Model, Result
from ledger.log import finding, reading
from projections import memories, names
from projections.status_queries import Waiting, count_claims

_MOST_ACCOUNTS = 100
_ENVELOPES_AT_A_TIME = 5_000
_WRITES = sorted(EVENT_TYPES.keys() - {ReceiptIssued.type, ScopeNamed.type, AccountNamed.type, RunNamed.type})
_VERDICTS = (claims.ClaimAdmitted.type, claims.ClaimRejected.type)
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
        writes, other_writes = _writes(call)
        return Figures(
            position=call.position,
            claims=count_claims(call.sql, call.scope, get_args(ClaimStatus), call.as_of),
            backlog=_backlog(call),
            time_to_verdict=_time_to_verdict(call),
            disputes=_disputes(call),
            writes=writes,
            other_writes=other_writes,
        )


def _durations(micros: list[int]) -> Durations:
    micros.sort()
    median, p90, longest = (
        micros[ceil(len(micros) * part / 100) - 1] / 10**6 if micros else None for part in (50, 90, 100)
    )
    return Durations(count=len(micros), median=median, p90=p90, longest=longest)


def _backlog(call: Call) -> Backlog:
    now = reading.times_at(call.sql, [call.as_of])[call.as_of] if call.as_of else call.now
    ages = defaultdict(list)
    for status, began in Waiting(call.scope, call.as_of, call.now).start_times(call.sql):
        ages[status].append(max(now - began, 0))
    return Backlog(
        candidates=_durations(ages["candidate"]),
        suspended=_durations(ages["suspended"]),
        draft_procedures=_durations(ages["draft"]),
    )


def _time_to_verdict(call: Call) -> Durations:
    verdicts, values = finding.Selection(call.scope, _VERDICTS).header_condition()
    # A claim's stream is the position of its proposal.
    query = f"""SELECT min(time) - (SELECT time FROM envelopes p WHERE p.position = e.stream) FROM envelopes e
        WHERE header IN (SELECT header FROM headers h WHERE {verdicts}) AND position + 0 <= ? GROUP BY stream"""
    return _durations(call.sql.column(query, [*values, call.position]))


def _envelopes(call: Call, *types: str) -> Iterator[Event]:
    positions = finding.find(call.sql, finding.Selection(call.scope, types), 0, call.position)
    for start in range(0, len(positions), _ENVELOPES_AT_A_TIME):
        yield from reading.envelopes_at(call.sql, positions[start : start + _ENVELOPES_AT_A_TIME]).values()


def _disputes(call: Call) -> Disputes:
    counts: Counter[str] = Counter()
    unclosed: Counter[int] = Counter()
    for event in _envelopes(call, claims.ClaimChallenged.type, *_CLOSINGS):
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
