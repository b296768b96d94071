"""Whether each actor held the role that its event needed, by the grants that the log held then."""

from functools import lru_cache

from ledger.domain.events import Event, claims, erasures, graph, memories, repairs, rights
from ledger.domain.roles import OWNER, RANK, Role
from ledger.domain.scopes import pseudonym_lineage
from ledger.maintenance.verify.fault import Fault

_BY_ROLE: dict[Role, tuple[str, ...]] = {
    "reader": (
        claims.ClaimChallenged.type,
        claims.ChallengeWithdrawn.type,
        memories.ReceiptIssued.type,
        rights.ScopeNamed.type,
        rights.RunNamed.type,
    ),
    "writer": (
        memories.MemoryWritten.type,
        memories.MemoryStaged.type,
        memories.MemoryRetired.type,
        memories.MemorySuperseded.type,
        memories.MessageAppended.type,
        graph.AboutOpened.type,
        graph.RequestRecorded.type,
        graph.DimensionDeclared.type,
        graph.RelationRecorded.type,
        graph.EvidenceRecorded.type,
        claims.ClaimProposed.type,
        claims.ClaimRetracted.type,
        erasures.MemoryDeleted.type,
        erasures.StagingDiscarded.type,
    ),
    "steward": (
        memories.ProcedureApproved.type,
        memories.ProcedureRejected.type,
        memories.ProcedureExplained.type,
        memories.MemoryReinstated.type,
        erasures.ContentRedacted.type,
        repairs.RevertMade.type,
        repairs.RevertUndone.type,
        repairs.WritesVoided.type,
        repairs.WritesRestored.type,
        claims.ClaimAdmitted.type,
        claims.ClaimRejected.type,
        claims.ChallengeRefuted.type,
        claims.StanceNamed.type,
        claims.ClaimPromoted.type,
        claims.ClaimSuperseded.type,
    ),
    "admin": (
        rights.PolicySet.type,
        rights.AccountNamed.type,
        rights.RoleGranted.type,
        rights.RoleRevoked.type,
        rights.TokenIssued.type,
        rights.TokenRevoked.type,
        erasures.ScopeForgotten.type,
        erasures.AccountForgotten.type,
    ),
}
NEEDS = {kind: role for role, kinds in _BY_ROLE.items() for kind in kinds}
# These follow from the rules, and are logged as `owner` within the operation that caused them.
LEDGERS_OWN = {repairs.MemoryWithheld.type, repairs.MemoryReleased.type}

# For these, holding the role below the scope is enough. A name is logged with whichever write first needed it.
UPWARD = {
    claims.ClaimProposed.type,
    claims.ClaimChallenged.type,
    claims.ChallengeWithdrawn.type,
    claims.ClaimRetracted.type,
    memories.ReceiptIssued.type,
    rights.ScopeNamed.type,
    rights.AccountNamed.type,
    rights.RunNamed.type,
}

_lineage = lru_cache(maxsize=8192)(pseudonym_lineage)


class Roles:
    def __init__(self) -> None:
        # Account, then scope, to rank. A read-only grant permits no event, so it ranks 0.
        self._ranks: dict[str, dict[str, int]] = {}

    def holds(self, event: Event, role: Role, *, upward: bool = False) -> bool:
        return self.granted(event["actor"], role, event["scope"], upward=upward)

    def granted(self, account: str, role: Role, scope: str, *, upward: bool = False) -> bool:
        if account == OWNER:
            return True
        ranks, needed = self._ranks.get(account, {}), RANK[role]
        for each in _lineage(scope):
            if ranks.get(each, 0) >= needed:
                return True
        return upward and any(rank >= needed and each.startswith(scope) for each, rank in ranks.items())

    def require(self, event: Event, role: Role, *, upward: bool = False) -> None:
        if not self.holds(event, role, upward=upward):
            raise Fault(f"account {event['actor']} lacked the role {role}, which this {event['type']} needed")

    def check(self, event: Event) -> None:
        kind, facts = event["type"], event["facts"]
        if kind not in LEDGERS_OWN:
            self.require(event, NEEDS[kind], upward=kind in UPWARD)
        elif event["actor"] != OWNER:
            raise Fault(f"only the ledger itself logs a {kind}")
        if kind == rights.RoleGranted.type:
            rank = 0 if facts["read_only"] else RANK[facts["role"]]
            self._ranks.setdefault(facts["account"], {})[event["scope"]] = rank
        elif kind == rights.RoleRevoked.type:
            if self._ranks.get(facts["account"], {}).pop(event["scope"], None) is None:
                raise Fault("it revokes a grant that did not exist")
        elif kind == erasures.AccountForgotten.type:
            self._ranks.pop(facts["account"], None)
