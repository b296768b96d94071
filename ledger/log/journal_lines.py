"""The lines of a journal, and of a list of erasures. They hold envelopes alone. docs/format.md defines them."""

import hmac
from collections.abc import Iterator
from typing import Any

import orjson

from ledger.domain.events import Event, repairs, rights
from ledger.domain.events.erasures import ERASURES
from ledger.log import finding, reading, tree
from ledger.log.envelopes import hashed_bytes
from ledger.log.schema import FORMAT_VERSION, setting
from ledger.log.sql import Sql
from ledger.log.tree_head import encode_hash

KIND = "memory-ledger erasures"
LIST_MEMBERS = ("since", "root", "through", "count")
JOURNAL_MEMBERS = ("since", "root", "began", "id")

# A grant is among them because it may replace a stronger one.
_TAKING_AWAY = (rights.RoleGranted, rights.RoleRevoked, rights.TokenRevoked, rights.PolicySet)
REPEATED = frozenset({*ERASURES, *(kind.type for kind in (*_TAKING_AWAY, repairs.RevertMade, repairs.RevertUndone))})
"""The types of event that a restore repeats."""

RESTORE_RUN = "restore"
"""The `run` of the events that a restore repeated. No caller's run has this pseudonym."""

_EVENTS_AT_ONCE = 200


class Chain:
    """Each line's check covers the one before, so none can be changed, dropped or moved."""

    def __init__(self, sql: Sql) -> None:
        self._secret = bytes.fromhex(setting(sql, "secret") or "")
        self.last = ""
        self.ledger = self.next([""])

    def next(self, parts: list[Any]) -> str:
        text = "\n".join(map(str, [f"erasures\x00{self.last}", *parts]))
        self.last = hmac.digest(self._secret, text.encode(), "sha256").hex()
        return self.last


def repeated_positions(sql: Sql, after: int, through: int) -> list[int]:
    return finding.find(sql, finding.Selection(types=sorted(REPEATED)), after, through)


def header_line(sql: Sql, chain: Chain, since: int, **members: Any) -> bytes:
    """`members` are the last two of `LIST_MEMBERS` or of `JOURNAL_MEMBERS`."""
    sealed = {"since": since, "root": root_at(sql, since), **members}
    header = {"kind": KIND, "format": FORMAT_VERSION, "ledger": chain.ledger, **sealed}
    return line(header | {"check": chain.next(list(sealed.values()))})


def entry_lines(sql: Sql, chain: Chain, positions: list[int]) -> Iterator[bytes]:
    for start in range(0, len(positions), _EVENTS_AT_ONCE):
        for event in reading.envelopes_at(sql, positions[start : start + _EVENTS_AT_ONCE]).values():
            envelope, leaves = hashed_bytes(event).decode(), short_leaves(sql, named_by(event))
            yield line({"envelope": envelope, "leaves": leaves, "check": chain.next([envelope, *leaves])})


def named_by(event: Event) -> list[int]:
    """The earlier positions that give the event its meaning."""
    continued = [event["stream"]] if event["version"] > 1 else []
    return [*event["facts"].get("streams", ()), *event["facts"].get("positions", ()), *continued]


def short_leaves(sql: Sql, positions: list[int]) -> list[str]:
    """The start of the leaf hash at each position, which ties a line to one history."""
    query = "SELECT position, seal FROM envelopes WHERE position IN [?]"
    seals: dict[int, bytes] = dict(sql.rows(query, [positions]) if positions else ())
    return [seals[position].hex() for position in positions]


def root_at(sql: Sql, size: int) -> str:
    return encode_hash(tree.Frontier.stored(sql, size).root())


def line(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)
