"""Whether the ledger could have decided each event, given those before it."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from ledger.domain.events import CLAIM_EVENTS, DomainEvent, Event, claims, erasures, graph, memories, repairs, rights
from ledger.log.envelopes import USUAL_FACTS
from ledger.log.pseudonyms import SCOPE_PSEUDONYM, Pseudonyms
from ledger.log.schema import FORMAT_1_THROUGH, setting
from ledger.log.sql import Sql
from ledger.maintenance.verify.claims import Claims
from ledger.maintenance.verify.erasing import Erasing
from ledger.maintenance.verify.fault import Fault
from ledger.maintenance.verify.policies import Policies
from ledger.maintenance.verify.repairs import Repairs
from ledger.maintenance.verify.revisions import Revisions
from ledger.maintenance.verify.roles import Roles
from ledger.maintenance.verify.streams import WRITTEN, Streams

_VERSIONS = (memories.MemoryWritten, graph.RelationRecorded, graph.EvidenceRecorded)
_GUARDED = (
    *_VERSIONS,
    memories.MemoryStaged,
    memories.MemoryRetired,
    memories.MemorySuperseded,
    erasures.MemoryDeleted,
)
_CHANGE_RIGHTS = (rights.RoleGranted, rights.RoleRevoked, rights.PolicySet, erasures.AccountForgotten)


class Rules:
    def __init__(self, sql: Sql, size: int) -> None:
        self._pseudonyms = Pseudonyms(bytes.fromhex(setting(sql, "secret") or ""))
        self._roles, self._streams = roles, streams = Roles(), Streams(size)
        self._policies = policies = Policies(roles)
        # Each (scope, account) that has written an ordinary memory since rights last changed.
        self._may_write: dict[tuple[str, str], tuple[str, str]] = {}
        self._checks: dict[str, list[Callable[[Event], None]]] = defaultdict(list)

        old = int(setting(sql, FORMAT_1_THROUGH) or 0)
        revisions, erasing = Revisions(streams, roles, policies, old), Erasing(sql, streams, roles, policies, old)
        repairing, claim_rules = Repairs(sql, streams, roles), Claims(sql, roles)
        self._on(_GUARDED, policies.require_unguarded)
        self._on(_CHANGE_RIGHTS, lambda event: self._may_write.clear())
        self._on([rights.PolicySet], policies.replace)
        self._on([rights.ScopeNamed, rights.AccountNamed, rights.RunNamed], self._check_name)
        self._on([memories.MemoryWritten], revisions.write)
        self._on([memories.MemoryStaged], revisions.stage)
        self._on([memories.MemoryRetired], revisions.retire)
        self._on([memories.MemorySuperseded], revisions.supersede)
        self._on([memories.ProcedureApproved, memories.ProcedureRejected], revisions.review)
        self._on([memories.ProcedureApproved, claims.ClaimAdmitted], self._check_four_eyes)
        self._on(_VERSIONS, lambda event: repairing.copy(event) if "copies" in event["facts"] else None)
        self._on([repairs.RevertMade, repairs.RevertUndone], repairing.begin)
        self._on([repairs.WritesVoided, repairs.WritesRestored], repairing.reassess)
        self._on([erasures.ScopeForgotten], erasing.forget_scope)
        self._on([erasures.AccountForgotten], erasing.forget_account)
        self._on([erasures.StagingDiscarded], erasing.discard)
        self._on([erasures.MemoryDeleted], erasing.delete)
        for kind in CLAIM_EVENTS:
            self._checks[kind].append(claim_rules.check)

    def _on(self, kinds: Iterable[type[DomainEvent]], check: Callable[[Event], None]) -> None:
        for kind in kinds:
            self._checks[kind.type].append(check)

    def check(self, event: Event) -> None:
        stream, writer = event["stream"], (event["scope"], event["actor"])
        is_usual = stream == event["position"] and event["type"] == WRITTEN and event["facts"] == USUAL_FACTS
        if is_usual and event["version"] == 1 and (allowed := self._may_write.get(writer)):
            self._streams.begin_memory(stream, *allowed)
            return
        if not SCOPE_PSEUDONYM.fullmatch(event["scope"]):
            raise Fault("its scope is no pseudonym")
        self._roles.check(event)
        self._streams.extend(event)
        for check in self._checks[event["type"]]:
            check(event)
        if is_usual:
            self._may_write[writer] = writer

    def _check_four_eyes(self, event: Event) -> None:
        self._policies.require_four_eyes(event, self._streams.authors[event["stream"]])

    def _check_name(self, event: Event) -> None:
        if not event["content"]:
            return
        name, facts, pseudonyms = event["content"]["name"], event["facts"], self._pseudonyms
        if event["type"] == rights.ScopeNamed.type:
            same = pseudonyms.scope(name) == event["scope"]
        elif event["type"] == rights.RunNamed.type:
            same = pseudonyms.run(name) == event["run"]
        else:
            same = pseudonyms.account(name, facts.get("generation", 0)) == facts["account"]
        if not same:
            raise Fault("the name does not give its pseudonym under the ledger's secret")
