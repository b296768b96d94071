"""A memory's state at one position, and how each event of its stream changes that state."""

from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

from ledger.domain.events import Event, memories, repairs
from ledger.domain.status import SUMMARISED, VISIBLE, memory_status, status_at
from ledger.domain.times import parse_micros

CORRECTION_ORIGIN = "user-correction"
CORRECTION_AUTHORITY = "user_manual_edit"
# Copying a hash is quicker than making one.
_EMPTY_HASH = blake2b(digest_size=8)


@lru_cache(maxsize=16_384)
def name_key(scope: str, name: str) -> int:
    """A 64-bit hash by which read models index a name, since an index cannot be erased in place."""
    hashed = _EMPTY_HASH.copy()
    hashed.update((scope + name).encode())
    return int.from_bytes(hashed.digest(), signed=True)


class MemoryRow(NamedTuple):
    """A memory, a procedure or a claim. It points at its content by position, and holds none but for `id`."""

    stream: int
    scope: str
    key: int
    sort: str
    """`memory`, `correction` or `claim`."""
    status: str
    """Without regard to expiry."""
    layer: str
    bucket: str
    revision: int
    author: str
    since: int
    """The position from which this state holds."""
    written: int
    """The position of the current revision."""
    version: int
    """The last version of a memory's stream. A claim's stays at 1."""
    about: int | None = None
    detail: int | None = None
    """The position of an approval's bindings or a promotion's stance."""
    superseded_by: int | None = None
    text_of: int | None = None
    """The position of an earlier revision that began this text."""
    expires: int | None = None
    review: str | None = None
    mark: str | None = None
    stale: int | None = None
    id: str = ""

    def status_at(self, now: int) -> str:
        return status_at(self.status, self.expires, now)

    def visible_at(self, now: int) -> bool:
        return self.status in VISIBLE and (self.expires is None or self.expires > now)

    @property
    def text(self) -> int:
        """Names its text. Revisions that leave the text unchanged, or copy it, share the number."""
        return self.text_of or self.written

    @property
    def sound(self) -> bool:
        """Whether it stands as a source, provided that its own sources do."""
        if self.sort == "claim":
            return self.status in ("admitted", "promoted")
        mark = None if self.mark == SUMMARISED else self.mark
        return memory_status(self.layer, self.review, mark, stale=False, reverted=self.status == "reverted") in VISIBLE

    def stands_for(self, text: int) -> bool:
        """Whether it stands as a source for a memory that named it when it had this text."""
        return self.sound and not self.stale and self.text == text


STATE_EVENTS = {
    kind.type
    for kind in (
        memories.MemoryWritten,
        memories.MemoryRetired,
        memories.MemorySuperseded,
        memories.MemoryReinstated,
        memories.ProcedureApproved,
        memories.ProcedureRejected,
        memories.ProcedureExplained,
        repairs.MemoryWithheld,
        repairs.MemoryReleased,
        repairs.WritesVoided,
        repairs.WritesRestored,
    )
}
"""The types of event on the stream of a memory or procedure."""


def state_after(row: MemoryRow | None, event: Event) -> MemoryRow | None:
    """The state after one of `STATE_EVENTS`. None while the current revision is an erased one."""
    if event["type"] == memories.MemoryWritten.type:
        return revision_state(event) if event["content"] else None
    return row and changed_state(row, event)


def revision_state(event: Event) -> MemoryRow:
    """The state that a revision begins. For an erased revision, it has no id and no expiry."""
    facts, content, position = event["facts"], event["content"] or {"id": ""}, event["position"]
    row = MemoryRow(
        event["stream"],
        event["scope"],
        name_key(event["scope"], content["id"]),
        "correction" if "correction" in facts else "memory",
        memory_status(facts["layer"], None, None, stale=False, reverted=False),
        facts["layer"],
        facts["bucket"],
        facts["revision"],
        facts.get("author") or event["actor"],
        position,
        position,
        event["version"],
        about=facts.get("about"),
        text_of=facts.get("text_of"),
        expires=parse_micros(content["expires_at"]) if "expires_at" in content else None,
        id=content["id"],
    )
    return _with(row, **_stated(facts["state"])) if "state" in facts else row


def changed_state(row: MemoryRow, event: Event) -> MemoryRow:
    """The state after an event that makes no revision."""
    facts, changes = event["facts"], dict[str, Any]()
    match event["type"]:
        case memories.ProcedureApproved.type:
            changes = {"review": "approved", "detail": event["position"]}
        case memories.ProcedureRejected.type:
            changes = {"review": "rejected", "detail": None}
        case memories.MemoryRetired.type:
            changes = {"mark": "retired", "superseded_by": None}
        case memories.MemorySuperseded.type:
            changes = {"mark": SUMMARISED if facts.get("named") else "superseded", "superseded_by": facts["by"]}
        case repairs.MemoryWithheld.type:
            changes = {"stale": 1}
        case repairs.MemoryReleased.type:
            changes = {"stale": None}
        case repairs.WritesVoided.type | repairs.WritesRestored.type:
            changes = _stated(facts["state"]) | {"stale": row.stale}
        case _:
            return row._replace(version=event["version"])
    return _with(row, since=event["position"], version=event["version"], **changes)


def _stated(state: memories.StateFacts) -> dict[str, Any]:
    return {
        "review": state.get("review"),
        "detail": state.get("bindings"),
        "mark": state.get("mark"),
        "superseded_by": state.get("by"),
        "stale": 1 if state.get("stale") else None,
        "reverted": state.get("reverted", False),
    }


def _with(row: MemoryRow, *, reverted: bool | None = None, **changes: Any) -> MemoryRow:
    status = memory_status(
        row.layer,
        changes.get("review", row.review),
        changes.get("mark", row.mark),
        stale=bool(changes.get("stale", row.stale)),
        reverted=row.status == "reverted" if reverted is None else reverted,
    )
    return row._replace(status=status, **changes)
