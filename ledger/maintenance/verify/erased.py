"""Which content should be gone, according to the erasing events alone."""

from array import array
from functools import lru_cache

from ledger.domain.events import Event
from ledger.domain.events.erasures import ERASURES, ScopeForgotten
from ledger.domain.scopes import pseudonym_lineage
from ledger.log import finding, reading
from ledger.log.sql import Sql
from ledger.maintenance.verify.fault import Fault, suspecting

_WINDOW = 20_000


class Erased:
    def __init__(self, sql: Sql, size: int) -> None:
        # Each holds the position of the erasure, or 0.
        self._streams = array("q", [0]) * (size + 1)
        self._positions = array("q", [0]) * (size + 1)
        self._last = 0
        self._scopes: dict[str, int] = {}
        self._forgotten = lru_cache(maxsize=8192)(self._last_forget)
        for after in range(0, size, _WINDOW):
            found = finding.find(sql, finding.Selection(types=ERASURES), after, after + _WINDOW)
            with suspecting(after + 1, size):
                erasures = reading.envelopes_at(sql, found)
            for position, event in erasures.items():
                try:
                    self._note(position, event)
                except (ValueError, LookupError, TypeError, AttributeError):
                    raise Fault("it is not a well-formed erasure", position=position) from None

    def _note(self, position: int, event: Event) -> None:
        self._last = position
        if event["type"] == ScopeForgotten.type:
            self._scopes[event["scope"]] = position
            return
        facts = event["facts"]
        for named, marks in ((facts["streams"], self._streams), (facts.get("positions", ()), self._positions)):
            for target in named:
                if not 0 < target < position:
                    raise Fault(f"it erases {target}, which is no earlier position", position=position)
                marks[target] = position

    def _last_forget(self, scope: str) -> int:
        return max((self._scopes.get(each, 0) for each in pseudonym_lineage(scope)), default=0)

    def by(self, event: Event) -> int:
        """The position of an erasure that covers the event, or 0."""
        position = event["position"]
        if position > self._last:
            return 0
        erasure = max(self._streams[event["stream"]], self._positions[position], self._forgotten(event["scope"]))
        return erasure if erasure > position else 0
