"""What lies above a scope but came from it."""

from collections.abc import Sequence

from ledger.domain.scopes import pseudonym_lineage
from ledger.engine.call import Call
from ledger.log import finding, reading
from projections import proposals


def logged_from(call: Call, accounts: list[str], types: Sequence[str]) -> list[int]:
    """Events in the scope's ancestors by callers confined to its subtree, or by these accounts, which belong to it."""
    above = pseudonym_lineage(call.scope)[1:]
    confined = reading.envelopes_at(call.sql, proposals.sent_upward_from(call.sql, call.scope))
    found = {position for position, event in confined.items() if event["scope"] in above and event["type"] in types}
    for scope in above if accounts else ():
        found.update(finding.find(call.sql, finding.Selection(scope, types, accounts, below=False), 0, call.head))
    return sorted(found)
