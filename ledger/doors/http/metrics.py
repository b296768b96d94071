"""Prometheus metrics. A label is a fixed word or a name that the operator chose, never anything a caller typed."""

from collections.abc import Iterator
from datetime import datetime
from functools import cache

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from starlette.requests import Request
from starlette.responses import Response

from ledger.api.ledger import Ledger
from ledger.domain.errors import Forbidden, Unavailable
from ledger.domain.scopes import ROOT
from ledger.doors.http.gate import Gate
from ledger.engine.erasure.scrub import pending_erasures
from ledger.log import reading
from ledger.operations.rights.tokens import Bearer

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)


class Metrics:
    """One ledger's metrics: what this server has done, and the ledger's state at each scrape."""

    def __init__(self, ledger: Ledger, gate: Gate) -> None:
        self._gate = gate
        self._state = _LedgerState(ledger)
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        requests = Counter("memory_ledger_requests", "Calls answered.", ["op", "status"], registry=registry)
        seconds = Histogram(
            "memory_ledger_request_seconds", "Time to answer a call.", ["op"], buckets=_BUCKETS, registry=registry
        )
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        waits = Histogram(
            "memory_ledger_lock_wait_seconds", "A write's wait for the write lock.", buckets=_BUCKETS, registry=registry
        )
        ledger.engine.writer.on_lock_wait = waits.observe
        self.feeds = Gauge("memory_ledger_open_feeds", "Feeds that this server has open.", registry=registry)
        self._up = Gauge("memory_ledger_database_up", "Whether the database answers.", registry=registry)

    def answered(self, op: str, status: int, seconds: float) -> None:
        self._requests(op, status).inc()
        self._seconds(op).observe(seconds)

    async def endpoint(self, request: Request) -> Response:
        gate = self._gate
        try:
            if gate.settings.open_metrics:
                state = await gate.run_for_anyone(self._encode_state)
            else:
                await self._authorise(request)
                state = await gate.run(self._encode_state)
        except Unavailable:
            # During an outage, only a token that this server already knows may learn of it.
            if not gate.settings.open_metrics:
                _require_root(await gate.bearer(request))
            state = b""
        self._up.set(bool(state))
        return Response(generate_latest(self._registry) + state, media_type=CONTENT_TYPE_LATEST)

    async def _authorise(self, request: Request) -> None:
        async with self._gate.admitting(request):
            _require_root(await self._gate.check(request))

    def _encode_state(self) -> bytes:
        return generate_latest(self._state)


def _require_root(bearer: Bearer) -> None:
    """Only an admin of the root can make such a token. It needs no role, so a scraper can read no memory."""
    if bearer.signed_on or bearer.caller.within != ROOT:
        raise Forbidden("the metrics cover every scope, so they need a token made with `--scope /`")


class _LedgerState:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def collect(self) -> Iterator[GaugeMetricFamily]:
        status, inbox = self._ledger.status(retention=False), self._ledger.inbox(ROOT, limit=1)
        yield _gauge("position", "Where the log ends.", status.position)
        yield _gauges("review_backlog", "Cases that wait for a steward.", "status", inbox.counts)
        oldest_case = inbox.items[0].time if inbox.items else None
        yield _gauge("review_oldest_seconds", "How long the oldest case has waited.", self._age(oldest_case))
        yield _gauge("pending_erasures", "Erasures whose bytes may still be on disk.", status.pending_scrubs)
        yield _gauge("pending_erasure_oldest_seconds", "The age of the oldest.", self._age(self._oldest_erasure()))
        yield _gauge("stale_exports", "Exports that may still hold erased text.", len(status.stale_exports))
        if status.journal:
            yield _gauge(
                "journal_lag", "Events that a restore should repeat and the journal lacks.", status.journal.lag
            )
        consumers = {consumer.name: consumer.lag for consumer in status.consumers}
        yield _gauges("consumer_lag", "Events that a named consumer has yet to handle.", "consumer", consumers)
        projections = {each.name: each.lag for each in status.projections if not each.built_in}
        yield _gauges("projection_lag", "Events that a projection has yet to fold.", "projection", projections)

    def _oldest_erasure(self) -> str | None:
        database = self._ledger.engine.database
        with database.reading() as sql:
            oldest = reading.envelopes_at(sql, pending_erasures(sql)[:1])
        return next((event["time"] for event in oldest.values()), None)

    def _age(self, time: str | None) -> float:
        now = self._ledger.engine.services.clock()
        return max((now - datetime.fromisoformat(time)).total_seconds(), 0) if time else 0


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"memory_ledger_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: dict[str, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"memory_ledger_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
