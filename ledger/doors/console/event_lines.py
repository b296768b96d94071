"""What to say of an event in one line."""

from ledger.doors.console.legibility import distinct
from ledger.operations.audit.events import EventView

ERASURES = ["scope.forgotten", "account.forgotten", "memory.deleted"]
REVERTS = ["revert.made", "revert.undone"]
RECEIPT = "receipt.issued"

_ON_A_MEMORY = ("memory.", "procedure.", "claim.", "challenge.")
_ON_THEIR_OWN_STREAM = ("memory.staged", *ERASURES)
_TELLING_FIELDS = ("ground", "text", "stance", "action_tool", "rel", "about", "id")


def event_summary(event: EventView) -> str:
    """Pick the one thing most worth showing of an event."""
    facts = event.facts
    if event.account:
        role = f" as {facts['role']}" if "role" in facts else ""
        return f"{distinct(event.account, 60)}{role}{', read-only' if facts.get('read_only') else ''}"
    if event.type == RECEIPT:
        return f"{facts['operation']} returned {len(facts['items'])}"
    if event.type == "scope.forgotten":
        return ", ".join(f"{name}: {count:,}" for name, count in facts.items() if isinstance(count, int))
    content = event.content or {}
    if event.type.endswith(".named"):
        return distinct(content.get("name", ""), 90)
    content = content.get("memory", content)
    return next((content[name] for name in _TELLING_FIELDS if content.get(name)), "")


def memory_stream(event: EventView) -> int | None:
    """Return the stream of the memory that an event is about, if it is about one."""
    if event.type in _ON_THEIR_OWN_STREAM:
        return event.facts.get("memory")
    return event.stream if event.type.startswith(_ON_A_MEMORY) or event.facts.get("sort") == "memory" else None


def has_receipt(event: EventView) -> bool:
    """Say whether the event has a page of its own, which says what it did and how to prove that."""
    return event.type in ERASURES or event.type in REVERTS
