"""The sweep: what is due under `keep_days`."""

from datetime import datetime, timedelta
from itertools import takewhile
from operator import attrgetter

from tests.simulation.model.call import ADMIN, handles
from tests.simulation.model.erasure import delete
from tests.simulation.model.policy import is_held, keep_days
from tests.simulation.model.state import within
from tests.simulation.model.world import World

_GRACE = timedelta(days=30)
_REPAIRS = ("revert", "delete_record", "forget")


def _wait_after(cause):
    """An account that could not have deleted the memory cannot make it due within 30 days of its write."""
    return cause.write.time + (timedelta() if cause.by_deleter else _GRACE)


def _back_from(revision, step):
    while revision:
        yield (revision := step(revision))
        revision = revision.over


def _change_of_layer(memory):
    revisions = _back_from(memory.shown, attrgetter("original"))
    *_, first = takewhile(lambda each: each.fields["layer"] == memory["layer"], revisions)
    return first


def _changes_of_expiry(memory, step):
    """The revision that set the expiry. An erased revision's expiry is unknown, so there may be several that could."""
    run = takewhile(
        lambda each: each.erased_at or each.fields["expires_at"] == memory["expires_at"], _back_from(memory.shown, step)
    )
    return [
        each
        for each in run
        if not each.over or step(each.over).erased_at or each.over.fields["expires_at"] != memory["expires_at"]
    ]


def _brings_a_sweep_nearer(revision):
    fields, before = revision.fields, revision.over.fields if revision.over else revision.fields | {"expires_at": None}
    return fields["layer"] != before["layer"] or fields["expires_at"] not in (None, before["expires_at"])


def _last_change_of_hiding(memory):
    """The write that last changed whether the memory is reverted, retired, superseded or none of those."""
    state = memory.world.state

    def hiding(found):
        return found.status if found and found.status in ("reverted", "retired", "superseded") else None

    def was_otherwise_before(write):
        return hiding(World(state, write.start, write.time).states.get(memory.memory)) != hiding(memory)

    first = memory.memory.revisions[0].write
    return next(filter(was_otherwise_before, takewhile(lambda each: each is not first, reversed(state.writes))), None)


def _is_due(memory, days, now):
    def has_passed(key, since):
        return key in days and since + timedelta(days=days[key]) <= now

    if has_passed(memory["layer"], memory.shown.write.time):
        change = _change_of_layer(memory)
        if not change.over or _wait_after(change) <= now:
            return True
    if memory.status == "retired":
        marks = takewhile(lambda each: each.status == "retired", reversed(memory.marks))
        return min(map(_wait_after, marks)) <= now and has_passed("retired", _last_change_of_hiding(memory).time)
    if memory.status == "expired" and has_passed("expired", datetime.fromisoformat(memory["expires_at"])):
        causes = filter(_brings_a_sweep_nearer, _changes_of_expiry(memory, attrgetter("original")))
        writes = [each.write for each in _changes_of_expiry(memory, lambda each: each)]
        repairs = [each for each in (*writes, _last_change_of_hiding(memory)) if each and each.op in _REPAIRS]
        return all(_wait_after(each) <= now for each in causes) and all(
            has_passed("expired", each.time) for each in repairs
        )
    return False


@handles("sweep", needs=ADMIN, writes=True)
def sweep(call):
    world, now = call.world, call.write.time

    def is_due(message):
        days = keep_days(world, message.write.scope).get("transcript")
        return days is not None and message.write.time + timedelta(days=days) <= now

    memories = [
        each
        for each in call.below()
        if not (each.is_claim or is_held(world, each.scope)) and _is_due(each, keep_days(world, each.scope), now)
    ]
    messages = [
        each
        for each in call.state.items["messages"]
        if within(each.write.scope, call.scope)
        and not (each.erased_at or is_held(world, each.write.scope))
        and is_due(each)
    ]
    if not call.get("dry_run"):
        if memories:
            delete(call, [each.key for each in memories], "keep")
        for message in messages:
            message.erased_at, call.appended = call.write.end, True
    return {"memories": len(memories), "messages": len(messages)}
