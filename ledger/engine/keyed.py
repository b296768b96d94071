"""Writes that can be fenced, and retried under an idempotency key."""

from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar

from pydantic import Field

from ledger.domain.decision import Decision
from ledger.domain.errors import Conflict, Forgotten
from ledger.domain.fields import Count, Text
from ledger.engine.call import Call
from ledger.engine.fingerprints import canonical, canonical_in_format_1
from ledger.engine.operation import Result, Write
from ledger.log.recorder import Keyed, fingerprint
from projections import erasures

KEY_HELP = "A retry with the same key and content returns the first result, and stores nothing."


class KeyedResult(Result):
    replayed: bool = Field(
        default=False, description="Whether this is the result of an earlier call with the same key."
    )


class FencedWrite(Write):
    default_since: ClassVar[int | None] = None
    """What stands for an absent `since`, against a forget."""

    since: Count | None = Field(
        default=None,
        description="A position noted before the work began. Refused if the scope or the id was erased after it.",
    )

    def check_fence(self, call: Call) -> None:
        if (since := self.default_since if self.since is None else self.since) is None:
            return
        call.require_in_log(since, "since")
        scope = call.scope
        if forgotten := call.memo(("fence", scope, since), lambda sql: erasures.first_forget_after(sql, scope, since)):
            advice = "" if self.since is not None else "; pass `since`, a position noted when this work began"
            raise Forgotten(f"{call.path!r} was forgotten at position {forgotten}{advice}", "since")
        self.check_id_fence(call, [(scope, id) for id in self.written_ids()])

    def check_id_fence(self, call: Call, written: Sequence[tuple[str, str]]) -> None:
        since = self.since
        if since is not None and written and call.memo(("last erasure",), erasures.last_position) > since:
            ids = [call.services.pseudonyms.id(scope, id) for scope, id in written]
            if deleted := erasures.first_deletion_after(call.sql, ids, since):
                raise Forgotten(f"an id that this writes was deleted at position {deleted}", "since")


class KeyedWrite(FencedWrite):
    """On a retry, `answer` is given the first attempt's events and outcome, so a key keeps no copy of its result."""

    key_per_account: ClassVar[bool] = False

    idempotency_key: Text | None = Field(default=None, description=KEY_HELP)

    def answer(self, call: Call, decision: Decision) -> KeyedResult:
        return KeyedResult(position=decision.position)

    def key(self, call: Call) -> str | None:
        if self.idempotency_key is None:
            return None
        # Two confinements of one account are two tenants, whose keys must not meet.
        account = call.actor + (call.confined_below or "") if self.key_per_account else ""
        return call.services.pseudonyms.key(call.scope, account, self.idempotency_key)

    def keyed(self, key: str, decision: Decision) -> Keyed:
        return Keyed(key, canonical(self), decision.outcome)

    def replay(self, call: Call, key: str) -> KeyedResult | None:
        if last := call.ahead.key_position(call.sql, key):
            return self._first_result(call, last)
        if self.key_per_account and call.confined_below:
            # Format 1 stored the key without the confinement. Only the very same call is a retry of that one.
            key = call.services.pseudonyms.key(call.scope, call.actor, self.idempotency_key or "")
            with suppress(Conflict):
                return self._first_result(call, last) if (last := call.ahead.key_position(call.sql, key)) else None
        return None

    def _first_result(self, call: Call, last: int) -> KeyedResult:
        ahead, sql = call.ahead, call.sql
        events = ahead.events_at(sql, [last])
        first_time = events[last]["idempotency"]
        if first_time["events"] > 1:
            events = ahead.events_at(sql, range(last - first_time["events"] + 1, last + 1))
        decision = Decision(last, "", call.actor, call.scope)
        decision.events, decision.outcome = list(events.values()), first_time["outcome"]
        if any(event["commitment"] and event["content"] is None for event in decision.events):
            raise Forgotten("what this key stored has since been erased", "idempotency_key")
        salts = ahead.salts_at(sql, [position for position, event in events.items() if event["commitment"]])
        forms = (canonical, canonical_in_format_1)
        if all(fingerprint(salts, form(self)) != first_time["fingerprint"] for form in forms):
            raise Conflict(f"this key was used for other content, at position {last}", "idempotency_key")
        result = self.answer(call, decision)
        result.replayed = True
        return result
