"""The first pass over a log: every position is there, and every envelope is the one that was hashed."""

from ledger.log import reading
from ledger.log.envelopes import hashed_bytes
from ledger.log.sql import Sql
from ledger.log.tree import SEAL_SIZE, Frontier, leaf_hash
from ledger.log.tree_head import TreeHead
from ledger.maintenance.verify.events import readable
from ledger.maintenance.verify.fault import Fault

_BATCH_EVENTS = 2_000


def check_seals(sql: Sql) -> Frontier:
    """Recomputes the whole tree. Afterwards the stored nodes can be trusted."""
    frontier = Frontier()
    if (first := sql.value("SELECT min(position) FROM envelopes")) is not None and first < 1:
        raise Fault("an event stands before the start of the log", position=first)
    head = reading.head(sql)
    while (after := frontier.size) < head:
        through = min(after + _BATCH_EVENTS, head)
        span = "position > ? AND position <= ? ORDER BY position"
        seals: dict[int, bytes] = dict(sql.rows(f"SELECT position, seal FROM envelopes WHERE {span}", [after, through]))
        events = {event["position"]: event for event in readable(sql, reading.envelopes_between, after, through)}
        leaves = []
        for position in range(after + 1, through + 1):
            if position not in events:
                raise Fault("the event is missing", position=position)
            leaves.append(leaf_hash(hashed_bytes(events[position])))
            if leaves[-1][:SEAL_SIZE] != seals[position]:
                raise Fault("the envelope does not match its hash, so it was edited or moved", position=position)
        stored = sql.rows(f"SELECT position, hashes FROM tree_nodes WHERE {span}", [after, through])
        if odd := set(stored) ^ set(frontier.extend(leaves)):
            raise Fault("the tree does not match: this event or an earlier one was replaced", position=min(odd)[0])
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
