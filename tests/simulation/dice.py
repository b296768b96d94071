"""Random parts of requests, leaning towards things that exist, so that calls get past `not_found`."""

from datetime import timedelta
from itertools import count

from tests.simulation import vocabulary as words
from tests.simulation.model.state import ROOT, status_of


class Dice:
    def __init__(self, state, random):
        self.state, self.random = state, random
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

    def text(self):
        return f"{self.canary()} {self.pick(words.WORDS)}"

    def scope(self, root=0.01):
        if self.chance(root):
            return ROOT
        return self.pick(words.SCOPES[:2] if self.chance(0.5) else words.SCOPES)

    def target(self, suits=lambda memory: True, ids=words.IDS + words.CLAIM_IDS):
        """The scope and id of a memory that suits, mostly."""
        keys = [key for key, memory in self.state.now.memories.items() if suits(memory)]
        scope, id = self.pick(keys) if keys and self.chance(0.92) else (self.scope(0.1), self.pick(ids))
        return {"scope": scope, "id": id}

    def claim(self, *statuses):
        wanted = statuses if statuses and self.chance(0.8) else words.STATUSES
        return self.target(lambda memory: "reviews" in memory and status_of(memory) in wanted)

    def procedure(self):
        return self.target(lambda memory: memory["layer"] == "procedural")

    def evidence_refs(self):
        if self.chance(0.01):
            return []
        return [{"kind": self.pick(("receipt", "memory", "url")), "ref": self.canary(), "digest": "d"}]

    def memory(self):
        return {
            "id": self.maybe(0.9, *words.IDS) if self.chance(0.99) else words.CLAIM_IDS[0],
            "text": self.text() if self.chance(0.99) else " ",
            "bucket": self.maybe(0.3, "learned", "user"),
            "layer": self.maybe(0.6, *words.LAYERS),
            "salience": self.maybe(0.2, 0, 0.5, 0.25, 1) if self.chance(0.99) else 1.5,
            "origin": self.maybe(0.3, "chat", "import"),
            "metadata": self.maybe(0.3, {"tag": "x"}, {"tag": "y", "deep": [{"note": self.canary()}, None]}),
        }

    def position(self):
        positions = list(self.state.past)
        return self.pick(positions[-8:] if self.chance(0.5) else positions)

    def moment(self):
        """A position, or a time just after one."""
        position = self.position()
        return self.state.times[position] + timedelta(seconds=0.5) if position and self.chance(0.25) else position
