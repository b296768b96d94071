"""The folders that hold an export with content, and how far each reaches. An erasure cannot reach into them."""

from ledger.log.schema import drop_setting, put_setting, settings_under
from ledger.log.sql import Sql

_PREFIX = "export:"


def note_export(sql: Sql, folder: str, position: int) -> None:
    """Records that the folder holds nothing that was erased up to the position."""
    put_setting(sql, _name(folder), str(position))


def drop_export(sql: Sql, folder: str) -> bool:
    return drop_setting(sql, _name(folder))


def content_exports(sql: Sql) -> dict[str, int]:
    """The position of each, by its folder."""
    return {name.removeprefix(":"): int(position) for name, position in settings_under(sql, _PREFIX).items()}


def stale_exports(sql: Sql, erasure: int) -> list[str]:
    """The folders that may still hold what the erasure at this position took."""
    return [folder for folder, position in content_exports(sql).items() if position < erasure]


def _name(folder: str) -> str:
    # `settings_under` finds only names that go on in ASCII.
    return f"{_PREFIX}:{folder.encode(errors='replace').decode()}"
