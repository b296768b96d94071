"""Whether reverts took back only what they selected, and whether the history aggregate gives the states they left."""

from ledger.domain.events import Event, repairs
from ledger.domain.history import History
from ledger.domain.roles import OWNER
from ledger.log import reading
from ledger.log.sql import Sql
from ledger.maintenance.verify.fault import Fault
from ledger.maintenance.verify.roles import Roles
from ledger.maintenance.verify.streams import WRITTEN, Streams

_COPIED_FACTS = ("layer", "bucket", "correction")


class Repairs:
    def __init__(self, sql: Sql, streams: Streams, roles: Roles) -> None:
        self._sql, self._streams, self._roles = sql, streams, roles
        self._revert: Event | None = None

    def begin(self, event: Event) -> None:
        """Notes a revert or an undo, whose events follow in the same operation."""
        if event["version"] > 2:
            raise Fault("that revert was already undone")
        self._revert = event

    def _revert_of(self, event: Event) -> Event | None:
        revert = self._revert
        return revert if revert and revert["time"] == event["time"] and revert["actor"] == event["actor"] else None

    def _history_before(self, event: Event) -> tuple[History, dict[int, Event], set[int]]:
        """Return the stream's history before an event, its envelopes, and the positions that were not yet erased."""
        positions = reading.stream_positions(self._sql, event["stream"], limit=event["version"] - 1)
        earlier = reading.envelopes_at(self._sql, positions)
        history = History.blank(event["stream"], event["scope"]).replay(earlier.values())
        return history, earlier, {each for each in earlier if each not in self._streams.erased_alone}

    def reassess(self, event: Event) -> None:
        facts, revert = event["facts"], self._revert_of(event)
        voids = event["type"] == repairs.WritesVoided.type
        if not revert or (revert["stream"], revert["version"]) != (facts["revert"], 1 if voids else 2):
            raise Fault("it is no part of the revert that it names")
        history, earlier, unerased = self._history_before(event)
        if voids and not all(
            each in earlier and self._is_selected(earlier[each], revert) for each in facts["positions"]
        ):
            raise Fault("it makes void a write that its revert did not select")
        if history.replay([event]).standing(unerased)[1] != facts["state"]:
            raise Fault("the state that it gives does not follow from its stream's other events")

    def _is_selected(self, write: Event, revert: Event) -> bool:
        """A published copy counts as the work of whoever staged it, in a window that holds either event."""
        wanted, staged = revert["facts"], write["facts"].get("staged")
        origin = reading.envelopes_at(self._sql, [staged])[staged] if staged else write
        return (
            write["scope"].startswith(revert["scope"])
            and any(wanted["after"] < each["position"] <= wanted["through"] for each in (origin, write))
            and wanted.get("account", origin["actor"]) == origin["actor"]
            and ("runs" not in wanted or origin.get("run") in wanted["runs"])
        )

    def copy(self, event: Event) -> None:
        """Checks a reinstated revision, or a version that stands in for an earlier one."""
        self._roles.require(event, "steward")
        facts, (history, earlier, unerased) = event["facts"], self._history_before(event)
        if facts["copies"] not in history.versions or facts["copies"] not in unerased:
            raise Fault("it copies something other than an earlier version of its stream")
        original, state = earlier[facts["copies"]], facts.get("state", {})
        if event["type"] == WRITTEN:
            same = all(facts.get(name) == original["facts"].get(name) for name in _COPIED_FACTS)
            if not same or facts.get("author") != (original["facts"].get("author") or original["actor"]):
                raise Fault("it differs from the revision that it copies")
        if event["type"] == WRITTEN and "stand_in" not in facts:
            follows = state == history.review_of(facts["copies"])
        elif self._revert_of(event):
            standing, due = history.standing(unerased)
            follows = standing == facts["copies"] and (event["type"] != WRITTEN or state == due)
        else:
            # The ledger's own, before the erasure of the current revision.
            follows = event["actor"] == OWNER
        if not follows:
            raise Fault("the copy, or its state, does not follow from its stream's other events")
