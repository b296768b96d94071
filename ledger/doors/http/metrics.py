"""Prometheus metrics. A label is an operation's name or a status, never anything that a caller typed."""

from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        requests = Counter("memory_ledger_requests", "Calls answered.", ["op", "status"], registry=registry)
        seconds = Histogram(
            "memory_ledger_request_seconds", "Time to answer a call.", ["op"], buckets=_BUCKETS, registry=registry
        )
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        self.feeds = Gauge("memory_ledger_open_feeds", "Feeds that this server has open.", registry=registry)
        self.position = Gauge("memory_ledger_position", "Where the log ends.", registry=registry)
        self.reachable = Gauge("memory_ledger_database_up", "Whether the database answers.", registry=registry)

    def answered(self, op: str, status: int, seconds: float) -> None:
        self._requests(op, status).inc()
        self._seconds(op).observe(seconds)
