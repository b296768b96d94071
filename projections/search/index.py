"""The search projection: each scope's cards, in runs.

A write adds one small, loose run. Now and then a scope's loose runs are joined, and sealed once they are full. A
scope's runs cover disjoint ranges of streams, and its sealed runs come before its loose ones.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from zlib import crc32

from ledger.domain.events import EVENT_TYPES, Event
from ledger.domain.events.claims import ClaimProposed, ClaimSuperseded, Review
from ledger.domain.events.erasures import AccountForgotten, MemoryDeleted, ScopeForgotten
from ledger.domain.events.graph import EvidenceRecorded
from ledger.domain.events.memories import MemoryWritten, ProcedureApproved, ProcedureRejected
from ledger.domain.scopes import subtree
from ledger.log.sql import Row
from projections.base import Projection, Rows, Table
from projections.search.cards import HEAD, Run, card_of, reviewed_at

_FULL_RUN_BYTES = 16_000
_CARDS_BETWEEN_JOINS = 24
_CARRY_TEXT = {MemoryWritten.type, ClaimProposed.type, EvidenceRecorded.type}
_REVIEWS = {
    name
    for name, kind in EVENT_TYPES.items()
    if issubclass(kind, Review | ClaimSuperseded | ProcedureApproved | ProcedureRejected)
}

# What a batch does to a stream's card: replaces it, removes it (None), or marks it as reviewed at a position.
Change = Run | int | None


class Search(Projection):
    name = "search"
    version = 2
    tables = (
        # A reader compares the sum of a scope's checksums with that of the runs it has in memory.
        Table(
            "search_runs",
            "scope TEXT, sealed INTEGER, first INTEGER, checksum INTEGER, heads BLOB, terms BLOB",
            ("(scope, sealed, first, checksum)",),
        ),
        # Forgetting an account names its claims by stream alone.
        Table("search_claims", "stream INTEGER PRIMARY KEY, scope TEXT", ("(scope)",)),
    )

    def fold(self, events: Sequence[Event], rows: Rows) -> None:
        changes: defaultdict[str, dict[int, Change]] = defaultdict(dict)
        for event in events:
            kind, scope, stream = event["type"], event["scope"], event["stream"]
            if kind in _CARRY_TEXT:
                changes[scope][stream] = card_of(event) if event["content"] else None
                if kind == ClaimProposed.type and event["content"]:
                    rows.add("search_claims", (stream, scope))
            elif kind in _REVIEWS:
                known = changes[scope].get(stream)
                position = event["position"]
                changes[scope][stream] = reviewed_at(known, position) if isinstance(known, Run) else position
            elif kind in (MemoryDeleted.type, AccountForgotten.type):
                _erase_streams(event, changes, rows)
            elif kind == ScopeForgotten.type:
                changes = defaultdict(dict, {key: each for key, each in changes.items() if not key.startswith(scope)})
                for table in self.tables:
                    rows.execute(f"DELETE FROM {{{table.name}}} WHERE scope >= ? AND scope < ?", subtree(scope))
        if changes:
            _apply(changes, events[0]["position"], rows)

    def canonical_rows(self, table: Table, rows: Rows) -> Iterator[Row] | None:
        return _every_card(rows) if table.name == "search_runs" else None


def _erase_streams(event: Event, changes: defaultdict[str, dict[int, Change]], rows: Rows) -> None:
    streams = event["facts"]["streams"]
    if event["type"] == MemoryDeleted.type:
        changed = changes[event["scope"]]
        changed.update(dict.fromkeys(streams))
        if positions := set(event["facts"]["positions"]):
            changed.update(dict.fromkeys(_made_from(positions, event["scope"], changed, rows)))
    else:
        for stream, scope in rows.select("SELECT stream, scope FROM {search_claims} WHERE stream IN [?]", [streams]):
            changes[scope][stream] = None
    rows.execute("DELETE FROM {search_claims} WHERE stream IN [?]", [streams])


def _made_from(positions: set[int], scope: str, changed: dict[int, Change], rows: Rows) -> list[int]:
    """The streams whose cards come from these positions. An erased version is current only in a restored ledger."""
    stored = rows.select("SELECT heads FROM {search_runs} WHERE scope = ?", [scope])
    current = {head[0]: head[1] for (heads,) in stored for head in HEAD.iter_unpack(heads) if head[1] in positions}
    current |= {stream: card.position for stream, card in changed.items() if isinstance(card, Run)}
    return [stream for stream, position in current.items() if position in positions]


def _apply(changes: dict[str, dict[int, Change]], start: int, rows: Rows) -> None:
    """Streams from `start` on began in this batch, so their cards go after all that are stored."""
    fresh: dict[str, list[Run]] = {}
    for scope, changed in changes.items():
        streams = sorted(changed)
        if streams and streams[0] < start:
            _edit(scope, [(stream, changed[stream]) for stream in streams if stream < start], rows)
        if cards := [card for stream in streams if stream >= start and type(card := changed[stream]) is Run]:
            fresh[scope] = list(_joined(cards))
    # A checksum serves as a die, which spares every write a count of its scope's loose runs.
    due = {
        scope: list[Run]()
        for scope, runs in fresh.items()
        if _is_full(runs[0]) or crc32(runs[0].heads) % _CARDS_BETWEEN_JOINS < len(runs[0].heads) // HEAD.size
    }
    if due:
        loose = "FROM {search_runs} WHERE scope IN [?] AND sealed = 0"
        for scope, heads, terms in rows.select(f"SELECT scope, heads, terms {loose} ORDER BY scope, first", [[*due]]):
            due[scope].append(Run(heads, terms))
        rows.execute(f"DELETE {loose}", [[*due]])
    for scope, runs in fresh.items():
        for run in _joined(due[scope] + runs) if scope in due else runs:
            _store(scope, _is_full(run), run, rows)


def _edit(scope: str, changes: list[tuple[int, Change]], rows: Rows) -> None:
    """Rewrites each run that the changes fall in, from the last. They are in order of stream."""
    while changes:
        sealed, first, run = _run_for(scope, changes[-1][0], rows)
        cards = dict(run.cards())
        # A stream before every run, as when replay skipped its erased first version, joins the first run.
        lowest = first if first <= changes[-1][0] else 0
        while changes and changes[-1][0] >= lowest:
            stream, change = changes.pop()
            if change is None:
                cards.pop(stream, None)
            elif isinstance(change, Run):
                cards[stream] = change
            elif stream in cards:
                cards[stream] = reviewed_at(cards[stream], change)
        rows.execute("DELETE FROM {search_runs} WHERE scope = ? AND sealed = ? AND first = ?", [scope, sealed, first])
        for piece in _joined((cards[stream] for stream in sorted(cards)), slack=2):
            _store(scope, sealed, piece, rows)


def _run_for(scope: str, stream: int, rows: Rows) -> tuple[int, int, Run]:
    """The last run that begins at or before a stream; failing that, the scope's first."""
    select = "SELECT sealed, first, heads, terms FROM {search_runs} WHERE scope = ? AND sealed = ? AND first "
    before, after = "<= ? ORDER BY first DESC LIMIT 1", "> ? ORDER BY first LIMIT 1"
    for wanted, side in ((0, before), (1, before), (1, after), (0, after)):
        for sealed, first, heads, terms in rows.select(select + side, [scope, wanted, stream]):
            return sealed, first, Run(heads, terms)
    return 0, 0, Run(b"", b"")


