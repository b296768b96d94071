"""What the model holds: plain dicts, and a copy of them at every position that was answered."""

from dataclasses import dataclass, field
from functools import cache
from itertools import count

ROOT = "/"
VISIBLE = ("published", "approved", "admitted")
FINAL = ("superseded", "retracted", "promoted")


class Refused(Exception):
    """The codes that a call may fail with: several where no rule orders its faults."""


@dataclass(frozen=True)
class Such:
    """Stands in an expected answer for any value that passes a test."""

    description: str
    test: object = field(repr=False)


ANYTHING = Such("anything", lambda value: True)


@cache
def lineage(scope):
    """The scope and its ancestors, nearest first."""
    return (ROOT,) if scope == ROOT else (scope, *lineage(scope.rpartition("/")[0] or ROOT))


def within(scope, top):
    return top in lineage(scope)


def status_of(memory):
    if "reviews" not in memory:
        return memory["status"]
    status = "candidate"
    for review in memory["reviews"]:
        status = review["leads_to"] or status
    return "suspended" if status == "admitted" and is_contested(memory) else status


def open_challenges(claim):
    found = {}
    for review in claim["reviews"]:
        if review["role"] == "challenge":
            found[review["challenge"]] = review
        elif review["role"] in ("refutation", "withdrawal"):
            del found[review["challenge"]]
    return found


def is_contested(claim):
    return any(challenge["evidenced"] for challenge in open_challenges(claim).values())


@dataclass
class World:
    """All that `as_of` can show. Values are replaced, never changed, since copies share them."""

    memories: dict = field(default_factory=dict)  # (scope, id)
    messages: dict = field(default_factory=dict)  # (scope, serial)
    dimensions: dict = field(default_factory=dict)  # (scope, about, id)
    evidence: dict = field(default_factory=dict)  # (scope, about, id)
    relations: dict = field(default_factory=dict)  # (scope, about, from, to, rel)

    def tables(self):
        return vars(self)

    def copy(self):
        return World(**{name: dict(table) for name, table in self.tables().items()})


class State:
    def __init__(self):
        self.now = World()
        self.position = 0
        self.past = {0: World()}  # by position
        self.times = {}  # position: the time of its event, to the second
        self.overwritten = World()  # revisions that a publish replaced before it answered
        self.grants = {}  # (scope, account)
        self.staged = {}  # (scope, serial)
        self.keys = {}  # (scope, account or None, key)
        self.fences = {}  # scope: the position where it was last forgotten
        self.receipts = []
        self.scope_names = set()
        self.account_names = {"owner"}
        self.serials = count(1)

    def worlds(self):
        return [self.now, self.overwritten, *self.past.values()]

    def position_at(self, moment):
        if isinstance(moment, int):
            return moment
        return max((position for position, time in self.times.items() if time <= moment), default=0)
