"""How far each set of tables has got that is not folded inside the write itself.

Such tables may still hold what a later erasure removed, so an erasure is not complete until every cursor is past it.
"""

import secrets
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal

import orjson

from ledger.domain.fields import MAX_POSITION
from ledger.log.schema import drop_setting, put_setting, settings_under
from ledger.log.sql import Sql

# A user's projection; the copy that a rebuild fills; or what a rebuild replaced, on its way to being dropped.
Kind = Literal["live", "new", "old"]

NEW_SUFFIX = "__new"
_PREFIX = "cursor:"
_SWAPPED = "swapped:"


@dataclass
class Cursor:
    kind: Kind
    name: str
    tables: list[str]
    began: int
    """Where the log ended when the tables were made. What was erased by then never reached them."""
    position: int = 0
    version: int = 0
    holds_content: bool = True
    failure: str | None = None
    """The class of what the fold raised at the next event. Its message could quote content, so it is not kept."""
    saved_at: float = field(default=0.0, compare=False)

    @property
    def clean_through(self) -> int:
        """The tables hold nothing that was erased up to this position."""
        return max(self.began, self.position) if self.holds_content else MAX_POSITION

    def save(self, sql: Sql) -> None:
        self.saved_at = time.time()
        put_setting(sql, self._key, orjson.dumps(asdict(self)).decode())

    def remove(self, sql: Sql) -> None:
        drop_setting(sql, self._key)

    def retire(self, sql: Sql) -> None:
        """Removes the cursor, and sets its tables aside to be dropped."""
        self.remove(sql)
        set_aside(sql, self.tables, self.clean_through)

    @property
    def _key(self) -> str:
        return f"{_PREFIX}{self.kind}:{self.name}"


def every(sql: Sql) -> list[Cursor]:
    return [Cursor(**orjson.loads(value)) for value in settings_under(sql, _PREFIX).values()]


def of_kind(sql: Sql, kind: Kind) -> dict[str, Cursor]:
    return {cursor.name: cursor for cursor in every(sql) if cursor.kind == kind}


def set_aside(sql: Sql, tables: Sequence[str], clean_through: int) -> None:
    """Renames those of the tables that exist. Dropping a large one takes too long for one hold of the lock."""
    name = f"ledger_old_{secrets.token_hex(4)}"
    renamed = {table: f"{name}_{number}" for number, table in enumerate(sorted(sql.tables() & set(tables)))}
    for table, aside in renamed.items():
        sql.catalog.rename(table, aside)
    if renamed:
        Cursor("old", name, list(renamed.values()), began=clean_through).save(sql)


def note_swap(sql: Sql, name: str) -> None:
    put_setting(sql, _SWAPPED + name, secrets.token_hex(8))


def swaps(sql: Sql) -> dict[str, str]:
    """For each projection that was ever rebuilt, a mark that changes each time."""
    return settings_under(sql, _SWAPPED)
