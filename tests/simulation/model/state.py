"""The model's whole state, and the scope arithmetic and matchers that its parts share."""

from dataclasses import dataclass, field
from functools import cache

from tests.simulation.model.history import Account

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


def one_of(*values):
    return Such(f"one of {values}", lambda value: value in values)


@cache
def ancestry(scope):
    """The scope and its ancestors, nearest first."""
    return (ROOT,) if scope == ROOT else (scope, *ancestry(scope.rpartition("/")[0] or ROOT))


def within(scope, top):
    return top in ancestry(scope)


def reach(starts, neighbours):
    """The distance to everything that lies one or more steps from `starts`."""
    distances, frontier, distance = {}, list(starts), 0
    while frontier:
        distance += 1
        frontier = list({other: None for each in frontier for other in neighbours(each) if other not in distances})
        distances |= dict.fromkeys(frontier, distance)
    return distances


class State:
    def __init__(self):
        self.writes = []
        self.events = {}  # by position, from the log: `redact` names one event, and the model knows only operations
        self.memories = []
        self.items = {"dimensions": [], "evidence": [], "relations": [], "messages": []}
        self.staged = []
        self.reverts = []
        self.policies = []
        self.receipts = []
        self.grants = {}  # (scope, account name)
        self.keys = {}  # (scope, account or None, key)
        self.fences = {}  # scope, or (scope, id): the position where it was last erased
        self.accounts = {}
        self.stored_names = set()  # of scopes and accounts
        self.notes = []  # other text that stays until its scope is forgotten: (scope, text)
        self.now = None  # the `World` of the latest position, which the pipeline keeps current

    @property
    def position(self):
        return self.writes[-1].end if self.writes else 0

    def account(self, name):
        return self.accounts.setdefault(name, Account(name))

    def waiting(self):
        return [each for each in self.staged if each.waiting and not each.erased_at]

    def last_write_by(self, moment):
        """The last operation that was whole at a position or a time, or None."""
        is_time = not isinstance(moment, int)
        return next((each for each in reversed(self.writes) if (each.time if is_time else each.end) <= moment), None)

    def position_at(self, moment):
        write = self.last_write_by(moment)
        return write.end if write else 0

    def roll_back(self, write):
        """Drops what a dry run or a refused call has appended."""
        lists = [self.staged, self.reverts, *self.items.values()]
        lists += [records for each in self.memories for records in (each.revisions, each.marks, each.reviews)]
        for records in lists:
            while records and records[-1].write is write:
                records.pop()
        self.memories = [each for each in self.memories if each.revisions]
        for revert in self.reverts:
            if revert.undone_at == write.end:
                revert.undone_at = None
