"""Writes that can be fenced, and retried under an idempotency key."""

from functools import cache
from typing import Any, ClassVar

import orjson
from pydantic import Field

from ledger.domain.errors import Conflict, Forgotten
from ledger.domain.events import Event
from ledger.domain.fields import Count, Text
from ledger.domain.roles import Caller
from ledger.engine.call import WriteCall
from ledger.engine.operation import Result, Write
from ledger.log import reading
from ledger.log.pseudonyms import Pseudonyms
from ledger.log.recorder import Keyed, fingerprint
from projections import erasures, idempotency

KEY_HELP = "A retry with the same key and content returns the first result, and stores nothing."


class KeyedResult(Result):
    replayed: bool = Field(
        default=False, description="Whether this is the result of an earlier call with the same key."
    )


class FencedWrite(Write):
    since: Count | None = Field(
        default=None,
        description="A position noted before the work began. The write is refused if its scope was forgotten after it.",
    )

    def check_fence(self, call: WriteCall, since: int | None) -> None:
        if since is None:
            return
        call.locate(since, "since")
        forgotten = call.memo(
            ("fence", call.scope, since), lambda sql: erasures.first_forget_after(sql, call.scope, since)
        )
        if forgotten:
            advice = "" if self.since is not None else "; pass `since`, a position noted when this work began"
            raise Forgotten(f"{call.path!r} was forgotten at position {forgotten}{advice}", "since")


class KeyedWrite(FencedWrite):
    """A subclass has `decide`, and `answer`, which builds the result from the events, on a retry too."""

    key_per_account: ClassVar[bool] = False
    default_since: ClassVar[int | None] = None

    idempotency_key: Text | None = Field(default=None, description=KEY_HELP)

    def decide(self, call: WriteCall) -> dict[str, Any]:
        """Returns what the result needs besides the events. That is permanent, so only fixed words and counts."""
        raise NotImplementedError

    def answer(self, call: WriteCall, events: list[Event], outcome: dict[str, Any]) -> KeyedResult:
        raise NotImplementedError

    def key(self, pseudonyms: Pseudonyms, caller: Caller) -> str:
        account = pseudonyms.account(caller.account) if self.key_per_account else ""
        return pseudonyms.key(pseudonyms.scope(self.scope), account, self.idempotency_key or "")

    def run(self, call: WriteCall) -> KeyedResult:
        self.check_fence(call, self.default_since if self.since is None else self.since)
        if self.idempotency_key is None:
            outcome = self.decide(call)
            return self.answer(call, call.save(), outcome)
        key = self.key(call.services.pseudonyms, call.caller)
        if not call.unit.is_unused(key) and (position := idempotency.position_of(call.unit.sql_for(key), key)):
            return self._replay(call, position)
        outcome = self.decide(call)
        return self.answer(call, call.save(Keyed(key, self._canonical(), outcome)), outcome)

    def _replay(self, call: WriteCall, last: int) -> KeyedResult:
        first_time = reading.envelopes_at(call.sql, [last])[last]["idempotency"]
        before = last - first_time["events"]
        events = reading.events_between(call.sql, before, last)
        if any(event["commitment"] and event["content"] is None for event in events):
            raise Forgotten("what this key stored has since been erased", "idempotency_key")
        if fingerprint(reading.salts_between(call.sql, before, last), self._canonical()) != first_time["fingerprint"]:
            raise Conflict(f"this key was used for other content, at position {last}", "idempotency_key")
        result = self.answer(call, events, first_time["outcome"])
        result.replayed = True
        return result

    def _canonical(self) -> bytes:
        """Defaults are left out, so that a field added in a later release changes no old fingerprint."""
        defaults = self._defaults()
        content = {name: value for name, value in self.__dict__.items() if value != defaults[name]}
        content.pop("since", None)
        content["op"] = self.op
        return orjson.dumps(content, option=orjson.OPT_SORT_KEYS)

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        return {name: field.get_default(call_default_factory=True) for name, field in cls.model_fields.items()}
