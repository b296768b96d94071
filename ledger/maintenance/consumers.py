"""The saved positions of the feed's named consumers."""

import re

from ledger.domain.errors import Invalid
from ledger.log.database import Database
from ledger.log.schema import drop_setting, put_setting, setting, settings_under
from ledger.log.sql import Sql

_PREFIX = "consumer:"


def _key(name: object) -> str:
    if not (isinstance(name, str) and re.fullmatch(r"[\w.-]{1,100}", name, re.ASCII)):
        raise Invalid("should be 1 to 100 letters, digits, dots, dashes or underscores", "consumer")
    return _PREFIX + name


def saved_position(database: Database, name: str) -> int:
    """Returns 0 for a new consumer."""
    with database.reading() as sql:
        return int(setting(sql, _key(name)) or 0)


def save_position(database: Database, name: str, position: int) -> None:
    with database.writing() as sql:
        put_setting(sql, _key(name), str(position))


def drop(database: Database, name: str) -> bool:
    with database.writing() as sql:
        return drop_setting(sql, _key(name))


def positions(sql: Sql) -> dict[str, int]:
    return {name: int(position) for name, position in settings_under(sql, _PREFIX).items()}
