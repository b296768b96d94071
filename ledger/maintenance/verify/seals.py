"""Whether every position is there, and every envelope is the one that was hashed."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from orjson import dumps

from ledger.domain.events import Event
from ledger.log import reading
from ledger.log.scratch import is_mishap
from ledger.log.sql import Sql
from ledger.log.tree import SEAL_SIZE, Frontier, leaf_hash
from ledger.log.tree_head import TreeHead
from ledger.maintenance.verify.fault import Fault

_BATCH_EVENTS = 2_000
_SPAN = "position > ? AND position <= ? ORDER BY position"

T = TypeVar("T")


def readable(sql: Sql, read: Callable[[Sql, int, int], list[T]], after: int, through: int) -> list[T]:
    """Reads a range of the log, and closes in on a row that cannot be read."""
    try:
        return read(sql, after, through)
    except Exception as error:
        if is_mishap(error):
            raise
        if through == after + 1:
            raise Fault("its row cannot be read", position=through) from None
    middle = (after + through) // 2
    return readable(sql, read, after, middle) + readable(sql, read, middle, through)


def sealed_envelopes(sql: Sql, frontier: Frontier, through: int) -> list[Event]:
    """Reads the envelopes that follow the frontier, checks them against the stored hashes, and extends the frontier."""
    after = frontier.size
    events = readable(sql, reading.envelopes_between, after, through)
    seals: dict[int, bytes] = dict(sql.rows(f"SELECT position, seal FROM envelopes WHERE {_SPAN}", [after, through]))
    leaves = []
    for position, event in enumerate(events, after + 1):
        if event["position"] != position:
            break
        # As `hashed_bytes`, without the copy.
        del cast("dict[str, Any]", event)["content"]
        leaves.append(leaf := leaf_hash(dumps(event)))
        event["content"] = None
        if leaf[:SEAL_SIZE] != seals[position]:
            raise Fault("the envelope does not match its hash, so it was edited or moved", position=position)
    if after + len(leaves) < through:
        raise Fault("the event is missing", position=after + len(leaves) + 1)
    stored = sql.rows(f"SELECT position, hashes FROM tree_nodes WHERE {_SPAN}", [after, through])
    if odd := set(stored) ^ set(frontier.extend(leaves)):
        raise Fault("the tree does not match: this event or an earlier one was replaced", position=min(odd)[0])
    return events


def check_ends(sql: Sql, size: int) -> None:
    if (first := sql.value("SELECT min(position) FROM envelopes")) is not None and first < 1:
        raise Fault("an event stands before the start of the log", position=first)
    for outside in ("position < 1", f"position > {size:d}"):
        if (position := sql.value(f"SELECT min(position) FROM content WHERE {outside}")) is not None:
            raise Fault("there is content, but no event", position=position)


def check_seals(sql: Sql) -> Frontier:
    """Recomputes the whole tree. Afterwards the stored nodes can be trusted."""
    frontier, head = Frontier(), reading.head(sql)
    while frontier.size < head:
        sealed_envelopes(sql, frontier, min(frontier.size + _BATCH_EVENTS, head))
    check_ends(sql, head)
    return frontier


def check_extends(sql: Sql, size: int, checkpoint: TreeHead) -> None:
    if checkpoint.size > size:
        raise Fault(f"the log was cut: the checkpoint covers {checkpoint.size} events", position=size + 1)
    if Frontier.stored(sql, checkpoint.size).root() != checkpoint.root:
        raise Fault(
            f"the first {checkpoint.size} events are not those of the checkpoint: "
            "the log was rewritten, or the checkpoint is another ledger's"
        )
