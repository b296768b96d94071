"""Finding memories: a ranked list, or text for a prompt."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, cast

import orjson
from pydantic import Field

from ledger.domain.fields import AnyText, Count, Flag, Layer, Name, Time
from ledger.domain.filters import WHERE_HELP, Where
from ledger.domain.scopes import subtree
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import RUN_HELP, HistoricalRead, Result, Write
from ledger.operations.receipts import RECEIPT_HELP, ReceiptedRead, receipt_for
from ledger.operations.views import MemoryView, view_fields
from projections import memories

if TYPE_CHECKING:
    from ledger.operations.recall.search import Hit, Search

Limit = Annotated[int, Field(strict=True, ge=1, le=1_000)]

_MOST_KEPT_OFFERED = 200
_BEST_MATCHES = 5
# JSON leaves these as they are, but some readers break a line at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


class ScoredMemory(MemoryView):
    score: float = Field(description="Higher is better. Scores compare only within one result.")
    repeats: int = Field(default=0, description="How many more memories of its scope have the same text and time.")


class Recalled(Result):
    items: list[ScoredMemory]
    dropped: int = Field(description="How many of the best did not fit max_chars.")
    scope_is_empty: bool = Field(
        default=False, description="True if neither the scope nor any below it holds a memory, as when it is misspelt."
    )
    model: str | None = Field(default=None, description="The embedding model that took part; null for words alone.")
    receipted: bool = Field(default=False, description="Whether a receipt was written. It is at `position`.")


class PromptContext(Recalled):
    text: str = Field(description="The items, one JSON object a line.")


class _Retrieval(HistoricalRead):
    layer: Layer | None = Field(default=None, description="Only this layer.")
    about: Name | None = Field(default=None, description="Only entries recorded under this about.")
    subtree: Flag = Field(default=False, description="Also search the scopes below this one.")
    after: Time | None = Field(default=None, description="Only what occurred, or else was written, after this time.")
    before: Time | None = Field(default=None, description="Only what occurred, or else was written, before this time.")
    where: Where | None = Field(default=None, description=WHERE_HELP)
    now: Time | None = Field(
        default=None,
        description="The asker's time, with its offset, for words such as 'yesterday'. By default, UTC now.",
    )
    run: Name | None = Field(default=None, description=RUN_HELP)
    receipt: Flag | None = Field(default=None, description=RECEIPT_HELP)

    @property
    def reads_subtree(self) -> bool:  # type: ignore[override]
        return self.subtree

    def authorise(self, call: Call) -> None:
        super().authorise(call)
        call.label_run(self.run)

    def search(self, call: Call, query: str | None) -> "Search":
        from ledger.operations.recall.search import Search

        return Search(call, query, subtree=self.subtree, now=self.now)

    def filters(self) -> dict[str, Any]:
        """The filters but for `about`."""
        return {"where": self.where, "layer": self.layer, "after": self.after, "before": self.before}

    def scored(self, call: Call, hits: Sequence["Hit"]) -> list[ScoredMemory]:
        rows = memories.by_streams(call.sql, [hit.stream for hit in hits], call.as_of)
        # The index agrees with the rows unless it is damaged, and even then nothing hidden or foreign may get out.
        shown = [
            (row, hit)
            for hit in hits
            if (row := rows.get(hit.stream))
            and row.visible_at(call.now)
            and (call.scope.startswith(row.scope) or (self.subtree and row.scope.startswith(call.scope)))
        ]
        fields = view_fields(call, [row for row, _ in shown])
        return [
            ScoredMemory(**view, score=hit.score, repeats=hit.repeats)
            for view, (_, hit) in zip(fields, shown, strict=True)
        ]

    def follow_up(self, call: Call, result: Recalled) -> Write | None:
        receipt = receipt_for(call, cast(ReceiptedRead, self.op), result.items, self.receipt, self.run)
        result.receipted = receipt is not None
        return receipt


class Recall(_Retrieval):
    """Find the memories that best match a query, among those that the scope can see."""

    example = {"scope": "acme/alice", "query": "which seat does she prefer?"}

    query: AnyText = Field(description="Plain text in any language. It has no syntax.")
    limit: Limit = Field(default=10, description="The most memories to return.")
    max_chars: Count | None = Field(default=None, description="The most characters of text in all. None is cut.")

    def read(self, call: Call) -> Recalled:
        search = self.search(call, self.query)
        items = best = self.scored(call, search.best(search.among(about=self.about, **self.filters()), self.limit))
        if self.max_chars is not None:
            items = [
                best[index] for index in _fitting([len(item.text) for item in best], range(len(best)), self.max_chars)
            ]
        return Recalled(
            position=call.position,
            items=items,
            dropped=len(best) - len(items),
            scope_is_empty=_is_empty(call, best),
            model=search.model,
        )


class Context(_Retrieval):
    """Build text for a prompt: what the person asked to keep, then what is relevant."""

    example = {"scope": "acme/alice", "query": "book a flight"}

    query: AnyText | None = Field(default=None, description="What it is for. Without one, the latest memories follow.")
    about: Name | None = Field(default=None, description="After the user bucket, only entries under this about.")
    max_chars: Count = Field(default=4_000, description="The most characters in the text, labels included.")
    limit: Limit = Field(default=20, description="The most memories to offer after the user bucket.")

    def read(self, call: Call) -> PromptContext:
        query = self.query if self.query and not self.query.isspace() else None
        search = self.search(call, query)
        kept = search.among(bucket="user", **self.filters())
        others = search.among(about=self.about, **self.filters()) & ~kept
        scores = search.scores(kept | others)
        first = search.top(scores, kept, _MOST_KEPT_OFFERED)
        then = search.top(scores, search.unlike(kept) & (others & (scores > 0) if query else others), self.limit)
        offered = self.scored(call, first + then)
        lines = list(map(_line, offered))
        # Each line but the last is followed by a line break.
        sizes, room = [len(line) + 1 for line in lines], self.max_chars + 1
        fitting = _fitting(sizes, [*_best_matches(offered, sizes, room), *range(len(lines))], room)
        not_offered = int(kept.sum()) - sum(1 + hit.repeats for hit in first)
        return PromptContext(
            position=call.position,
            text="\n".join(lines[index] for index in fitting),
            items=[offered[index] for index in fitting],
            dropped=not_offered + len(offered) - len(fitting),
            scope_is_empty=_is_empty(call, offered),
            model=search.model,
        )


def _is_empty(call: Call, found: Sequence[MemoryView]) -> bool:
    select = f"SELECT 1 FROM {memories.memories_at(call.as_of)} m WHERE scope >= ? AND scope < ? LIMIT 1"
    return all(item.scope != call.path for item in found) and not call.sql.row(select, subtree(call.scope))


def _best_matches(offered: Sequence[ScoredMemory], sizes: Sequence[int], room: int) -> list[int]:
    """Return those that get room before the user bucket does: the best match, and the next few within half the room."""
    ranked = sorted(
        (index for index, item in enumerate(offered) if item.score), key=lambda index: -offered[index].score
    )
    best = [index for index in ranked[:_BEST_MATCHES] if sizes[index] <= room]
    # However well the user bucket matches, the best of the rest is among them.
    leading = list(dict.fromkeys(best[:1] + [index for index in ranked if offered[index].bucket != "user"][:1]))
    spare = room // 2 - sum(sizes[index] for index in leading)
    return leading + _fitting(sizes, [index for index in best if index not in leading], spare)


def _fitting(sizes: Sequence[int], by_priority: Iterable[int], room: int) -> list[int]:
    """Return which to take, in their own order. One that is too large does not keep out the smaller ones after it."""
    taken = []
    for index in dict.fromkeys(by_priority):
        if sizes[index] <= room:
            taken.append(index)
            room -= sizes[index]
    return sorted(taken)


def _line(item: MemoryView) -> str:
    """Quotes and line breaks in a text are escaped, so it can neither end its own line nor spell a label."""
    labelled = {
        "scope": item.scope,
        "id": item.id,
        "status": item.status,
        "date": (item.occurred_at or item.written_at or "")[:10],
    }
    if item.occurred_at:
        labelled["occurred_at"] = item.occurred_at
    return orjson.dumps(labelled | {"text": item.text}).decode().translate(_LINE_BREAKS)


class RecallMethods:
    recall = method(Recall)
    context = method(Context)
