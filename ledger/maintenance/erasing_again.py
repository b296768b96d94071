"""Repeating an erasure on a ledger that was restored to a time before it.

What it named may have looked different then, so each is decided afresh, by the usual rules. Whatever the first one
erased and the fresh decision would keep is erased too.
"""

from collections.abc import Callable

from ledger.domain.events import Event
from ledger.domain.events.erasures import AccountForgotten, MemoryDeleted, ScopeForgotten, StagingDiscarded
from ledger.domain.events.memories import MemoryStaged
from ledger.engine.call import WriteCall
from ledger.log import reading
from ledger.operations.deletion import delete_memory
from ledger.operations.erasing import forget_account, forget_scope
from projections import erasures, memories


def erase_again(new_call: Callable[[], WriteCall], event: Event, size: int) -> None:
    """Positions beyond `size` belong to the lost history, and mean nothing here."""
    kind, scope, facts = event["type"], event["scope"], event["facts"]
    if kind == ScopeForgotten.type:
        forget_scope(new_call(), scope)
    elif kind == AccountForgotten.type:
        forget_account(new_call(), facts["account"])
    elif kind == StagingDiscarded.type:
        _discard(new_call(), event, size)
    else:
        _delete(new_call(), event, size)
        _delete_what_is_left(new_call(), event, size)


def _standing(call: WriteCall, streams: list[int], size: int) -> dict[int, Event]:
    """The first event of each stream that the restored ledger has, and has not erased."""
    firsts = reading.events_at(call.sql, [stream for stream in streams if stream <= size])
    return {
        stream: first
        for stream, first in firsts.items()
        if first["content"] is not None or not erasures.erased_at(call.sql, first["scope"], stream)
    }


def _discard(call: WriteCall, event: Event, size: int) -> None:
    if dropped := _standing(call, event["facts"]["streams"], size):
        used = {copy["idempotency"]["key"] for copy in dropped.values() if "idempotency" in copy}
        keys = [key for key in event["facts"]["keys"] if key in used]
        call.record(StagingDiscarded, scope=event["scope"], streams=list(dropped), keys=keys)
        call.save()


def _delete(call: WriteCall, event: Event, size: int) -> None:
    standing = _standing(call, event["facts"]["streams"], size)
    ids = [row.id for row in memories.by_streams(call.sql, list(standing)).values()]
    ids += [copy["content"]["memory"]["id"] for copy in standing.values() if copy["type"] == MemoryStaged.type]
    # A deletion is of one id, whether the backup has it as a memory or only as a staged copy.
    if ids and delete_memory(call, event["scope"], ids[0]):
        call.save()


def _delete_what_is_left(call: WriteCall, event: Event, size: int) -> None:
    streams = list(_standing(call, event["facts"]["streams"], size))
    positions = sorted(reading.content_at(call.sql, [each for each in event["facts"]["positions"] if each <= size]))
    if streams or positions:
        call.record(MemoryDeleted, scope=event["scope"], streams=streams, positions=positions)
        call.save()
