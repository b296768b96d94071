"""Checking the sources that a write names."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ledger.domain.errors import Conflict, Invalid, NotFound
from ledger.domain.events import Event
from ledger.domain.memory import MemoryRow
from ledger.domain.scopes import lineage as ancestry
from ledger.domain.shapes import Source
from ledger.engine.call import Call
from projections import lineage, memories


def check_sources(path: str, id: str | None, sources: Sequence[Source] | None, field: str = "derived_from") -> None:
    """Checks what needs no ledger: each source is another memory, named once, above, in or below the scope."""
    seen = set()
    for index, source in enumerate(sources or ()):
        scope = source["scope"] or path
        if scope != path and scope not in ancestry(path) and path not in ancestry(scope):
            raise Invalid(f"should be {path!r}, an ancestor of it or a scope below it", f"{field}[{index}].scope")
        if (scope, source["id"]) == (path, id):
            raise Invalid("a memory cannot be its own source", f"{field}[{index}]")
        if (scope, source["id"]) in seen:
            raise Invalid("names the same source twice", f"{field}[{index}]")
        seen.add((scope, source["id"]))


def named_by(call: Call, sources: Sequence[Source] | None) -> list[tuple[str, str]]:
    """The (scope, id) of each source."""
    return [(call.services.pseudonyms.scope(each["scope"] or call.path), each["id"]) for each in sources or ()]


def resolve_sources(
    call: Call, target: MemoryRow | None, sources: Sequence[Source], field: str = "derived_from"
) -> list[list[int]]:
    """Check the sources of the memory `target`, or of a new one, and return them as the fact `sources`."""
    named = named_by(call, sources)
    ids = defaultdict(list)
    for scope, id in named:
        ids[scope].append(id)
    call.wait_for_purges([scope for scope in ids if len(scope) > len(call.scope)])
    found = {scope: call.ahead.memories(call.sql, scope, wanted) for scope, wanted in ids.items()}
    below = _descendants(call, target)
    resolved = []
    for index, ((scope, id), source) in enumerate(zip(named, sources, strict=True)):
        row, path = found[scope].get(id), f"{field}[{index}]"
        if row is None or not call.may_see(row):
            raise NotFound(f"{source['scope'] or call.path!r} has no memory {id!r}", path)
        if not row.visible_at(call.now):
            raise Conflict(f"{id!r} is {row.status_at(call.now)}, so nothing can be derived from it", path)
        if row.stream in below:
            raise Conflict(f"{id!r} descends from the memory being written", path)
        revision = source["revision"] or row.revision
        if revision != row.revision and _text_of(call, row, revision) != row.text:
            raise Conflict(f"the text of {id!r} is not that of revision {revision}; it is at {row.revision}", path)
        resolved.append([row.stream, revision, row.text])
    return resolved


def _text_of(call: Call, row: MemoryRow, revision: int) -> int | None:
    query = "SELECT coalesce(text_of, written) FROM past_memories WHERE stream = ? AND revision = ? LIMIT 1"
    text: int | None = call.sql.value(query, [row.stream, revision])
    return text


def sources_kept(call: Call, events: Iterable[Event]) -> dict[int, list[list[int]]]:
    """By position, the `sources` of the revisions or staged copies that have any, less those that each has lost."""
    named = {event["position"]: event["facts"]["sources"] for event in events if "sources" in event["facts"]}
    texts = {edge[:2]: edge.text for edges in lineage.sources_at(call.sql, named).values() for edge in edges}
    return {
        at: [[source, revision, texts[at, source]] for source, revision, _ in sources if (at, source) in texts]
        for at, sources in named.items()
    }


def standing_sources(call: Call, target: MemoryRow, sources: list[list[int]]) -> list[list[int]]:
    """Return the sources that would stand if the memory's next revision named them."""
    rows, below = memories.by_streams(call.sql, [source for source, *_ in sources]), _descendants(call, target)
    return [
        each for each in sources if (row := rows.get(each[0])) and row.stands_for(each[2]) and row.stream not in below
    ]


def _descendants(call: Call, target: MemoryRow | None) -> set[int]:
    return set[int]().union(*lineage.descendants(call.sql, [target.stream] if target else []))
