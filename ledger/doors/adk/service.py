"""`LedgerMemoryService`: sessions and explicit memories, kept in one scope for each app and user."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from typing import Any

from google.adk.events import Event
from google.adk.memory import BaseMemoryService
from google.adk.memory.base_memory_service import SearchMemoryResponse
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.sessions import Session
from google.genai.types import Content, Part

from ledger.api.ledger import Ledger
from ledger.api.paging import every_item
from ledger.domain.errors import Conflict, Forgotten, Invalid, LedgerError, NotFound
from ledger.domain.fields import MAX_TEXT
from ledger.domain.scopes import ROOT
from ledger.domain.segments import scope_segment
from ledger.doors.handles import AnyLedger, apply_all, blocking, confined, labelled, new_run
from ledger.engine.engine import time_ordered_id
from ledger.operations.views import MemoryView

ORIGIN = "adk"
# The metadata key by which each further part of a very long text names the memory that holds its beginning.
_CONTINUES = "continues"

Request = dict[str, Any]


class LedgerMemoryService(BaseMemoryService):
    """An ADK memory service. A user's memories are in the scope `app_name/user_id`, below `scope`.

    Runner(agent=agent, app_name="shop", session_service=sessions, memory_service=LedgerMemoryService(ledger))
    """

    def __init__(self, ledger: AnyLedger, scope: str = ROOT, *, limit: int = 10) -> None:
        self._ledger = blocking(ledger)
        self._prefix = "" if scope == ROOT else f"{confined(ledger, scope).caller.within}/"
        self._limit = limit

    def scope_of(self, app_name: str, user_id: str) -> str:
        """Return a user's scope, as in `ledger.forget(service.scope_of("shop", "alice"))`."""
        return f"{self._prefix}{scope_segment(app_name)}/{scope_segment(user_id)}"

    async def add_session_to_memory(self, session: Session) -> None:
        await self.add_events_to_memory(
            app_name=session.app_name, user_id=session.user_id, events=session.events, session_id=session.id
        )

    async def add_events_to_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        events: Sequence[Event],
        session_id: str | None = None,
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """Store each event's text once. Adding an event again changes nothing, even after its memory was erased."""
        ledger = self._handle(app_name, user_id, session_id)
        await asyncio.to_thread(
            _add_events, ledger, list(events), {**(custom_metadata or {}), "session_id": session_id}
        )

    async def add_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        memories: Sequence[MemoryEntry],
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """Store each entry's text. An entry with a known `id` becomes that memory's next revision."""
        ledger = self._handle(app_name, user_id)
        requests: list[Request] = []
        for index, entry in enumerate(memories):
            metadata = {**(custom_metadata or {}), **entry.custom_metadata, "author": entry.author}
            # ADK writes local times with no offset.
            time = datetime.fromisoformat(entry.timestamp).astimezone() if entry.timestamp else None
            if not (writes := list(_writes(ledger, entry.id or time_ordered_id(), entry.content, time, metadata))):
                raise Invalid("has no text, and only text can be remembered", f"memories[{index}].content")
            requests += writes
        await asyncio.to_thread(_replace, ledger, requests, [entry.id for entry in memories if entry.id])

    async def search_memory(self, *, app_name: str, user_id: str, query: str) -> SearchMemoryResponse:
        """Recall from the user's scope and what it inherits."""
        ledger = self._handle(app_name, user_id)
        found = await asyncio.to_thread(ledger.recall, ledger.caller.within, query=query[:MAX_TEXT], limit=self._limit)
        return SearchMemoryResponse(memories=[_entry(memory) for memory in found.items])

    async def delete_memory(self, *, app_name: str, user_id: str, memory_id: str | None = None) -> None:
        """Erase one of the user's memories, with the rights of the application's own handle."""
        if memory_id:
            await asyncio.to_thread(_erase, self._ledger, self.scope_of(app_name, user_id), memory_id)

    def _handle(self, app_name: str, user_id: str, run: str | None = None) -> Ledger:
        return labelled(confined(self._ledger, self.scope_of(app_name, user_id)), run or new_run(ORIGIN))


