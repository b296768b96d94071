"""What the ledger shows at one position and time, computed afresh from the whole history."""

from datetime import datetime
from functools import cached_property

from tests.simulation.model.state import VISIBLE, ancestry


def open_challenges(reviews):
    found = {}
    for review in reviews:
        if review.fields["role"] == "challenge":
            found[review.fields["challenge"]] = review
        elif review.fields["role"] in ("refutation", "withdrawal"):
            del found[review.fields["challenge"]]
    return found


def is_contested(reviews):
    return any(challenge.fields["evidenced"] for challenge in open_challenges(reviews).values())


def claim_status(reviews):
    status = "candidate"
    for review in reviews:
        status = review.fields["leads_to"] or status
    return "suspended" if status == "admitted" and is_contested(reviews) else status


class MemoryState:
    """One memory in a `World`. Indexing gives a field of the revision that shows."""

    def __init__(self, world, memory, revisions):
        self.world, self.memory, self.revisions, self.shown = world, memory, revisions, revisions[-1]
        self.scope, self.id, self.key, self.is_claim = memory.scope, memory.id, memory.key, memory.is_claim
        self.valid = next((each for each in reversed(revisions) if not (each.stands_in or world.is_void(each))), None)
        self.reviews = [each for each in memory.reviews if each.write.end <= world.position]
        self.marks = [
            each
            for each in memory.marks
            if each.write.end <= world.position
            and each not in world.void
            and each.on.number >= (self.valid or self.shown.original).number
        ]

    def __getitem__(self, name):
        return self.shown.fields[name]

    @property
    def review(self):
        """The last review of the procedure's current revision."""
        return next((each for each in reversed(self.reviews) if each.on is self.shown.original), None)

    @property
    def reviewed_status(self):
        if self.is_claim:
            return claim_status(self.reviews)
        if self["layer"] != "procedural":
            return "published"
        return self.review.fields["status"] if self.review else "draft"

    @cached_property
    def status(self):
        if not self.valid:
            return "reverted"
        if self.marks:
            return self.marks[-1].status
        if self.world.has_come(self["expires_at"]):
            return "expired"
        if not all(map(self.world.stands, self.shown.sources)):
            return "stale"
        return self.reviewed_status

    @property
    def is_visible(self):
        return self.status in VISIBLE

    def can_be_a_source(self, path):
        return (
            self.valid
            and all(mark.named_as_source for mark in self.marks)
            and self.reviewed_status in (*VISIBLE, "promoted")
            and all(self.world.stands(each, (*path, self.memory)) for each in self.shown.sources)
        )


def void_at(state, position):
    return {
        selected
        for revert in state.reverts
        if revert.write.end <= position and not (revert.undone_at and revert.undone_at <= position)
        for selected in revert.selected
    }


class World:
    def __init__(self, state, position, time):
        self.state, self.position, self.time = state, position, time
        self.void = void_at(state, position)
        # `states` includes what was erased later, since the status of a descendant depended on it then.
        self.states = {}
        for memory in state.memories:
            if memory.deleted_at and memory.deleted_at <= position:
                continue
            if revisions := [each for each in memory.revisions if each.exists_at(position)]:
                self.states[memory] = MemoryState(self, memory, revisions)
        shown = {each.key: each for each in self.states.values() if not each.shown.erased_at}
        self.memories = {key: shown[key] for key in sorted(shown)}

    def is_void(self, revision):
        revision = revision.original
        return revision in self.void or (revision.amends is not None and self.is_void(revision.amends))

    def has_come(self, time):
        return time is not None and datetime.fromisoformat(time) <= self.time

    def stands(self, source, path=()):
        if source.cut_at and source.cut_at <= self.position:
            return source.released
        if source.withheld_at and source.withheld_at <= self.position:
            return False
        found = self.states[source.memory]
        return (
            source.memory not in path and found.shown.text_id is source.revision.text_id and found.can_be_a_source(path)
        )

    def table(self, name, void_too=False):
        """By key, the last version of each item that is not void."""
        last = {
            each.key: each
            for each in self.state.items[name]
            if each.exists_at(self.position) and (void_too or each not in self.void)
        }
        return {key: each.fields for key, each in last.items() if not each.erased_at}

    def settings(self, scope):
        """What `set_policy` last gave for this exact scope."""
        given = [each for each in self.state.policies if each.write.scope == scope and each.exists_at(self.position)]
        return given[-1].fields if given else {}

    def set_values(self, scope, name):
        """The values that the scope and its ancestors give to one setting."""
        return [self.settings(each)[name] for each in ancestry(scope) if name in self.settings(each)]


def world_as_of(state, moment):
    """A position inside an operation stands for the moment before that operation."""
    write = state.last_write_by(moment)
    if not write:
        return World(state, 0, None)
    return World(state, write.end, write.time if isinstance(moment, int) else moment)
