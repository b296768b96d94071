"""One request as the model sees it, with the rights of the account that made it."""

from tests.simulation.model.state import VISIBLE, Refused, lineage, status_of, within

READER, WRITER, STEWARD, ADMIN = 1, 2, 3, 4
ROLES = {"reader": READER, "writer": WRITER, "steward": STEWARD, "admin": ADMIN}
HANDLERS = {}


def handles(*ops, needs, writes=False, from_below=False):
    """Enters a function as the model of these operations. `from_below` opens them to accounts of lower scopes."""

    def enter(function):
        HANDLERS.update(dict.fromkeys(ops, (function, needs, writes, from_below)))
        return function

    return enter


class Call:
    """`answer` is the ledger's result. The model takes from it only positions, generated ids and ranking."""

    def __init__(self, state, request, answer):
        self.state, self.answer = state, answer
        self.fields = {name: value for name, value in request.items() if value is not None}
        self.get = self.fields.get
        self.op, self.scope, self.account = request["op"], request["scope"], self.get("as", "owner")
        self.world = state.now
        self.appended = False
        self.stored = set()  # (table, key) of what the call's idempotency key stands for

    def __getitem__(self, name):
        return self.fields[name]

    def role(self, scope=None, *, writing=False, from_below=False):
        if self.account == "owner":
            return ADMIN
        scope = scope or self.scope
        return max(
            (
                ROLES[grant["role"]]
                for (granted, account), grant in self.state.grants.items()
                if account == self.account
                and not (writing and grant["read_only"])
                and (within(scope, granted) or (from_below and within(granted, scope)))
            ),
            default=0,
        )

    def is_steward(self, scope=None):
        return self.role(scope, writing=True) >= STEWARD

    def find(self, id, *, also=()):
        """A memory of this exact scope. From below, only what is visible, `also` in status, or the caller's concern."""
        memory = self.world.memories.get((self.scope, id))
        if memory and (self.may_see(memory) or status_of(memory) in also):
            return memory
        raise Refused("not_found")

    def may_see(self, memory):
        return self.role(memory["scope"]) or status_of(memory) in VISIBLE or self._took_part_in(memory)

    def _took_part_in(self, memory):
        if "reviews" not in memory:
            return False
        challengers = [review["author"] for review in memory["reviews"] if review["role"] == "challenge"]
        return self.account in (memory["author"], *challengers)

    def inherited(self):
        """The memories of the scope and its ancestors, in any status: nearest first, then by id."""
        scopes = lineage(self.scope)
        found = sorted((scopes.index(scope), id) for scope, id in self.world.memories if scope in scopes)
        return [self.world.memories[scopes[distance], id] for distance, id in found]

    def owned(self):
        top, subtree = self.scope, self.get("subtree")
        keys = [key for key in self.world.memories if key[0] == top or (subtree and within(key[0], top))]
        return [self.world.memories[key] for key in sorted(keys)]

    def put(self, table, key, value):
        self.world.tables()[table][key] = value
        self.stored.add((table, key))
        self.appended = True
