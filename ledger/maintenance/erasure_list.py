"""The erasures since a position, as a file that a restore can repeat. It holds envelopes alone, so no erased data."""

import hmac
from collections.abc import Iterator
from itertools import islice

import orjson

from ledger.domain.errors import Invalid
from ledger.domain.events import Event
from ledger.domain.fields import Count
from ledger.engine.operation import Model
from ledger.log import reading, tree
from ledger.log.database import Database
from ledger.log.envelopes import hashed_bytes
from ledger.log.schema import FORMAT_VERSION, setting
from ledger.log.sql import Sql
from ledger.log.tree_head import encode_hash
from ledger.maintenance.json_lines import JsonLines, line
from projections import erasures

KIND = "memory-ledger erasures"
_BATCH = 200


class _Header(Model):
    kind: str = KIND
    format: int = FORMAT_VERSION
    ledger: str
    since: Count
    root: str
    through: Count
    count: Count
    check: str

    def sealed(self) -> str:
        return f"{self.since}\n{self.root}\n{self.through}\n{self.count}"


class _Entry(Model):
    envelope: str
    leaves: list[str]
    """The start of the leaf hash at each position that the erasure names, which ties it to one history."""
    check: str

    def sealed(self) -> str:
        return "\n".join([self.envelope, *self.leaves])


class _Chain:
    """Each line's check covers the one before, so none can be changed, dropped or moved."""

    def __init__(self, sql: Sql) -> None:
        self._secret = bytes.fromhex(setting(sql, "secret") or "")
        self._last = ""
        self.ledger = self.next("")

    def next(self, text: str) -> str:
        self._last = hmac.digest(self._secret, f"erasures\x00{self._last}\n{text}".encode(), "sha256").hex()
        return self._last


def _named(event: Event) -> list[int]:
    return [*event["facts"].get("streams", ()), *event["facts"].get("positions", ())]


def _leaves(sql: Sql, positions: list[int]) -> list[str]:
    return [leaf[:8].hex() for leaf in tree.stored_nodes(sql, [(0, position) for position in positions])]


def _root(sql: Sql, size: int) -> str:
    return encode_hash(tree.Frontier.stored(sql, size).root())


def list_erasures(database: Database, since: int = 0) -> str:
    with database.reading() as sql:
        head = reading.head(sql)
        if type(since) is not int or not 0 <= since <= head:
            raise Invalid(f"should be a position from 0 to {head}, where the log ends", "since")
        chain, positions = _Chain(sql), erasures.positions_after(sql, since)
        header = _Header(
            ledger=chain.ledger, since=since, root=_root(sql, since), through=head, count=len(positions), check=""
        )
        header.check = chain.next(header.sealed())
        lines, remaining = [line(header.model_dump())], iter(positions)
        while batch := list(islice(remaining, _BATCH)):
            for envelope in map(hashed_bytes, reading.envelopes_at(sql, batch).values()):
                entry = _Entry(
                    envelope=envelope.decode(), leaves=_leaves(sql, _named(orjson.loads(envelope))), check=""
                )
                entry.check = chain.next(entry.sealed())
                lines.append(line(entry.model_dump()))
    return b"".join(lines).decode()


class ErasureList:
    """A list being read. Its header is parsed at once, so that a wrong file is refused before any long work."""

    def __init__(self, lines: JsonLines) -> None:
        self._lines = lines
        self._header = lines.header(KIND, "a list of erasures", _Header)

    def after_backup(self, sql: Sql, size: int) -> Iterator[Event]:
        """The erasures that the restored log of `size` events lacks."""
        lines, chain = self._lines, _Chain(sql)
        self._check_header(sql, size, chain)
        for value in lines.values(self._header.count, "erasures"):
            entry = lines.parse(_Entry, value)
            if entry.check != chain.next(entry.sealed()):
                raise lines.refuse("it is damaged, or a line before it is missing")
            event: Event = orjson.loads(entry.envelope)
            expected = dict(zip(_named(event), entry.leaves, strict=True))
            expected[event["position"]] = tree.leaf_hash(entry.envelope.encode())[:8].hex()
            held = [position for position in expected if position <= size]
            if _leaves(sql, held) != [expected[position] for position in held]:
                raise self._forked()
            if event["position"] > size:
                yield event

    def _check_header(self, sql: Sql, size: int, chain: _Chain) -> None:
        header, refuse = self._header, self._lines.refuse
        if header.ledger != chain.ledger:
            raise refuse("these are another ledger's erasures")
        if header.check != chain.next(header.sealed()):
            raise refuse("it is damaged")
        if header.since > size:
            raise refuse(
                f"the list begins after position {header.since}, but the backup ends at {size}, which leaves a gap; "
                f"list the erasures since {size}"
            )
        if header.through < size:
            raise refuse(f"the list ends at position {header.through}, so it is older than the backup of {size} events")
        if header.root != _root(sql, header.since):
            raise self._forked()

    def _forked(self) -> Invalid:
        return self._lines.refuse("the list comes from a copy of the ledger whose history differs from the backup's")
