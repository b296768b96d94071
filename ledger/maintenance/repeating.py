"""Repeating erasures, revocations, reverts and holds on a ledger that was restored to a time before them.

The memories that an event names may differ in the backup, so each event is decided afresh, by the usual rules but
ignoring legal holds. Whatever an erasure took the first time, and the fresh decision would keep, is erased too.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

from ledger.domain.decision import Decision
from ledger.domain.events import Event
from ledger.domain.events.erasures import AccountForgotten, MemoryDeleted, ScopeForgotten, StagingDiscarded
from ledger.domain.events.memories import MemoryStaged, MemoryWritten
from ledger.domain.events.repairs import RevertMade, RevertUndone
from ledger.domain.events.rights import PolicySet, RoleGranted, RoleRevoked, TokenRevoked
from ledger.domain.roles import RANK, Caller
from ledger.domain.scopes import ROOT
from ledger.engine.batch import WriteBatch
from ledger.engine.call import Call, Services
from ledger.engine.engine import time_ordered_id
from ledger.log import finding, reading
from ledger.log.database import Database
from ledger.log.journal_lines import RESTORE_RUN
from ledger.log.pseudonyms import Pseudonyms
from ledger.log.schema import setting
from ledger.log.sql import Sql
from ledger.operations.authorship import may_delete
from ledger.operations.cascade import cascade
from ledger.operations.deletion import Deletion
from ledger.operations.forgetting import forget_account, forget_scope
from ledger.operations.repair.reversal import Reversal
from ledger.operations.repair.revert import undo_revert
from ledger.operations.repair.selection import selected_events
from projections import erasures, lineage, memories, policies, rights, staging

_GROUND = "Repeated by a restore"
_HOLD_FACTS = ("hold", "from_above")


def repeat(database: Database, sql: Sql, events: Iterable[Event], size: int) -> int:
    """Returns how many events it went through."""
    pseudonyms = Pseudonyms(bytes.fromhex(setting(sql, "secret") or ""))
    batch = WriteBatch(Services(database, pseudonyms, partial(datetime.now, UTC), time_ordered_id, {}), may_purge=False)
    batch.begin(sql)
    repeater, count = _Repeater(batch, size), 0
    for event in events:
        _STEPS[event["type"]](repeater, event)
        count += 1
    return count


class _Repeater:
    """Positions beyond `size` belong to the lost history, and mean nothing here."""

    def __init__(self, batch: WriteBatch, size: int) -> None:
        self._batch, self._size = batch, size
        # The stream of each repeated revert, by the stream that it had in the lost history.
        self._reverts: dict[int, int] = {}

    @contextmanager
    def _deciding(self, event: Event) -> Iterator[tuple[Call, Decision]]:
        call = self._batch.call(Caller(), ROOT)
        decision = call.decision(stores=False)
        decision.scope = event["scope"]
        yield call, decision
        for each in decision.events:
            each["run"] = RESTORE_RUN
            if each["type"] == MemoryDeleted.type:
                # An earlier repeat of the same operation may have taken what two entries shared.
                streams = each["facts"]["streams"]
                gone = set(call.sql.column("SELECT stream FROM erased_streams WHERE stream IN [?]", [streams]))
                each["facts"]["streams"] = [stream for stream in streams if stream not in gone]
        self._batch.append(decision, call.now)

    def _unerased(self, call: Call, streams: list[int]) -> dict[int, Event]:
        """The first event of each stream that the restored ledger has, and has not erased."""
        firsts = reading.events_at(call.sql, [stream for stream in streams if stream <= self._size])
        return {
            stream: first
            for stream, first in firsts.items()
            if first["content"] is not None or not erasures.erased_at(call.sql, first["scope"], stream)
        }

    def forget_scope(self, event: Event) -> None:
        with self._deciding(event) as (call, decision):
            forget_scope(call, decision, event["scope"])

    def forget_account(self, event: Event) -> None:
        with self._deciding(event) as (call, decision):
            forget_account(call, decision, event["facts"]["account"])

    def discard(self, event: Event) -> None:
        with self._deciding(event) as (call, decision):
            if dropped := self._unerased(call, event["facts"]["streams"]):
                used = {copy["idempotency"]["key"] for copy in dropped.values() if "idempotency" in copy}
                keys = [key for key in event["facts"]["keys"] if key in used]
                decision.add(StagingDiscarded, {"streams": list(dropped), "keys": keys})

    def delete(self, event: Event) -> None:
        facts = event["facts"]
        if "id" in facts or "memory" in facts:
            self._delete_id(event)
        positions = [position for position in facts["positions"] if position <= self._size]
        for position in positions if "revised" in facts else ():
            self._erase_revision(event, position)
        with self._deciding(event) as (call, decision):
            streams, positions = self._unerased(call, facts["streams"]), reading.with_content(call.sql, positions)
            if streams or positions:
                decision.add(MemoryDeleted, {"streams": list(streams), "positions": positions})
                cascade(call, decision)

    def _delete_id(self, event: Event) -> None:
        scope, derived = event["scope"], event["facts"].get("derived")
        with self._deciding(event) as (call, decision):
            unerased = self._unerased(call, event["facts"]["streams"])
            # The backup may have the id as a memory, or only as a staged copy.
            ids = [row.id for row in memories.by_streams(call.sql, list(unerased)).values()]
            ids += [copy["content"]["memory"]["id"] for copy in unerased.values() if copy["type"] == MemoryStaged.type]
            if not ids:
                return
            deletion = Deletion(call, decision)
            deletion.memory(scope, ids[0], call.memory(ids[0], scope), derived)
            # What the deleting account could not have deleted is withheld, as it was then.
            deletion.treat_descendants(derived, partial(may_delete, call, account=event["actor"]))
            deletion.log()
            cascade(call, decision)

    def _erase_revision(self, event: Event, position: int) -> None:
        with self._deciding(event) as (call, decision):
            revision = reading.events_at(call.sql, [position])[position]
            if revision["type"] != MemoryWritten.type or revision["content"] is None:
                return
            deletion, stream = Deletion(call, decision), revision["stream"]
            if not deletion.earlier_revision(memories.by_streams(call.sql, [stream])[stream], position):
                # It is the current revision in the backup, so the memory returns to an earlier one or is deleted.
                itself = lineage.Edge(position, 0, stream, revision["scope"], 0, 0)
                deletion.erase_descendants([itself], lambda scope, id, row: bool(row and row.stream == stream))
            deletion.log()
            cascade(call, decision)

    def limit_grant(self, event: Event) -> None:
        """A later grant may take rights away, but gives none."""
        facts = event["facts"]
        with self._deciding(event) as (call, decision):
            for held in rights.grants_over(call.sql, facts["account"], event["scope"]):
                if held.scope != event["scope"]:
                    continue
                if event["type"] == RoleRevoked.type:
                    decision.add(RoleRevoked, facts)
                    return
                role, read_only = (
                    min(held.role, facts["role"], key=RANK.__getitem__),
                    held.read_only or facts["read_only"],
                )
                if (role, read_only) != (held.role, held.read_only):
                    decision.add(RoleGranted, facts | {"role": role, "read_only": bool(read_only)})

    def revoke_token(self, event: Event) -> None:
        with self._deciding(event) as (call, decision):
            if event["stream"] <= self._size and rights.token_expiry(call.sql, event["stream"]):
                decision.add(TokenRevoked, {}, after=(event["stream"], 1))

    def set_hold(self, event: Event) -> None:
        with self._deciding(event) as (call, decision):
            own = dict(policies.settings_over(call.sql, event["scope"])).get(event["scope"], {})
            then, now = (
                {name: facts[name] for name in _HOLD_FACTS if facts.get(name)} for facts in (own, event["facts"])
            )
            if now != then:
                decision.add(PolicySet, {name: own[name] for name in own if name not in _HOLD_FACTS} | now)

    def revert(self, event: Event) -> None:
        facts, size = event["facts"], self._size
        after, through = min(facts["after"], size), min(facts["through"], size)
        actors = [facts["account"]] if "account" in facts else None
        wanted = finding.Selection(event["scope"], None, actors, facts.get("runs"))
        with self._deciding(event) as (call, decision):
            selected = selected_events(call, wanted, after, through)
            if facts["through"] > size:
                # What was staged before the window may have been published in its lost part, and then made void.
                staged = finding.find(call.sql, wanted._replace(types=[MemoryStaged.type]), 0, after)
                waiting = set(staging.waiting(call.sql, event["scope"])).intersection(staged)
                selected = [*reading.envelopes_at(call.sql, waiting).values(), *selected]
            if selected:
                made = decision.add(RevertMade, facts | {"after": after, "through": through}, {"ground": _GROUND})
                self._reverts[event["stream"]] = made["stream"]
                Reversal(call, decision, made["stream"]).revert(selected, _GROUND)
                cascade(call, decision)

    def undo(self, event: Event) -> None:
        with self._deciding(event) as (call, decision):
            stream = event["stream"] if event["stream"] <= self._size else self._reverts.get(event["stream"])
            if not (stream and finding.find(call.sql, finding.Selection(types=[RevertMade.type]), stream - 1, stream)):
                return
            # Successive journals may each have the undo.
            if not reading.stream_positions(call.sql, stream, after_version=1):
                undo_revert(call, decision, stream, _GROUND)
                cascade(call, decision)


_STEPS = {
    ScopeForgotten.type: _Repeater.forget_scope,
    AccountForgotten.type: _Repeater.forget_account,
    StagingDiscarded.type: _Repeater.discard,
    MemoryDeleted.type: _Repeater.delete,
    RoleGranted.type: _Repeater.limit_grant,
    RoleRevoked.type: _Repeater.limit_grant,
    TokenRevoked.type: _Repeater.revoke_token,
    PolicySet.type: _Repeater.set_hold,
    RevertMade.type: _Repeater.revert,
    RevertUndone.type: _Repeater.undo,
}
