"""Whether the ledger could have decided each event, given those before it."""

from ledger.domain.events import CLAIM_EVENTS, Event
from ledger.domain.events.rights import AccountNamed, ScopeNamed
from ledger.log.pseudonyms import Pseudonyms
from ledger.log.schema import setting
from ledger.log.sql import Sql
from ledger.maintenance.verify.claims import Claims
from ledger.maintenance.verify.fault import Fault
from ledger.maintenance.verify.roles import Roles
from ledger.maintenance.verify.streams import Streams


class Rules:
    def __init__(self, sql: Sql, size: int) -> None:
        self._pseudonyms = Pseudonyms(bytes.fromhex(setting(sql, "secret") or ""))
        self._roles = Roles()
        self._streams = Streams(size, self._roles)
        self._claims = Claims(sql, self._roles)

    def check(self, event: Event) -> None:
        self._roles.check(event)
        self._streams.check(event)
        kind = event["type"]
        if kind in CLAIM_EVENTS:
            self._claims.check(event)
        elif kind == ScopeNamed.type and event["content"]:
            _same(self._pseudonyms.scope(event["content"]["name"]), event["scope"])
        elif kind == AccountNamed.type and event["content"]:
            _same(
                self._pseudonyms.account(event["content"]["name"], event["facts"].get("generation", 0)),
                event["facts"]["account"],
            )


def _same(computed: str, logged: str) -> None:
    if computed != logged:
        raise Fault("the name does not give its pseudonym under the ledger's secret")