def _further_parts(ledger: Ledger, scope: str, id: str) -> Iterator[MemoryView]:
    """Yield the memories that continue a very long text."""
    with suppress(NotFound, Invalid):
        for number in count(2):
            part = ledger.get_record(scope, id=f"{id}#{number}", receipt=False).record
            if part.metadata.get(_CONTINUES) == id:
                yield part


def _replace(ledger: Ledger, requests: list[Request], known_ids: list[str]) -> None:
    """Make the writes, and retire the parts that a longer text under one of the known ids would leave behind."""
    scope, written = ledger.caller.within, {request["id"] for request in requests}
    left_behind = [
        {"op": "retire", "scope": scope, "id": part.id}
        for id in known_ids
        for part in _further_parts(ledger, scope, id)
        if part.id not in written and part.status == "published"
    ]
    apply_all(ledger, requests + left_behind)


def _erase(ledger: Ledger, scope: str, id: str) -> None:
    ids = [id, *(part.id for part in _further_parts(ledger, scope, id))]
    # The last part goes first, so that a repeat after a refusal still finds the rest.
    erasure = {"op": "delete_record", "scope": scope, "derived": "withhold"}
    apply_all(ledger, [erasure | {"id": each} for each in reversed(ids)])


def _add_events(ledger: Ledger, events: list[Event], shared: dict[str, Any]) -> None:
    live: list[Event] = []
    for event in events:
        if rewound := event.actions.rewind_before_invocation_id:
            live = live[: next((at for at, each in enumerate(live) if each.invocation_id == rewound), None)]
            _retire_since(ledger, shared["session_id"], rewound, _time_of(event))
        elif not event.partial:
            live.append(event)
    requests = [
        write | {"layer": "episodic", "idempotency_key": f"{ORIGIN}:{write['id']}"}
        for event in live
        for metadata in [shared | {"author": event.author, "invocation_id": event.invocation_id}]
        for write in _writes(ledger, event.id, event.content, _time_of(event), metadata)
    ]
    for outcome in ledger.apply(requests, keep_going=True):
        # A key that is spent means that the event was stored before.
        spent = isinstance(outcome, Conflict | Forgotten) and outcome.path == "idempotency_key"
        if isinstance(outcome, LedgerError) and not spent:
            raise outcome


def _retire_since(ledger: Ledger, session_id: str | None, invocation_id: str, until: datetime) -> None:
    """Hide what was stored of a session from the start of an invocation until the session was rewound to there."""
    scope = ledger.caller.within
    where = {"session_id": session_id or {"$exists": False}, "invocation_id": {"$exists": True}}
    found = every_item(ledger.inventory_page, scope, where=where)
    stored = [(datetime.fromisoformat(each.occurred_at), each) for each in found if each.occurred_at]
    start = min((time for time, each in stored if each.metadata["invocation_id"] == invocation_id), default=None)
    for time, memory in stored:
        if start and start <= time <= until and memory.status == "published":
            ledger.retire(scope, id=memory.id, ground="The session was rewound")


def _time_of(event: Event) -> datetime:
    return datetime.fromtimestamp(event.timestamp, UTC)


def _writes(
    ledger: Ledger, id: str, content: Content | None, time: datetime | None, metadata: dict[str, Any]
) -> Iterator[Request]:
    """Yield a `remember` for the content's text, less the model's thoughts. A very long text takes several."""
    if content is None:
        return
    text = "\n".join(part.text for part in content.parts or () if part.text and not part.thought)
    known = {name: value for name, value in (metadata | {"role": content.role}).items() if value is not None}
    fields = {"op": "remember", "scope": ledger.caller.within, "origin": ORIGIN, "occurred_at": time, "metadata": known}
    pieces = (text[start : start + MAX_TEXT] for start in range(0, len(text), MAX_TEXT))
    for number, piece in enumerate(filter(str.strip, pieces), 1):
        part = {"id": f"{id}#{number}", "metadata": known | {_CONTINUES: id}} if number > 1 else {"id": id}
        yield fields | part | {"text": piece}


def _entry(memory: MemoryView) -> MemoryEntry:
    metadata = dict(memory.metadata)
    role, author = (str(metadata.pop(name, "")) or None for name in ("role", "author"))
    return MemoryEntry(
        id=memory.id,
        content=Content(role=role, parts=[Part(text=memory.text)]),
        author=author,
        timestamp=memory.occurred_at or memory.written_at,
        custom_metadata=metadata,
    )
