"""Sends the same requests to a real ledger and to the model, and compares every answer."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import count

from ledger import Ledger
from ledger.domain.errors import LedgerError
from tests.simulation import model
from tests.simulation.generator import MIXES, Generator
from tests.simulation.model.state import ROOT, Refused, State, Such
from tests.simulation.tenants import Tenants

_DEFAULT_LIMIT = 200


class Disagreement(AssertionError):
    pass


def difference(expected, actual, path="result"):
    """Where an answer first departs from what is expected, or None. An answer may carry more fields."""
    if expected == actual:
        return None
    if isinstance(expected, Such):
        if expected.test(actual):
            return None
    elif isinstance(expected, dict) and isinstance(actual, dict) and not path.endswith((".metadata", ".fields")):
        found = (difference(value, actual.get(name, "(absent)"), f"{path}.{name}") for name, value in expected.items())
        return next(filter(None, found), None)
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        found = (difference(value, actual[index], f"{path}[{index}]") for index, value in enumerate(expected))
        return next(filter(None, found), None)
    return f"{path} should be {expected!r}\nbut is {actual!r}"


class Simulation:
    """One ledger, two handles on it, and the model. `counts` tallies generated requests by operation and outcome."""

    def __init__(self, db, random, mix=MIXES[0]):
        self.db, self.state = db, State()
        self.generator = Generator(self.state, random, mix)
        self.tenants = Tenants(self.state)
        model.set_clock(self.state, datetime(2030, 1, 1, tzinfo=UTC))
        self.id_serials = count(1)
        self.counts, self.journal = Counter(), []
        self.unscrubbed = self.erased = self.failed = False
        self.handles = [self._open(), self._open()]

    def _open(self):
        return Ledger.open(
            self.db,
            auto_sweep=False,
            clock=lambda: self.state.now.time,
            new_id=lambda: f"cnryn{next(self.id_serials)}q",
        )

    def close(self):
        for handle in self.handles:
            handle.close()

    def reopen(self):
        self.handles.pop(0).close()
        self.handles.append(self._open())

    def repeat_across_a_change(self):
        requests = self.generator.repeat_across_a_change()
        if self.generator.chance(0.3):
            self.run(requests)
            return
        for request, handle in zip(requests, (*self.handles, self.handles[0]), strict=True):
            self.run([request], handle=handle)

    def run(self, requests, *, keep_going=True, handle=None):
        """Runs requests as one batch, on either handle."""
        self._move_clock()
        outcomes = self.check(requests, keep_going=keep_going, handle=handle)
        self.counts.update((request["op"], outcome) for request, outcome in zip(requests, outcomes, strict=False))

    def _move_clock(self):
        """The clock mostly ticks. Sometimes it stalls or goes back, and sometimes hours or weeks pass."""
        step = timedelta(seconds=self.generator.pick((1, 1, 1, 1, 0, -2)))
        if self.generator.chance(0.03):
            step = timedelta(hours=self.generator.pick((1, 7, 25, 24 * 16)), seconds=10)
        model.set_clock(self.state, self.state.now.time + step)

    def check(self, requests, *, keep_going=True, handle=None):
        answers = self._send(requests, keep_going, handle)
        for request in requests:
            if request["op"] == "redact" and "position" in request:
                self._read_operation_at(request["position"])
        refusals = [index for index, answer in enumerate(answers) if isinstance(answer, LedgerError)]
        if len(answers) != (len(requests) if keep_going or not refusals else refusals[0] + 1):
            self.fail(f"{len(answers)} answers came for {len(requests)} requests")
        alone = len(requests) == 1
        return [self._compare(request, answer, alone) for request, answer in zip(requests, answers, strict=False)]

    def _read_operation_at(self, position):
        start = self.state.position_at(position - 1)
        events = self.handles[0].log(ROOT, after=start, limit=position - start).items
        self.state.events |= {event.position: event for event in events}

    def read_log(self):
        events = []
        while page := self.handles[0].log(ROOT, after=len(events), limit=1000).items:
            events += page
        return events

    def _send(self, requests, keep_going=True, handle=None):
        wire = [
            {name: value.isoformat() if isinstance(value, datetime) else value for name, value in each.items()}
            for each in requests
        ]
        answers = (handle or self.generator.pick(self.handles)).apply(wire, keep_going=keep_going)
        return [
            each if isinstance(each, LedgerError) else each.model_dump(mode="json", by_alias=True) for each in answers
        ]

    def _compare(self, request, answer, alone):
        refused = isinstance(answer, LedgerError)
        self.journal.append((request, answer.code if refused else answer["position"]))
        if leaked := self.tenants.leaked_by(request, answer.message if refused else answer):
            self.fail(f"the answer holds another tenant's words: {leaked}")
        try:
            expected = model.step(self.state, request, {} if refused else answer)
        except Refused as refusal:
            if not refused or answer.code not in refusal.args:
                self.fail(f"it should be {' or '.join(refusal.args)}, but is {answer!r}")
            return answer.code
        if refused:
            self.fail(f"it should succeed, but is {answer.code}: {answer}")
        if request["op"] == "delete_record" and self.db.startswith("postgresql://"):
            expected.pop("complete", None)  # There, deletes may share a later scrub.
        if "next_cursor" in answer and isinstance(expected["items"], list):
            self._compare_pages(request, expected, answer, follow=alone)
        elif fault := difference(expected, answer):
            self.fail(fault)
        self.unscrubbed |= request["op"] in ("discard", "revert", "sweep") or answer.get("complete") is False
        self.erased |= "complete" in answer
        return "replayed" if answer.get("replayed") else "ok"

    def _compare_pages(self, request, expected, answer, follow):
        """In a batch only the first page is compared: the ledger has moved on by the time its cursor is known."""
        limit, items = request.get("limit") or _DEFAULT_LIMIT, expected["items"]
        while True:
            page, items = items[:limit], items[limit:]
            if fault := difference(
                expected | {"items": page, "next_cursor": Such("set", bool) if items else None}, answer
            ):
                self.fail(fault)
            if not (items and follow):
                return
            (answer,) = self._send([request | {"cursor": answer["next_cursor"]}])

    def fail(self, fault):
        def brief(request):
            return {name: value for name, value in request.items() if value is not None}

        self.failed = True
        *earlier, (last, _) = self.journal or [({}, None)]
        ends = {write.end: write for write in self.state.writes}
        story = "".join(f"{brief(request)} -> {at}\n" for request, at in earlier if at in ends and ends.pop(at))
        error = Disagreement(f"{last.get('op')}: {fault}\nThe request was {brief(last)}")
        error.add_note(f"The writes before it, and their positions:\n{story}")
        raise error
