"""How each operation's result looks to people. A rendering is given the result and the request, as JSON objects."""

import sys
from collections.abc import Callable

from ledger.doors.cli.renderings import audit, erasures, memories, revert, stewardship
from ledger.doors.cli.results import Json, listing, result_card
from ledger.doors.cli.terminal import Styled, warn

_RENDERINGS: dict[str, Callable[[Json, Json], None]] = {
    rendering.__name__: rendering
    for family in (
        (memories.recall, memories.context, memories.profile, memories.transcript),
        (memories.inspect, memories.timeline, memories.trace),
        (erasures.forget, erasures.delete_record, erasures.redact, erasures.sweep, erasures.outcome, revert.revert),
        (audit.history, audit.log, audit.diff, audit.explain, audit.exposure),
        (stewardship.inbox, stewardship.dossier, stewardship.reviews),
        (stewardship.stats, stewardship.status_counts, stewardship.policy),
    )
    for rendering in family
} | {"forget_account": erasures.forget}
_COLUMNS = {
    "lineage": ("depth", "scope", "id", "status"),
    "procedures": ("scope", "id", "revision", "status", "action_tool", "text"),
}


def show(op: str, result: Json, request: Json) -> None:
    """Print a result. Without a rendering of its own, a page is a table and any other result is a card."""
    if op in _RENDERINGS:
        _RENDERINGS[op](result, request)
    elif "items" in result:
        listing(result["items"], _COLUMNS.get(op))
    else:
        result_card(result)
    sys.stdout.flush()
    if cursor := result.get("next_cursor"):
        warn(Styled(f"There is more. For the next page, add: --cursor {cursor}", "dim"))
