"""What ties claims to other things: the memories that they cite, and the confined scopes that they came from.

These rows hold only facts of envelopes, so they outlive an erasure.
"""

from ledger.domain.events import Event, claims
from ledger.domain.scopes import subtree
from ledger.log.sql import Sql
from projections.base import Projection, Rows, Table, on


class Proposals(Projection):
    name = "proposals"
    holds_content = False
    tables = (
        Table("ledger_cited", "stream INTEGER, memory INTEGER, PRIMARY KEY (stream, memory)", clustered=True),
        Table("ledger_confined", "position INTEGER PRIMARY KEY, confinement TEXT", ("(confinement)",)),
    )

    @on(claims.ClaimProposed, claims.ClaimChallenged, claims.ChallengeWithdrawn, claims.ClaimRetracted)
    def tie(self, event: Event, rows: Rows) -> None:
        for memory in event["facts"].get("evidence", ()):
            rows.add("ledger_cited", (event["stream"], memory))
        if "within" in event["facts"]:
            rows.add("ledger_confined", (event["position"], event["facts"]["within"]))


def sent_upward_from(sql: Sql, scope: str) -> list[int]:
    """The proposals and reviews that accounts confined to a subtree logged above their confinement."""
    query = "SELECT position FROM ledger_confined WHERE confinement >= ? AND confinement < ?"
    return sorted(sql.column(query, subtree(scope)))
