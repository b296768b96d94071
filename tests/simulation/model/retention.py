"""The sweep: what is due under `keep_days`."""

from datetime import datetime, timedelta
from itertools import takewhile

from tests.simulation.model.call import ADMIN, handles
from tests.simulation.model.erasure import delete
from tests.simulation.model.policy import is_held, keep_days
from tests.simulation.model.state import within
from tests.simulation.model.world import World

_GRACE = timedelta(days=30)


def _due_time(since, days, cause):
    """An account that could not have deleted the memory cannot make it due within 30 days of its write."""
    due = since + timedelta(days=days)
    return due if not cause or cause.by_deleter else max(due, cause.write.time + _GRACE)


def _revision_that_set(memory, field):
    """The first of the unbroken run of revisions, up to the current one's original, that have the field's value."""
    original = memory.shown.original
    earlier = [each for each in memory.revisions if each.number <= original.number]
    *_, first = takewhile(lambda each: each.fields[field] == memory[field], reversed(earlier))
    return first


def _time_of_status(memory):
    """When the memory last came to have its status."""
    state = memory.world.state

    def had_it_before(write):
        then = World(state, write.start, write.time).states.get(memory.memory)
        return then and then.status == memory.status

    return next(write.time for write in reversed(state.writes) if not had_it_before(write))


def _due_times(memory, days):
    if memory["layer"] in days:
        change = _revision_that_set(memory, "layer")
        yield _due_time(memory.shown.write.time, days[memory["layer"]], change if change.number > 1 else None)
    if memory.status == "retired":
        since = _time_of_status(memory)
        yield from (_due_time(since, days["retired"], each) for each in memory.marks if each.status == "retired")
    if memory.status == "expired":
        since = datetime.fromisoformat(memory["expires_at"])
        yield _due_time(since, days["expired"], _revision_that_set(memory, "expires_at"))


@handles("sweep", needs=ADMIN, writes=True)
def sweep(call):
    world, now = call.world, call.write.time

    def is_due(message):
        days = keep_days(world, message.write.scope).get("transcript")
        return days is not None and message.write.time + timedelta(days=days) <= now

    memories = [
        each
        for each in call.below()
        if not (each.is_claim or is_held(world, each.scope))
        and any(time <= now for time in _due_times(each, keep_days(world, each.scope)))
    ]
    messages = [
        each
        for each in call.state.items["messages"]
        if within(each.write.scope, call.scope)
        and not (each.erased_at or is_held(world, each.write.scope))
        and is_due(each)
    ]
    if not call.get("dry_run"):
        for memory in memories:
            delete(call, memory.key, "keep")
        for message in messages:
            message.erased_at, call.appended = call.write.end, True
    return {"memories": len(memories), "messages": len(messages)}
