"""Finding the proposals and reviews that were logged above a scope by callers from inside it."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from ledger.domain.events import Event
from ledger.domain.events.rights import RoleGranted, RoleRevoked
from ledger.domain.scopes import pseudonym_lineage
from ledger.engine.call import Call
from ledger.log import finding, reading
from projections import proposals, rights


def sent_upward(call: Call, types: Sequence[str]) -> list[int]:
    """Find the events in the scope's ancestors whose caller was confined to its subtree, or had no grant outside."""
    above = pseudonym_lineage(call.scope)[1:]
    confined = reading.envelopes_at(call.sql, proposals.sent_upward_from(call.sql, call.scope))
    found = {position for position, event in confined.items() if event["scope"] in above and event["type"] in types}
    grants = _events(call, finding.Selection(call.scope, [RoleGranted.type])) if above else []
    if accounts := sorted({grant["facts"]["account"] for grant in grants}):
        sent = [
            event for scope in above for event in _events(call, finding.Selection(scope, types, accounts, below=False))
        ]
        found.update(_while_only_inside(call, sent) if sent else ())
    return sorted(found)


def _while_only_inside(call: Call, sent: Collection[Event]) -> list[int]:
    """Replay the senders' grants, since an account may have been moved from one tenant to another."""
    changes = reading.envelopes_at(call.sql, rights.role_changes(call.sql, {event["actor"] for event in sent})).values()
    outside: dict[str, set[str]] = defaultdict(set)
    found = []
    for event in sorted([*changes, *sent], key=lambda event: event["position"]):
        if event["type"] == RoleRevoked.type:
            outside[event["facts"]["account"]].discard(event["scope"])
        elif event["type"] != RoleGranted.type:
            found += [] if outside[event["actor"]] else [event["position"]]
        elif not event["scope"].startswith(call.scope):
            outside[event["facts"]["account"]].add(event["scope"])
    return found


def _events(call: Call, wanted: finding.Selection) -> list[Event]:
    return list(reading.envelopes_at(call.sql, finding.find(call.sql, wanted, 0, call.head)).values())
