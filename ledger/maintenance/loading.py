"""Filling a ledger's empty tables with events that are already sealed: a backup's, or an older format's."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import orjson

from ledger.engine.pacing import collector_paused
from ledger.log.recorder import Recorder
from ledger.log.scratch import is_mishap
from ledger.log.sql import Sql
from ledger.log.tree import leaf_hash
from ledger.log.tree_head import encode_hash
from ledger.maintenance.progress import Progress
from ledger.maintenance.verify.events import replay
from ledger.maintenance.verify.fault import Fault, suspecting
from projections.registry import BUILT_IN
from projections.runner import Runner

_BATCH_EVENTS = 2_000
_BATCH_BYTES = 16 * 2**20


class Sealed(NamedTuple):
    leaf: bytes
    envelope: bytes
    salt: bytes | None
    body: bytes | None


def load(sql: Sql, events: Iterable[Sealed], size: int, root: str, progress: Progress) -> None:
    """Stores the events, then reads them back, checks them and folds them. Raises a Fault at the first bad one."""
    _store(sql, events, size, lambda done, size: progress(done // 2, size))
    fold = partial(Runner(BUILT_IN).fold, sql)
    if encode_hash(replay(sql, size, fold, lambda done, size: progress((size + done) // 2, size))) != root:
        raise Fault("the events do not give the root that it states, so one of them was replaced")


def _store(sql: Sql, events: Iterable[Sealed], size: int, progress: Progress) -> None:
    recorder, weight = Recorder(), 0
    recorder.resume(sql, None)
    for position, (leaf, envelope, salt, body) in enumerate(events, 1):
        try:
            if leaf_hash(envelope) != leaf:
                raise Fault("the envelope does not match its hash", position=position)
            event = orjson.loads(envelope)
            if event["position"] != position:
                raise Fault(f"event {position} should stand here, so it is missing or moved", position=position)
            event["content"] = body and orjson.loads(body)
            recorder.append_sealed(event, salt, body)
        except Exception as error:
            if isinstance(error, Fault) or is_mishap(error):
                raise
            raise Fault("it is not an event", position=position) from None
        weight += len(envelope) + len(body or b"")
        if len(recorder.unflushed) == _BATCH_EVENTS or weight > _BATCH_BYTES or position == size:
            with suspecting(recorder.frontier.size + 1, position), collector_paused():
                recorder.flush()
            weight = 0
            progress(position, size)
