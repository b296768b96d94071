"""Loading the histories of streams, and returning a stream to an earlier version."""

from collections.abc import Collection
from typing import Any

from ledger.domain.decision import Decision, present
from ledger.domain.events import EVENT_TYPES, Event
from ledger.domain.events.memories import MemoryWritten, StateFacts
from ledger.domain.history import History
from ledger.engine.call import Call
from ledger.log import reading
from ledger.operations.sources import sources_kept
from projections import memories

_COPIED_FACTS = ("layer", "bucket", "correction", "about", "dimensions", "request")


class Histories(dict[int, History]):
    """By stream. Their commands add events to one decision, which a mere reader leaves out."""

    def __init__(self, call: Call, decision: Decision | None = None) -> None:
        self._call, self._decision = call, decision
        self.envelopes: dict[int, Event] = {}
        self.unerased: set[int] = set()
        """The positions in these streams that have content."""

    def load(self, streams: Collection[int]) -> "Histories":
        if wanted := [stream for stream in streams if stream not in self]:
            sql = self._call.sql
            positions = reading.positions_of_streams(sql, wanted)
            self.envelopes |= reading.envelopes_at(sql, [each for each in positions if each not in self.envelopes])
            self.unerased.update(reading.with_content(sql, positions))
            for position in sorted(positions):
                event = self.envelopes[position]
                if position == event["stream"]:
                    history = History.blank(position, event["scope"])
                    self[position] = history.join(self._decision) if self._decision else history
                self[event["stream"]].replay([event])
        return self

    def add_stand_ins(self, originals: list[tuple[int, StateFacts]]) -> None:
        """Makes a copy of each of these versions the next of its stream, in the state given."""
        events = reading.events_at(self._call.sql, [position for position, _ in originals])
        sources = sources_kept(self._call, events.values())
        for position, state in originals:
            original = events[position]
            history, facts = self[original["stream"]], original["facts"] | {"copies": position}
            if original["type"] == MemoryWritten.type:
                facts = copy_facts(history, original) | {"stand_in": True}
                facts |= present(sources=sources.get(position), state=state)
            elif "supports" in facts:
                supports = original["facts"]["supports"]
                left = memories.by_streams(self._call.sql, supports)
                facts["supports"] = [entry for entry in supports if entry in left]
            history.emit(EVENT_TYPES[original["type"]], original["content"], **facts)


def copy_facts(history: History, original: Event) -> dict[str, Any]:
    """The facts of a memory's next revision, if it is a copy of this one."""
    facts = original["facts"]
    return {
        "revision": history.versions[history.last].number + 1,
        **{name: facts[name] for name in _COPIED_FACTS if name in facts},
        "author": facts.get("author") or original["actor"],
        "text_of": facts.get("text_of") or original["position"],
        "copies": original["position"],
    }
