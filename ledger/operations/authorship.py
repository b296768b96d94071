"""Who may delete a memory. Only a steward can do what cannot be undone to another account's work."""

from ledger.domain.memory import MemoryRow
from ledger.engine.call import Call
from projections import staging


def may_delete(call: Call, scope: str, id: str, row: MemoryRow | None) -> bool:
    """Whether the caller could delete an id, whose memory, if it has one, is `row`."""
    if call.holds("steward", scope, write=True):
        return True
    may_write = call.holds("writer", scope, write=True) and not call.policy(scope).guarded
    return may_write and wrote_alone(call, call.actor, scope, id, row)


def wrote_alone(call: Call, account: str, scope: str, id: str, row: MemoryRow | None) -> bool:
    """Whether it is an ordinary memory or procedure, and every revision and staged copy of it is this account's."""
    if row and (row.sort != "memory" or row.author != account):
        return False
    others = "SELECT 1 FROM past_memories WHERE stream = ? AND author <> ? LIMIT 1"
    if row and call.sql.row(others, [row.stream, account]):
        return False
    return set(staging.copies(call.sql, scope, id).values()) <= {account}
