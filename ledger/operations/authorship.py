"""Who may delete a memory. Only a steward can do what cannot be undone to another account's work."""

from ledger.domain.memory import MemoryRow
from ledger.domain.roles import Role
from ledger.engine.call import Call
from projections import staging


def may_delete(call: Call, scope: str, id: str, row: MemoryRow | None, account: str | None = None) -> bool:
    """Whether the caller, or else an `account` by its grants alone, could delete an id whose memory is `row`."""

    def holds(role: Role) -> bool:
        return call.granted(account, role, scope, write=True) if account else call.holds(role, scope, write=True)

    if holds("steward"):
        return True
    may_write = holds("writer") and not call.policy(scope).guarded
    return may_write and _wrote_alone(call, account or call.actor, scope, id, row)


def _wrote_alone(call: Call, account: str, scope: str, id: str, row: MemoryRow | None) -> bool:
    """Whether the id is no claim or correction, and its every revision and staged copy is this account's."""
    if row and (row.sort != "memory" or row.author != account):
        return False
    others = "SELECT 1 FROM past_memories WHERE stream = ? AND author <> ? LIMIT 1"
    if row and call.sql.row(others, [row.stream, account]):
        return False
    return set(staging.copies(call.sql, scope, id).values()) <= {account}
