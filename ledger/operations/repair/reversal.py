"""Deciding the events of a revert, and of its undo."""

from collections import defaultdict
from collections.abc import Sequence

from ledger.domain.claim import Claim
from ledger.domain.decision import Decision
from ledger.domain.events import Event, claims
from ledger.domain.events.erasures import StagingDiscarded
from ledger.domain.events.memories import MemoryStaged, StateFacts
from ledger.domain.events.repairs import WritesVoided
from ledger.domain.history import History
from ledger.engine.call import Call
from ledger.log import reading
from ledger.operations.claims import load_claim
from ledger.operations.histories import Histories
from ledger.operations.repair.selection import JUDGEMENTS, VOIDABLE, author_of
from projections import memories


class Reversal:
    """Adds to a decision that already holds the revert's own event, on the stream `revert`."""

    def __init__(self, call: Call, decision: Decision, revert: int) -> None:
        self._call, self._decision, self._revert = call, decision, revert
        self._histories = Histories(call, decision)
        self._stand_ins: list[tuple[int, StateFacts]] = []
        self.left: set[tuple[int, str]] = set()
        """The streams that a steward should look at by hand, each with the reason."""
        self.authors: set[str] = set()
        self.discarded = self.messages = 0

    def revert(self, selected: Sequence[Event], ground: str) -> None:
        by_stream = defaultdict(list)
        for event in selected:
            if event["type"] in VOIDABLE:
                by_stream[event["stream"]].append(event)
                self._histories.envelopes[event["position"]] = event
        self._histories.load(by_stream)
        for stream, events in by_stream.items():
            self._void(self._histories[stream], events)
        self._histories.add_stand_ins(self._stand_ins)
        if copies := [event for event in selected if event["type"] == MemoryStaged.type]:
            self._decision.add(StagingDiscarded, {"streams": [copy["stream"] for copy in copies], "keys": []})
            self.discarded = len(copies)
            self.authors.update(map(author_of, copies))
        self._answer_reviews([each for each in selected if each["type"] not in (*VOIDABLE, MemoryStaged.type)], ground)

    def undo(self) -> None:
        """Undoes the revert, whose events are those of the operation that logged it."""
        sql = self._call.sql
        events = reading.envelopes_between(sql, *reading.operation_around(sql, self._revert))
        voidings = [event for event in events if event["type"] == WritesVoided.type]
        histories = self._histories.load([event["stream"] for event in voidings])
        for event in voidings:
            history = histories[event["stream"]]
            if history.last in histories.unerased:
                was_reverted = history.reverted
                self._return_to(history, history.restore(self._revert, histories.unerased), was_reverted)
                self.authors.update(author_of(histories.envelopes[each]) for each in event["facts"]["positions"])
        histories.add_stand_ins(self._stand_ins)

    def _void(self, history: History, events: list[Event]) -> None:
        if history.last not in self._histories.unerased:
            return
        positions, was_reverted = [event["position"] for event in events], history.reverted
        standing = history.void(self._revert, positions, self._histories.unerased)
        self._return_to(history, standing, was_reverted)
        self.authors.update(map(author_of, events))
        if standing and history.sort == "memory" and any(at < standing for at in positions if at in history.versions):
            self.left.add((history.id, "rewritten"))

    def _return_to(self, history: History, standing: int | None, was_reverted: bool) -> None:
        if history.sort == "message":
            self.messages += was_reverted != history.reverted
        # A relation or evidence that was taken back has left the graph, so even the same version needs a copy.
        elif standing and (standing != history.shown or (was_reverted and history.sort != "memory")):
            self._stand_ins.append((standing, self._decision.events[-1]["facts"]["state"]))

    def _answer_reviews(self, events: list[Event], ground: str) -> None:
        """Rejects the selection's candidates and refutes its open challenges. Its verdicts are left to a steward."""
        rows, loaded = memories.by_streams(self._call.sql, {event["stream"] for event in events}), dict[int, Claim]()
        for event in events:
            if (row := rows.get(event["stream"])) is None:
                continue
            self.authors.add(event["actor"])
            if event["type"] in JUDGEMENTS:
                if not (event["type"] == claims.ClaimRetracted.type and event["actor"] == row.author):
                    self.left.add((row.stream, "verdict"))
                continue
            claim = loaded[row.stream] = loaded.get(row.stream) or load_claim(self._call, self._decision, row)
            # The ground may name one tenant, and another would read it in a review.
            words = ground if row.scope == self._call.scope else f"Taken back by the revert at position {self._revert}"
            if event["type"] == claims.ClaimChallenged.type:
                if not claim.ending and event["facts"]["challenge"] in claim.open_challenges:
                    claim.refute(event["facts"]["challenge"], words)
            elif claim.status == "candidate":
                claim.reject(words)
            elif claim.status in ("admitted", "suspended", "promoted"):
                self.left.add((row.stream, "admitted"))
