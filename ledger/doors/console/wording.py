"""What to say of an event in one line."""

from ledger.operations.audit.events import EventView

_ON_A_MEMORY = ("memory.written", "procedure.", "claim.", "challenge.")
_TELLING_FIELDS = ("ground", "text", "stance", "action_tool", "name", "rel", "about", "id")


def event_summary(event: EventView) -> str:
    """The one thing most worth showing of an event, for the log."""
    if event.account:
        return " ".join(filter(None, [event.account, event.facts.get("role") and f"as {event.facts['role']}"]))
    if event.type == "receipt.issued":
        return f"{event.facts['operation']} returned {len(event.facts['items'])}"
    if event.type == "scope.forgotten":
        return ", ".join(f"{name}: {count:,}" for name, count in event.facts.items())
    content = event.content or {}
    content = content.get("memory", content)
    return next((content[name] for name in _TELLING_FIELDS if content.get(name)), "")


def memory_stream(event: EventView) -> int | None:
    """The memory that an event is about, if it is about one."""
    return event.stream if event.type.startswith(_ON_A_MEMORY) else event.facts.get("memory")
