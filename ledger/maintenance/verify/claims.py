"""Whether the claim aggregate, asked again, would decide each of a claim's events."""

from contextlib import suppress

from eventsourcing.application import LRUCache

from ledger.domain.claim import Claim
from ledger.domain.decision import Decision
from ledger.domain.errors import Conflict, LedgerError
from ledger.domain.events import Event, claims, domain_event
from ledger.log import reading
from ledger.log.sql import Sql
from ledger.maintenance.verify.fault import Fault
from ledger.maintenance.verify.roles import Roles

_CACHED_CLAIMS = 20_000


class Claims:
    def __init__(self, sql: Sql, roles: Roles) -> None:
        self._sql = sql
        self._roles = roles
        self._cache: LRUCache[int, Claim] = LRUCache(_CACHED_CLAIMS)
        self._admission: dict[str, int] = {}

    def check(self, event: Event) -> None:
        claim = self._before(event)
        try:
            self._ask(claim, event)
        except LedgerError as refusal:
            raise Fault(f"the rules of claims refuse this {event['type']}: {refusal.message}") from None
        self._cache.put(event["stream"], claim)

    def _before(self, event: Event) -> Claim:
        decision = Decision(event["position"] - 1, event["time"], event["actor"], event["scope"])
        with suppress(KeyError):
            claim = self._cache.get(event["stream"])
            claim.join(decision)
            return claim
        claim = Claim.blank(event["stream"], event["scope"]).join(decision)
        if event["version"] > 1:
            earlier = reading.stream_positions(self._sql, event["stream"], limit=event["version"] - 1)
            for each in reading.envelopes_at(self._sql, earlier).values():
                claim.apply(domain_event(each))
        return claim

    def _ask(self, claim: Claim, event: Event) -> None:
        """Each command checks its rules, then folds the event that it decides. No rule reads the words."""
        facts = event["facts"]
        match event["type"]:
            case claims.ClaimProposed.type:
                claim.apply(domain_event(event))
            case claims.ClaimAdmitted.type:
                claim.admit("", replacing=False)
                self._admission = {} if claim.disputes else {"by": event["stream"], "admission": event["position"]}
            case claims.ClaimRejected.type:
                claim.reject("")
            case claims.ClaimChallenged.type:
                claim.require_open()
                if facts["challenge"] != len(claim.challengers) + 1:
                    raise Conflict(f"the next challenge was {len(claim.challengers) + 1}")
                claim.apply(domain_event(event))
            case claims.ChallengeRefuted.type:
                claim.refute(facts["challenge"], "")
            case claims.ChallengeWithdrawn.type:
                claim.withdraw(facts["challenge"], "")
            case claims.ClaimRetracted.type:
                claim.retract("", steward=self._roles.holds(event, "steward"))
            case claims.ClaimPromoted.type:
                claim.promote("", "")
            case claims.ClaimSuperseded.type:
                if facts != self._admission:
                    raise Conflict("it does not follow the admission of an undisputed claim")
                claim.supersede(**facts)
