"""Whether guards, four eyes and legal holds were kept, by the policy that the log held then."""

from typing import Any

from ledger.domain.events import Event
from ledger.domain.policy import Policy, in_force
from ledger.domain.roles import OWNER
from ledger.domain.scopes import ROOT, pseudonym_lineage
from ledger.log.journal_lines import RESTORE_RUN
from ledger.maintenance.verify.fault import Fault
from ledger.maintenance.verify.roles import Roles


class Policies:
    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        self._settings: dict[str, dict[str, Any]] = {}
        self._holds: set[str] = set()

    def replace(self, event: Event) -> None:
        scope, facts = event["scope"], event["facts"]
        if self._settings.get(scope, {}).get("from_above") and not (facts.get("hold") and facts.get("from_above")):
            parent = ROOT if scope == ROOT else pseudonym_lineage(scope)[1]
            if not self._roles.granted(event["actor"], "admin", parent):
                raise Fault("it lifts a hold that an admin of a higher scope set")
        self._settings[scope] = facts
        (self._holds.add if facts.get("hold") else self._holds.discard)(scope)

    def is_guarded(self, scope: str) -> bool:
        return scope in self._settings and bool(self._settings[scope].get("guarded"))

    def require_unguarded(self, event: Event) -> None:
        if self.is_guarded(event["scope"]) and not self._roles.holds(event, "steward"):
            raise Fault(f"its scope was guarded, and account {event['actor']} was no steward")

    def require_four_eyes(self, event: Event, author: str) -> None:
        if author == event["actor"] and self._over(event["scope"]).four_eyes:
            raise Fault(f"its scope required four eyes, and account {author} passed its own work")

    @property
    def has_holds(self) -> bool:
        return bool(self._holds)

    def require_no_hold(self, event: Event, scopes: set[str], *, below: bool = False) -> None:
        """A restore repeats an erasure that was allowed when it was first made."""
        if event.get("run") == RESTORE_RUN and event["actor"] == OWNER:
            return
        for scope in scopes:
            if self._over(scope).held_by or (below and any(held.startswith(scope) for held in self._holds)):
                raise Fault("it erases what was under a legal hold")

    def _over(self, scope: str) -> Policy:
        return in_force(
            scope, [(each, self._settings[each]) for each in pseudonym_lineage(scope) if each in self._settings]
        )
