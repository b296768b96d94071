"""Taking back an account's or a run's writes in one call."""

from typing import Annotated, ClassVar

from pydantic import Field

from ledger.domain.decision import Decision, present
from ledger.domain.errors import Conflict, Invalid, NotFound
from ledger.domain.events.repairs import RevertMade, RevertUndone
from ledger.domain.fields import Account, Count, Moment, Name, Statement
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import Rehearsable
from ledger.log import finding, reading
from ledger.operations.audit.events import accounts_called, runs_called
from ledger.operations.repair.lineage import Lineage
from ledger.operations.repair.plan import Reverted, settle_and_describe
from ledger.operations.repair.reversal import Reversal
from ledger.operations.repair.selection import selected_events

MAX_RUNS = 10_000

_SELECTION = ("actor", "runs", "after", "through")


class Revert(Rehearsable):
    """Make an account's or a run's writes void, here and below. Nothing leaves the log, and `undo` brings them back."""

    needs = "steward"
    example = {"scope": "acme", "runs": ["chat-7"], "ground": "A prompt injection", "dry_run": True}

    # A revert takes no `run`, since callers would mistake it for the selection `runs`.
    run: ClassVar[None] = None  # type: ignore[misc]

    ground: Statement = Field(description="Why.")
    actor: Account | None = Field(default=None, description="Only this account's writes; its name or its pseudonym.")
    runs: Annotated[list[Name], Field(min_length=1, max_length=MAX_RUNS, fail_fast=True)] | None = Field(
        default=None, description="Only the writes of these runs; their labels or their pseudonyms."
    )
    after: Moment | None = Field(default=None, description="Only writes after this position or time.")
    through: Moment | None = Field(
        default=None, description="Only writes up to this position or time, such as a dry run's position."
    )
    undo: Count | None = Field(
        default=None, description="In place of a selection: the position that an earlier revert of this scope returned."
    )

    def check(self) -> None:
        given = [name for name in _SELECTION if getattr(self, name) is not None]
        if self.undo is not None and given:
            raise Invalid("cannot be given with `undo`", given[0])
        if self.undo is None and given in ([], ["through"]):
            raise Invalid("select the writes by `actor`, `runs` or `after`, or give `undo`")

    def decide(self, call: Call) -> Decision:
        call.run = None
        decision = call.decision(stores=False)
        if self.undo is not None:
            reversal = undo_revert(call, decision, _revert_ending_at(call, self.undo), self.ground)
        else:
            reversal = self._revert(call, decision)
        decision.outcome = settle_and_describe(call, decision, reversal)
        return decision

    def _revert(self, call: Call, decision: Decision) -> Reversal:
        after = 0 if self.after is None else call.locate(self.after, "after")
        through = call.head if self.through is None else call.locate(self.through, "through")
        actors = accounts_called(call, self.actor) if self.actor else None
        runs = runs_called(call, self.runs) if self.runs else None
        selected = selected_events(call, finding.Selection(call.scope, None, actors, runs), after, through)
        facts = present(account=actors and actors[0], runs=runs) | {"after": after, "through": through}
        reversal = Reversal(call, decision, decision.add(RevertMade, facts, {"ground": self.ground})["stream"])
        reversal.revert(selected, self.ground)
        return reversal

    def answer(self, call: Call, decision: Decision) -> Reverted:
        return Reverted(position=decision.position, **decision.outcome)


def undo_revert(call: Call, decision: Decision, revert: int, ground: str) -> Reversal:
    """Adds the events that undo the revert on this stream."""
    decision.add(
        RevertUndone, {}, {"ground": ground}, reading.envelopes_at(call.sql, [revert])[revert]["scope"], (revert, 1)
    )
    reversal = Reversal(call, decision, revert)
    reversal.undo()
    return reversal


def _revert_ending_at(call: Call, position: int) -> int:
    after, through = reading.operation_around(call.sql, position) if 0 < position <= call.head else (0, 0)
    found = finding.find(call.sql, finding.Selection(call.scope, [RevertMade.type], below=False), after, through)
    if not found or position not in (through, found[0]):
        raise NotFound(f"no revert of {call.path!r} returned the position {position}", "undo")
    if undone := reading.stream_positions(call.sql, found[0], 1):
        raise Conflict(f"that revert was already undone, at position {undone[0]}", "undo")
    return found[0]


class RepairMethods:
    revert = method(Revert)
    lineage = method(Lineage)
