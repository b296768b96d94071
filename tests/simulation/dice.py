"""Random parts of requests. They favour things that exist, so that calls get past `not_found`."""

from datetime import timedelta
from itertools import count

from tests.simulation import vocabulary as words
from tests.simulation.model.state import ROOT, within


class Dice:
    def __init__(self, state, random, scopes, ids):
        self.state, self.random, self.scopes, self.ids = state, random, scopes, ids
        self.serials = count(1)

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, options):
        return options[int(self.random.random() * len(options))]

    def some(self, options, least=0, most=2):
        options = list(dict.fromkeys(options))
        return self.random.sample(options, min(len(options), self.random.randint(least, most)))

    def maybe(self, probability, *options):
        return self.pick(options) if self.chance(probability) else None

    def canary(self):
        return f"cnry{next(self.serials)}q"

    def scope(self, root=0.01):
        if self.chance(root):
            return ROOT
        return self.pick(self.scopes[:2] if self.chance(0.5) else self.scopes)

    def text(self, scope=None, id=None):
        """A new text, or sometimes one that this memory has or once had."""
        memory = self.state.now.memories.get((scope, id))
        if memory and self.chance(0.15):
            return self.pick(memory.revisions[-3:]).fields["text"]
        return f"{self.canary()} {self.pick(words.WORDS)}"

    def target(self, suits=lambda memory: True):
        """The scope and id of a memory that suits, mostly."""
        keys = [key for key, memory in self.state.now.memories.items() if suits(memory)]
        if keys and self.chance(0.92):
            return dict(zip(("scope", "id"), self.pick(keys), strict=True))
        return {"scope": self.scope(0.1), "id": self.pick(self.ids + words.CLAIM_IDS)}

    def claim(self, *statuses):
        wanted = statuses if statuses and self.chance(0.8) else words.STATUSES
        return self.target(lambda memory: memory.is_claim and memory.status in wanted)

    def procedure(self):
        return self.target(lambda memory: memory["layer"] == "procedural")

    def evidence_refs(self):
        if self.chance(0.01):
            return []
        return [{"kind": self.pick(("receipt", "memory", "url")), "ref": self.canary(), "digest": "d"}]

    def sources(self, scope, id):
        def suits(memory):
            in_line = within(memory.scope, scope) or within(scope, memory.scope)
            return (in_line and memory.is_visible and memory.key != (scope, id)) or self.chance(0.02)

        found = self.some(filter(suits, self.state.now.memories.values()), least=1, most=self.pick((1, 1, 3)))
        return [
            {
                "id": each.id,
                "scope": each.scope if each.scope != scope or self.chance(0.3) else None,
                "revision": self.maybe(0.1, *range(1, each.shown.number + 1)),
            }
            for each in found
        ] or self.maybe(0.1, [], [{"id": self.pick(self.ids)}])

    def expiry(self):
        """A time at the 59th minute, where the clock never stands."""
        hours = self.pick((-24 * 40, -2, 0, 0, 5, 48))
        return (self.state.now.time.replace(minute=59, second=0) + timedelta(hours=hours)).isoformat()

    def memory(self, scope, id=None):
        id = id or (self.maybe(0.95, *self.ids) if self.chance(0.99) else words.CLAIM_IDS[0])
        return {
            "id": id,
            "text": self.text(scope, id) if self.chance(0.99) else " ",
            "bucket": self.maybe(0.3, "learned", "user"),
            "layer": self.maybe(0.4, *words.LAYERS),
            "salience": self.maybe(0.2, 0, 0.5, 0.25, 1) if self.chance(0.99) else 1.5,
            "origin": self.maybe(0.3, "chat", "import"),
            "metadata": self.maybe(0.3, {"tag": "x"}, {"tag": "y", "deep": [{"note": self.canary()}, None]}),
            "occurred_at": self.maybe(0.1, *words.TIMES[:2]),
            "expires_at": self.maybe(0.12, self.expiry()),
            "derived_from": self.sources(scope, id) if self.chance(0.45) else None,
        }

    def position(self):
        """The end of an operation, or sometimes a position inside one."""
        writes = self.state.writes
        if not writes:
            return 0
        write = self.pick(writes[-8:] if self.chance(0.5) else writes)
        return write.end if self.chance(0.7) else self.random.randint(write.start, write.end)

    def moment(self):
        """A position, or a time just after one."""
        position = self.position()
        write = self.state.last_write_by(position)
        return write.time + timedelta(seconds=0.5) if write and self.chance(0.25) else position
