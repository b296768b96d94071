"""Carrying out the erasing events of a write: content, and all that was derived from it, goes in that transaction."""

from collections.abc import Sequence

from ledger.domain.events import Event
from ledger.domain.events.erasures import ERASURES, ScopeForgotten
from ledger.engine.erasure import purges
from ledger.log import finding, reading
from ledger.log.sql import Sql
from projections.erasures import Erasures
from projections.runner import Runner
from projections.search import storage


def erase_content(sql: Sql, positions: list[int]) -> None:
    """Erases what these events stored outside the read models."""
    sql.erase("content_rows", ("salt", "label", "body"), "position IN [?]", [positions])
    storage.erase(sql, positions)


def fold_and_erase(sql: Sql, runner: Runner, events: Sequence[Event], *, may_purge: bool) -> list[purges.Purge]:
    """Folds stored events, some of which erase. Returns the forgets that are too large to carry out at once."""
    begun, positions = [], []
    for event in events:
        if event["type"] == ScopeForgotten.type:
            if may_purge and purges.is_large(sql, event["scope"], event["position"]):
                # The fence holds from now on. The other read models fold the forget when its purge ends.
                Runner([Erasures()]).fold(sql, [event])
                begun.append(purges.Purge(event["position"], event["scope"]))
                purges.note(sql, begun[-1])
            else:
                positions += finding.find(sql, finding.Selection(event["scope"]), 0, event["position"])
        elif event["type"] in ERASURES:
            positions += reading.positions_of_streams(sql, event["facts"]["streams"])
            positions += event["facts"].get("positions", ())
    erase_content(sql, positions)
    postponed = {purge.position for purge in begun}
    runner.fold(sql, [event for event in events if event["position"] not in postponed])
    return begun
