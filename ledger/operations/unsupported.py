"""Admitted claims whose evidence has gone since their last verdict, and which wait for a steward again."""

from ledger.domain.events.claims import ClaimAdmitted
from ledger.domain.memory import MemoryRow
from ledger.domain.scopes import subtree
from ledger.domain.status import VISIBLE
from ledger.engine.call import Call
from ledger.log import reading
from projections import erasures, memories
from projections.memories import IS_VISIBLE, VISIBLE_AT, memories_at


def unsupported_claims(call: Call) -> list[tuple[int, MemoryRow]]:
    """List the unsupported claims here and below, each with the position from which it has waited, longest first."""
    sql, table = call.sql, memories_at(call.as_of)
    admitted = "status = 'admitted' AND scope >= ? AND scope < ?"
    lapsed = sql.rows(
        f"""SELECT c.stream, c.memory FROM ledger_cited c
            WHERE (SELECT 1 FROM {table} m WHERE m.stream = c.stream AND {admitted}) = 1
            AND (SELECT 1 FROM {table} m WHERE m.stream = c.memory AND {VISIBLE_AT}) IS NULL""",
        [*subtree(call.scope), call.now],
    )
    if not lapsed:
        return []
    rows = memories.by_streams(sql, {stream for pair in lapsed for stream in pair}, call.as_of)
    events = reading.envelopes_at(sql, reading.positions_of_streams(sql, list({claim for claim, _ in lapsed})))
    verdicts = {
        each["stream"]: at for at, each in events.items() if each["type"] == ClaimAdmitted.type and at <= call.position
    }
    waiting: dict[int, int] = {}
    for claim, memory in lapsed:
        if verdicts[claim] < (gone := _gone_at(call, memory, rows.get(memory))) <= call.position + 1:
            waiting[claim] = min(gone, call.position, waiting.get(claim, gone))
    return sorted((since, rows[claim]) for claim, since in waiting.items())


def _gone_at(call: Call, stream: int, row: MemoryRow | None) -> int:
    """The position at which a memory was erased or last became hidden. For expiry, the first one after it."""
    sql = call.sql
    if row is None:
        return erasures.erased_at(sql, reading.envelopes_at(sql, [stream])[stream]["scope"], stream) or 0
    if row.status in VISIBLE:
        return max(reading.positions_at(sql, [row.expires or 0], 0, call.position)[0] + 1, row.written)
    # An erased revision leaves a gap between the states, and may have been visible.
    query = f"SELECT until, since FROM past_memories WHERE stream = ? AND NOT ({IS_VISIBLE})"
    hidden_states: dict[int, int] = dict(sql.rows(query, [stream]))
    since = row.since
    while since in hidden_states:
        since = hidden_states[since]
    return since
