"""The first pass over a log: every position is there, and every envelope is the one that was hashed."""

from ledger.log.sql import Sql
from ledger.log.tree import HASH_SIZE, Frontier
from ledger.log.tree_head import TreeHead
from ledger.maintenance.verify.fault import Fault

_BATCH_EVENTS = 2_000


def check_seals(sql: Sql) -> Frontier:
    """Recomputes the whole tree. Afterwards the stored nodes can be trusted."""
    frontier = Frontier()
    if (first := sql.value("SELECT min(position) FROM events")) is not None and first < 1:
        raise Fault("an event stands before the start of the log", position=first)
    query = "SELECT position, hashes, envelope FROM events WHERE position > ? ORDER BY position LIMIT ?"
    while rows := sql.rows(query, [frontier.size, _BATCH_EVENTS]):
        for position, stored, envelope in rows:
            if position != frontier.size + 1:
                raise Fault(f"the event is missing; the next is at {position}", position=frontier.size + 1)
            if type(envelope) is not bytes or (hashes := frontier.append(envelope))[:HASH_SIZE] != stored[:HASH_SIZE]:
                raise Fault("the envelope does not match its hash, so it was edited", position=position)
            if not envelope.startswith(b'{"position":%d,' % position):
                raise Fault("the envelope is another position's, so events were moved or dropped", position=position)
            if hashes != stored:
                raise Fault("the tree does not match: this event or an earlier one was replaced", position=position)
    stray = "SELECT min(position) FROM content WHERE position < 1 OR position > ?"
    if (position := sql.value(stray, [frontier.size])) is not None:
        raise Fault("there is content, but no event", position=position)
    return frontier


def check_extends(sql: Sql, size: int, checkpoint: TreeHead) -> None:
    if checkpoint.size > size:
        raise Fault(f"the log was cut: the checkpoint covers {checkpoint.size} events", position=size + 1)
    if Frontier.stored(sql, checkpoint.size).root() != checkpoint.root:
        raise Fault(
            f"the first {checkpoint.size} events are not those of the checkpoint: "
            "the log was rewritten, or the checkpoint is another ledger's"
        )
