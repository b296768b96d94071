"""`LedgerSession`: an agent's conversation history."""

import asyncio
from collections.abc import Iterator
from itertools import islice
from typing import Any, cast

from agents import SessionSettings, TResponseInputItem
from agents.memory.session_settings import resolve_session_limit

from ledger.api.ledger import MAX_PAGE, Ledger
from ledger.api.paging import every_item
from ledger.domain.segments import scope_segment
from ledger.doors.handles import AnyLedger, apply_all, confined, labelled
from ledger.doors.openai_agents.entries import CONTINUED, Item, entries_of, item_of
from ledger.doors.openai_agents.runs import current_run
from ledger.doors.tools.calling import SESSION_ABOUT
from ledger.engine.engine import time_ordered_id
from ledger.operations.views import MemoryView

_DIMENSION = "conversation"


class LedgerSession:
    """A `Session` whose items are memories in the scope `scope/session_id`.

        await Runner.run(agent, "Hello", session=LedgerSession(ledger, "acme/alice", "chat-7"))

    Unlike a transcript's messages, memories can be erased by their writer, as `pop_item` and `clear_session` require.
    """

    def __init__(
        self, ledger: AnyLedger, scope: str, session_id: str, *, session_settings: SessionSettings | None = None
    ) -> None:
        self.session_id = session_id
        self.session_settings = session_settings
        self._ledger = confined(ledger, f"{scope}/{scope_segment(session_id)}")
        self.scope = self._ledger.caller.within

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """Return the latest `limit` items, or all, oldest first. Items that were retired or reverted are left out."""
        limit = resolve_session_limit(limit, self.session_settings)
        most = None if limit is None else max(limit, 0)
        newest = await asyncio.to_thread(lambda: [item for item, _ in islice(self._newest_first(most), most)])
        return cast(list[TResponseInputItem], newest[::-1])

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Append all the items, or none."""
        if items:
            await asyncio.to_thread(self._add, self._labelled(), cast(list[Item], items))

    async def pop_item(self) -> TResponseInputItem | None:
        """Erase the latest item, and return it."""
        return cast(TResponseInputItem | None, await asyncio.to_thread(self._pop, self._labelled()))

    async def clear_session(self) -> None:
        """Erase every item, hidden ones too."""
        ledger = self._labelled()
        entries = (entry for entry in every_item(ledger.inventory_page, self.scope) if entry.about == SESSION_ABOUT)
        await asyncio.to_thread(lambda: self._erase(ledger, list(entries)))

    def _labelled(self) -> Ledger:
        return labelled(self._ledger, current_run())

    def _entries(self, page: int) -> Iterator[Any]:
        """Yield the session's entries, newest first."""
        order: dict[str, Any] = {"dimension": _DIMENSION, "order": "sequence", "reverse": True}
        return every_item(self._ledger.timeline, self.scope, about=SESSION_ABOUT, limit=page, **order)

    def _newest_first(self, expected: int | None) -> Iterator[tuple[Item, list[MemoryView]]]:
        """Yield each item with the entries that hold it. `expected` sizes the pages."""
        entries: list[MemoryView] = []
        for entry in self._entries(min(expected or MAX_PAGE, MAX_PAGE)):
            entries.append(entry)
            if entry.kind != CONTINUED:
                # A continuation's id extends the id of its first entry, which may have been removed.
                whole = [each for each in reversed(entries) if each.id.startswith(entry.id)]
                if (item := item_of(whole)) is not None:
                    yield item, whole
                entries = []

    def _add(self, ledger: Ledger, items: list[Item]) -> None:
        # One call's entries share a sequence number and sort by id, so concurrent calls do not interleave.
        sequence = 1 + sum(last.coordinates[0]["sequence"] for last in islice(self._entries(1), 1))
        place = [{"dimension": _DIMENSION, "scope_id": _DIMENSION, "sequence": sequence}]
        key = time_ordered_id()
        entries: list[Any] = [
            entry | {"id": f"{key}-{number:04}" + (f"-{part:03}" if part else ""), "coordinates": place}
            for number, item in enumerate(items)
            for part, entry in enumerate(entries_of(item))
        ]
        dimensions: list[Any] = [{"id": _DIMENSION, "kind": _DIMENSION}]
        ledger.record(self.scope, about=SESSION_ABOUT, idempotency_key=key, dimensions=dimensions, entries=entries)

    def _pop(self, ledger: Ledger) -> Item | None:
        # An item that another caller erased first is theirs.
        return next((item for item, entries in self._newest_first(1) if self._erase(ledger, entries)), None)

    def _erase(self, ledger: Ledger, entries: list[MemoryView]) -> bool:
        """Return whether this call erased the first of the entries."""
        erasure = {"op": "delete_record", "scope": self.scope, "derived": "withhold"}
        outcomes = apply_all(ledger, [erasure | {"id": entry.id} for entry in entries])
        return bool(outcomes and outcomes[0].deleted)
