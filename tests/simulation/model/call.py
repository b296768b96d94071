"""One request as the model sees it, with the rights of the account that made it."""

from typing import NamedTuple

from tests.simulation.model.history import Write
from tests.simulation.model.state import Refused, ancestry, within
from tests.simulation.model.world import World

READER, WRITER, STEWARD, ADMIN = 1, 2, 3, 4
ROLES = {"reader": READER, "writer": WRITER, "steward": STEWARD, "admin": ADMIN}
HANDLERS = {}


class Handler(NamedTuple):
    function: object
    needs: int
    writes: bool
    from_below: bool


def handles(*ops, needs, writes=False, from_below=False):
    """Registers a function as the model of these operations. `from_below` opens them to accounts of lower scopes."""

    def register(function):
        HANDLERS.update(dict.fromkeys(ops, Handler(function, needs, writes, from_below)))
        return function

    return register


def role_of(state, account, scope, *, writing=False, from_below=False):
    if account.name == "owner":
        return ADMIN
    return max(
        (
            ROLES[grant["role"]]
            for (granted, name), grant in state.grants.items()
            if name == account.name
            and not account.forgotten
            and not (writing and grant["read_only"])
            and (within(scope, granted) or (from_below and within(granted, scope)))
        ),
        default=0,
    )


class Call:
    """`answer` is the ledger's result. The model takes from it only positions, generated ids and ranking."""

    def __init__(self, state, request, answer, time):
        self.state, self.answer = state, answer
        self.fields = {name: value for name, value in request.items() if value is not None}
        self.get = self.fields.get
        self.op, self.scope, self.account = request["op"], request["scope"], state.account(self.get("as", "owner"))
        start, time = state.position, max(time, state.writes[-1].time) if state.writes else time
        end = max(start + 1, answer.get("position", 0))
        self.write = Write(self.op, self.scope, self.account, self.get("run"), start, end, time)
        self.world = state.now
        self.appended = False
        self.faults = set()

    def __getitem__(self, name):
        return self.fields[name]

    def role(self, scope=None, **how):
        return role_of(self.state, self.account, scope or self.scope, **how)

    def is_steward(self, scope=None):
        return self.role(scope, writing=True) >= STEWARD

    def refuse_if(self, condition, *codes):
        """Notes a fault. No rule orders the faults that depend on stored memory, so the ledger may report any."""
        if condition:
            self.faults.update(codes)

    def may_refuse_if(self, condition, *codes):
        """Accepts either outcome, where no rule decides."""
        self.refuse_if(condition and not self.answer, *codes)

    def stop_if_refused(self):
        if self.faults:
            raise Refused(*sorted(self.faults))

    def add(self, records, record):
        self.stop_if_refused()
        records.append(record)
        self.write.stored.append(record)
        self.appended = True
        return record

    def refresh(self):
        """Brings `world` up to date with what the call has stored so far."""
        self.world = World(self.state, self.write.end, self.write.time)
        return self.world

    def find(self, id, *, suits=lambda memory: True, also=()):
        """A memory of this exact scope. From below, only what is visible, `also` in status, or the caller's concern."""
        memory = self.world.memories.get((self.scope, id))
        self.refuse_if(not (memory and suits(memory) and (self.may_see(memory) or memory.status in also)), "not_found")
        if "not_found" in self.faults:
            self.stop_if_refused()
        return memory

    def may_see(self, memory):
        if self.role(memory.scope):
            return True
        return self.role(memory.scope, from_below=True) and (memory.is_visible or self._took_part_in(memory))

    def _took_part_in(self, memory):
        if not memory.is_claim:
            return False
        challengers = [review.write.actor for review in memory.reviews if review.fields["role"] == "challenge"]
        return self.account in (memory.shown.author, *challengers)

    def inherited(self):
        """The memories of the scope and its ancestors, in any status: nearest first, then by id."""
        return [each for scope in ancestry(self.scope) for each in self.world.memories.values() if each.scope == scope]

    def below(self):
        return [each for each in self.world.memories.values() if within(each.scope, self.scope)]

    def owned(self):
        return [each for each in self.below() if each.scope == self.scope or self.get("subtree")]
