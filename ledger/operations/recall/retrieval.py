"""Finding memories: a ranked list, or text for a prompt."""

from collections.abc import Sequence
from typing import Annotated, Any

import orjson
from pydantic import Field

from ledger.domain.fields import AnyText, Count, Flag, JsonObject, Layer, Name
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import HistoricalRead, Result, Write
from ledger.operations.receipts import IssueReceipt
from ledger.operations.views import MemoryView, view_fields
from projections import memories

Limit = Annotated[int, Field(strict=True, ge=1, le=1_000)]

_MOST_KEPT_OFFERED = 200
# JSON leaves these as they are, but some readers break a line at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


class ScoredMemory(MemoryView):
    score: float = Field(description="Higher is better. Scores compare only within one result.")


class Recalled(Result):
    items: list[ScoredMemory]
    dropped: int = Field(description="How many of the best did not fit max_chars.")
    model: str | None = Field(default=None, description="The embedding model that took part; null for words alone.")
    receipted: bool = Field(default=False, description="Whether a receipt was written. It is at `position`.")


class PromptContext(Recalled):
    text: str = Field(description="The items, one JSON object a line.")


class _Retrieval(HistoricalRead):
    reads_subtree = False

    receipt: Flag | None = Field(
        default=None, description="Log what was returned. By default, only when it holds a claim or a procedure."
    )

    def follow_up(self, call: Call, result: Recalled) -> Write | None:
        wanted = self.receipt
        if wanted is None:
            wanted = any(item.bucket == "system" or item.layer == "procedural" for item in result.items)
        possible = call.as_of is None and not call.services.database.is_replica
        if not (wanted and possible and call.holds("reader", write=True)):
            return None
        result.receipted = True
        items = [[item.stream, item.revision] for item in result.items]
        return IssueReceipt.parse({"scope": self.scope, "operation": self.op, "seen_at": call.head, "items": items})


class Recall(_Retrieval):
    """Find the memories that best match a query, among those that the scope can see."""

    example = {"scope": "acme/alice", "query": "which seat does she prefer?"}

    query: AnyText = Field(description="Plain text in any language. It has no syntax.")
    limit: Limit = Field(default=10, description="The most memories to return.")
    layer: Layer | None = Field(default=None, description="Only this layer.")
    about: Name | None = Field(default=None, description="Only entries recorded under this about.")
    where: JsonObject | None = Field(default=None, description="Only memories whose metadata has all these values.")
    max_chars: Count | None = Field(default=None, description="The most characters of text in all. None is cut.")

    def read(self, call: Call) -> Recalled:
        from ledger.operations.recall.search import Search

        search = Search(call, self.query)
        best = _scored(call, search.best(search.among(self.where, layer=self.layer, about=self.about), self.limit))
        items = best
        if self.max_chars is not None:
            items = [best[index] for index in _fitting([len(item.text) for item in best], self.max_chars)]
        return Recalled(position=call.position, items=items, dropped=len(best) - len(items), model=search.model)


class Context(_Retrieval):
    """Build text for a prompt: what the person asked to keep, then what is relevant."""

    example = {"scope": "acme/alice", "query": "book a flight"}

    query: AnyText | None = Field(default=None, description="What it is for. Without one, the latest memories follow.")
    about: Name | None = Field(default=None, description="After the user bucket, only entries under this about.")
    max_chars: Count = Field(default=4_000, description="The most characters in the text, labels included.")
    limit: Limit = Field(default=20, description="The most memories to offer after the user bucket.")

    def read(self, call: Call) -> PromptContext:
        from ledger.operations.recall.search import Search

        search = Search(call, self.query)
        kept = search.among(bucket="user")
        # The relevant ones lead, so that they are the last to be dropped.
        first = dict(search.best(kept, _MOST_KEPT_OFFERED))
        for stream, score in search.latest(kept, _MOST_KEPT_OFFERED):
            first.setdefault(stream, score)
        choose = search.best if self.query and not self.query.isspace() else search.latest
        then = choose(search.among(about=self.about) & ~kept, self.limit)
        offered = _scored(call, [*first.items(), *then])
        lines = [_line(item) for item in offered]
        # Each line but the last is followed by a line break.
        fitting = _fitting([len(line) + 1 for line in lines], self.max_chars + 1)
        return PromptContext(
            position=call.position,
            text="\n".join(lines[index] for index in fitting),
            items=[offered[index] for index in fitting],
            dropped=int(kept.sum()) + len(then) - len(fitting),
            model=search.model,
        )


def _scored(call: Call, hits: Sequence[tuple[int, float]]) -> list[ScoredMemory]:
    rows = memories.by_streams(call.sql, [stream for stream, _ in hits], call.as_of)
    # The index agrees with the rows unless it is damaged, and even then nothing hidden or foreign may get out.
    shown = [
        (row, score)
        for stream, score in hits
        if (row := rows.get(stream)) and row.visible and call.scope.startswith(row.scope)
    ]
    fields = view_fields(call, [row for row, _ in shown])
    return [ScoredMemory(**view, score=score) for view, (_, score) in zip(fields, shown, strict=True)]


def _fitting(sizes: Sequence[int], room: int) -> list[int]:
    """Which to take, in order. One that is too large does not keep out the smaller ones after it."""
    taken = []
    for index, size in enumerate(sizes):
        if size <= room:
            taken.append(index)
            room -= size
    return taken


def _line(item: MemoryView) -> str:
    """Quotes and line breaks in a text are escaped, so it can neither end its own line nor spell a label."""
    labelled: dict[str, Any] = {"scope": item.scope, "id": item.id, "status": item.status}
    if times := [place["occurred_at"] for place in item.coordinates if place["occurred_at"]]:
        labelled["occurred_at"] = times[0]
    return orjson.dumps(labelled | {"text": item.text}).decode().translate(_LINE_BREAKS)


class RecallMethods:
    recall = method(Recall)
    context = method(Context)
