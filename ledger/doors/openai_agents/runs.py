"""The run label that the tools and the session share during one `Runner.run`."""

from weakref import WeakKeyDictionary

from agents import Trace, get_current_trace

from ledger.doors.handles import new_run

ORIGIN = "openai-agents"

_LABELS: WeakKeyDictionary[Trace, str] = WeakKeyDictionary()


def current_run() -> str | None:
    """Return the current trace's id. With tracing off, each run still has a trace object, which gets a new label."""
    if (trace := get_current_trace()) is None:
        return None
    return trace.trace_id if trace.export() else _LABELS.setdefault(trace, new_run(ORIGIN))
