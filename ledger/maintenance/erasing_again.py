"""Repeating an erasure on a ledger that was restored to a time before it.

What it named may have looked different then, so each is decided afresh, by the usual rules. Whatever the first one
erased and the fresh decision would keep is erased too.
"""

from ledger.domain.decision import Decision
from ledger.domain.events import Event
from ledger.domain.events.erasures import AccountForgotten, MemoryDeleted, ScopeForgotten, StagingDiscarded
from ledger.domain.events.memories import MemoryStaged
from ledger.domain.roles import Caller
from ledger.domain.scopes import ROOT
from ledger.engine.batch import WriteBatch
from ledger.engine.call import Call
from ledger.log import reading
from ledger.operations.deletion import Deletion
from ledger.operations.forgetting import forget_account, forget_scope
from projections import erasures, memories


def erase_again(batch: WriteBatch, event: Event, size: int) -> None:
    """Positions beyond `size` belong to the lost history, and mean nothing here."""
    for step in (_repeat, _delete_what_is_left) if event["type"] == MemoryDeleted.type else (_repeat,):
        call = batch.call(Caller(), ROOT)
        step(call, decision := call.decision(), event, size)
        batch.append(decision, call.now)


def _repeat(call: Call, decision: Decision, event: Event, size: int) -> None:
    if event["type"] == ScopeForgotten.type:
        forget_scope(call, decision, event["scope"])
    elif event["type"] == AccountForgotten.type:
        forget_account(call, decision, event["facts"]["account"])
    elif event["type"] == StagingDiscarded.type:
        _discard(call, decision, event, size)
    else:
        _delete(call, decision, event, size)


def _standing(call: Call, streams: list[int], size: int) -> dict[int, Event]:
    """The first event of each stream that the restored ledger has, and has not erased."""
    firsts = reading.events_at(call.sql, [stream for stream in streams if stream <= size])
    return {
        stream: first
        for stream, first in firsts.items()
        if first["content"] is not None or not erasures.erased_at(call.sql, first["scope"], stream)
    }


def _discard(call: Call, decision: Decision, event: Event, size: int) -> None:
    if dropped := _standing(call, event["facts"]["streams"], size):
        used = {copy["idempotency"]["key"] for copy in dropped.values() if "idempotency" in copy}
        keys = [key for key in event["facts"]["keys"] if key in used]
        decision.add(StagingDiscarded, {"streams": list(dropped), "keys": keys}, None, event["scope"])


def _delete(call: Call, decision: Decision, event: Event, size: int) -> None:
    standing = _standing(call, event["facts"]["streams"], size)
    ids = [row.id for row in memories.by_streams(call.sql, list(standing)).values()]
    ids += [copy["content"]["memory"]["id"] for copy in standing.values() if copy["type"] == MemoryStaged.type]
    # A deletion is of one id, whether the backup has it as a memory or only as a staged copy.
    if ids:
        deletion = Deletion(call, decision)
        deletion.memory(event["scope"], ids[0], call.memory(ids[0], event["scope"]))
        deletion.log()


def _delete_what_is_left(call: Call, decision: Decision, event: Event, size: int) -> None:
    streams = list(_standing(call, event["facts"]["streams"], size))
    positions = sorted(reading.content_at(call.sql, [each for each in event["facts"]["positions"] if each <= size]))
    if streams or positions:
        decision.add(MemoryDeleted, {"streams": streams, "positions": positions}, None, event["scope"])
