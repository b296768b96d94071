"""An OpenTelemetry span for each operation. A span holds fixed words and counts, never anything that a caller typed."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from ledger.domain.errors import LedgerError
from ledger.domain.roles import Caller

if TYPE_CHECKING:
    from opentelemetry.trace import Span, Tracer, TracerProvider

    from ledger.engine.operation import Operation

OperationT = TypeVar("OperationT", bound="Operation")
T = TypeVar("T")

# The GenAI semantic conventions' names for memory operations.
_GEN_AI_NAMES = {
    "remember": "upsert_memory",
    "record": "upsert_memory",
    "propose": "create_memory",
    "amend": "update_memory",
    "recall": "search_memory",
    "context": "search_memory",
    "delete_record": "delete_memory",
    "forget": "delete_memory",
}


def active_tracer() -> "Tracer | None":
    """Return the ledger's tracer, or None unless the program has set up tracing. OpenTelemetry is never loaded here."""
    if "opentelemetry.trace" not in sys.modules:
        return None
    return _tracer_of(_trace_api().get_tracer_provider())


@lru_cache(maxsize=1)
def _trace_api() -> Any:
    from opentelemetry import trace

    return trace


@lru_cache(maxsize=1)
def _tracer_of(provider: "TracerProvider") -> "Tracer | None":
    api = _trace_api()
    if isinstance(provider, api.ProxyTracerProvider | api.NoOpTracerProvider):
        return None
    return provider.get_tracer("memory-ledger")


def traced(operation: OperationT, perform: Callable[[Caller, OperationT], T], caller: Caller) -> T:
    """Call `perform(caller, operation)` inside the operation's span."""
    if (tracer := active_tracer()) is None:
        return perform(caller, operation)
    span = _start(tracer, operation)
    outcome: object = None
    try:
        # An exception's message may quote the caller.
        with _trace_api().use_span(span, record_exception=False, set_status_on_exception=False):
            outcome = result = perform(caller, operation)
        return result
    except BaseException as error:
        outcome = error
        raise
    finally:
        _finish(span, outcome)


def traced_each(requests: Sequence[tuple[Caller, "Operation"]], outcomes: Iterator[T]) -> Iterator[T]:
    """Give each operation of a batch a span, from the start of the batch to the operation's outcome."""
    if (tracer := active_tracer()) is None:
        return outcomes
    return _with_spans(tracer, requests, outcomes)


def _with_spans(tracer: "Tracer", requests: Sequence[tuple[Caller, "Operation"]], outcomes: Iterator[T]) -> Iterator[T]:
    started = time.time_ns()
    for outcome, (_, operation) in zip(outcomes, requests, strict=False):
        _finish(_start(tracer, operation, started), outcome)
        yield outcome


def trace_headers() -> dict[str, str]:
    """Return the HTTP headers that let a server continue the current trace."""
    headers: dict[str, str] = {}
    if "opentelemetry.trace" in sys.modules:
        from opentelemetry.propagate import inject

        inject(headers)
    return headers


def mark_failed(span: "Span", error_type: str) -> None:
    span.set_attribute("error.type", error_type)
    span.set_status(_trace_api().StatusCode.ERROR)


def _start(tracer: "Tracer", operation: "Operation", started: int | None = None) -> "Span":
    op = getattr(operation, "op", None) or type(operation).__name__
    attributes = {"memory_ledger.operation": op}
    if conventional := _GEN_AI_NAMES.get(op):
        attributes["gen_ai.operation.name"] = conventional
    return tracer.start_span(conventional or op, attributes=attributes, start_time=started)


def _finish(span: "Span", outcome: Any) -> None:
    if isinstance(outcome, BaseException):
        mark_failed(span, outcome.code if isinstance(outcome, LedgerError) else type(outcome).__qualname__)
    else:
        span.set_attribute("memory_ledger.position", outcome.position)
        if isinstance(items := getattr(outcome, "items", None), list):
            span.set_attribute("gen_ai.memory.record.count", len(items))
    span.end()