def _joined(runs: Iterable[Run], slack: int = 1) -> Iterator[Run]:
    """Every run that it yields is full, but perhaps the last. `slack` lets a run grow to that many times full."""
    group, size = [], 0
    for run in runs:
        group.append(run)
        size += len(run[0]) + len(run[1])
        if size >= slack * _FULL_RUN_BYTES:
            yield Run.of(group)
            group, size = [], 0
    if group:
        yield Run.of(group) if len(group) > 1 else group[0]


def _is_full(run: Run) -> bool:
    return len(run.heads) + len(run.terms) >= _FULL_RUN_BYTES


def _store(scope: str, sealed: int, run: Run, rows: Rows) -> None:
    rows.add("search_runs", (scope, int(sealed), run.first, crc32(run.heads), *run))


def _every_card(rows: Rows) -> Iterator[Row]:
    """Each card with its scope. A run that is filed wrongly gives a row that no replay does."""
    page = (
        "SELECT scope, sealed, first, checksum, heads, terms FROM {search_runs} "
        "WHERE (scope, sealed, first) > (?, ?, ?) ORDER BY scope, sealed, first LIMIT 200"
    )
    after: Row = ("", 0, 0)
    while found := rows.select(page, after):
        for scope, sealed, first, checksum, heads, terms in found:
            run = Run(heads, terms)
            sound = sealed in (0, 1) and first == run.first and checksum == crc32(heads)
            if sound and len(heads) % HEAD.size == 0:
                yield from ((scope, *card) for _, card in run.cards())
            else:
                yield scope, heads, b"misfiled"
        after = found[-1][:3]
