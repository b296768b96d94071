"""What a decision does to the memories derived from those it changes, at any depth and in the same operation."""

from collections import defaultdict

from ledger.domain.claim import Claim
from ledger.domain.decision import Decision
from ledger.domain.events.erasures import STREAM_ERASURES
from ledger.domain.events.memories import MemoryWritten
from ledger.domain.events.repairs import MemoryReleased, MemoryWithheld
from ledger.domain.memory import STATE_EVENTS, MemoryRow, changed_state, state_after
from ledger.engine.call import Call
from projections import lineage, memories

# A source's stream, and the text that it had when it was named.
Named = tuple[int, int]


def cascade(call: Call, decision: Decision, forgotten: tuple[str, ...] = ()) -> None:
    """Adds the events that withhold or release descendants, but for those in scopes about to be `forgotten`."""
    if (effects := Cascade(call, decision, forgotten)).concerns_lineage():
        effects.settle()


class Cascade:
    """The state of each memory that a decision reaches, `before` and `after` it. None stands for no memory."""

    def __init__(self, call: Call, decision: Decision, forgotten: tuple[str, ...] = ()) -> None:
        self._call, self._sql, self._decision = call, call.sql, decision
        self.before: dict[int, MemoryRow] = {}
        self.after: dict[int, MemoryRow | None] = {}
        self._new_sources: dict[int, list[Named]] = {}
        self._released: set[tuple[int, int]] = set()
        self._withheld: dict[int, set[int]] = {}
        self._claims = {each.id: each.status for each in decision.aggregates if isinstance(each, Claim)}
        self._erased: set[int] = set()
        self._forgotten = forgotten
        self._changed = set(self._claims)
        self._publishes_sources = False
        for event in decision.events:
            facts = event["facts"]
            if event["type"] in STATE_EVENTS and facts.get("sort", "memory") == "memory":
                self._changed.add(event["stream"])
                self._publishes_sources |= "sources" in facts and "staged" in facts
            elif event["type"] in STREAM_ERASURES:
                self._erased.update(facts["streams"])
                self._released.update((position, facts["memory"]) for position in facts.get("released", ()))
                if "withheld" in facts:
                    self._withheld |= {stream: set(facts["withheld"]) for stream in facts["revised"]}
        self._changed.update(self._withheld)
        self._older = [stream for stream in self._changed | self._erased if stream <= call.head]

    def concerns_lineage(self) -> bool:
        return self._publishes_sources or self._call.ahead.any_in_lineage(self._sql, self._older)

    def settle(self) -> None:
        """Fills `before` and `after`, and adds an event for each memory that becomes stale or stops being so."""
        self._apply_events()
        if not self.concerns_lineage():
            return
        self._decision.deferrable = False
        self._decision.continue_as_ledger()
        reached = self._descendants_of_changes()
        self._call.wait_for_purges({row.scope for stream in reached if (row := self.after[stream])})
        standing = self._with_standing_sources(reached)
        for stream in sorted(reached):
            if (row := self.after[stream]) and bool(row.stale) == (stream in standing):
                kind = MemoryReleased if row.stale else MemoryWithheld
                event = self._decision.add(kind, {}, None, row.scope, (stream, row.version))
                self.after[stream] = changed_state(row, event)

    def _apply_events(self) -> None:
        self._load(self._changed | self._erased)
        for event in self._decision.events:
            if event["type"] in STATE_EVENTS and (stream := event["stream"]) in self._changed:
                self.after[stream] = state_after(self.after[stream], event)
                if event["type"] == MemoryWritten.type:
                    self._new_sources[stream] = [
                        (source, text) for source, _, text in event["facts"].get("sources", ())
                    ]
        for stream, status in self._claims.items():
            self.after[stream] = (row := self.after[stream]) and row._replace(status=status)
        self.after.update(dict.fromkeys(self._erased))

    def _load(self, streams: set[int]) -> None:
        found = memories.by_streams(self._sql, wanted := streams - self.after.keys())
        self.before |= found
        self.after |= dict.fromkeys(wanted) | {
            stream: row for stream, row in found.items() if not row.scope.startswith(self._forgotten)
        }

    def _descendants_of_changes(self) -> set[int]:
        """The changed memories, and all that descends from one whose standing may have changed."""
        reached = self._changed | self._erased
        level = {stream for stream in reached if self._may_stand_differently(stream)}
        walked = set(level)
        naming = defaultdict(set)
        for stream, sources in self._new_sources.items():
            for source, _ in sources:
                naming[source].add(stream)
        while level:
            children = {edge.stream for edge in lineage.children(self._sql, level)}
            level = children.union(*(naming[source] for source in level if source in naming)) - walked
            walked |= level
        self._load(walked)
        return reached | walked

    def _may_stand_differently(self, stream: int) -> bool:
        before, after = self.before.get(stream), self.after[stream]
        if before is None or after is None or self._new_sources.get(stream) or stream in self._withheld:
            return True
        return (before.sound, before.text, before.stale) != (after.sound, after.text, after.stale)

    def _after_erasures(self, edges: list[lineage.Edge]) -> list[Named]:
        return [
            (edge.source, lineage.NO_TEXT if edge.position in self._withheld.get(edge.source, ()) else edge.text)
            for edge in edges
            if (edge.position, edge.source) not in self._released
        ]

    def _with_standing_sources(self, reached: set[int]) -> set[int]:
        """Return the reached memories whose sources all stand. A memory on a cycle is never among them."""
        rows = {stream: row for stream in reached if (row := self.after[stream])}
        stored = lineage.sources_at(self._sql, [row.written for s, row in rows.items() if s not in self._new_sources])
        sources = {
            stream: self._new_sources.get(stream) or self._after_erasures(stored.get(row.written, []))
            for stream, row in rows.items()
        }
        self._load({source for named in sources.values() for source, _ in named})
        undecided, dependants = dict.fromkeys(rows, 0), defaultdict(list)
        for stream, named in sources.items():
            for source, text in named:
                row = self.after[source]
                fallen = row is None or not row.sound or row.text != text or (source not in rows and row.stale)
                if fallen or source in rows:
                    undecided[stream] += 1
                if not fallen and source in rows:
                    dependants[source].append(stream)
        standing = [stream for stream, count in undecided.items() if not count]
        for source in standing:
            for stream in dependants.get(source, ()):
                undecided[stream] -= 1
                if not undecided[stream]:
                    standing.append(stream)
        return set(standing)
