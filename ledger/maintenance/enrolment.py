"""Checking a user's projection, and giving any projection a fresh set of tables."""

import re
from collections.abc import Sequence

from ledger.domain.errors import Conflict, Invalid
from ledger.domain.events import EVENT_TYPES
from ledger.domain.events.erasures import ERASURES
from ledger.log import reading
from ledger.log.schema import VIEW_NAMES
from ledger.log.sql import Sql
from ledger.maintenance.user_tables import check_table, unmakeable
from projections import cursors
from projections.base import Projection, Table
from projections.cursors import NEW_SUFFIX, Cursor, Kind
from projections.registry import BUILT_IN
from projections.runner import Runner

# Short enough for PostgreSQL once a suffix is added, and read alike by both databases without quotes.
_NAME = re.compile(r"(?!.*__|ledger_|sqlite_|pg_)[a-z][a-z0-9_]{0,39}")


def checked(projection: object) -> Projection:
    """A user's projection, given as an instance or a class."""
    if isinstance(projection, type) and issubclass(projection, Projection):
        try:
            projection = projection()
        except TypeError as error:
            raise Invalid(f"cannot be made without arguments, so pass an instance: {error}", "projection") from None
    if not isinstance(projection, Projection):
        raise Invalid("should be a subclass of ledger.Projection, or an instance of one", "projection")
    if not (isinstance(projection.tables, Sequence) and all(isinstance(each, Table) for each in projection.tables)):
        raise Invalid("its `tables` should be a list of ledger.Table", "projection")
    for name in (getattr(projection, "name", None), *(table.name for table in projection.tables)):
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise Invalid(
                f"{name!r} cannot name a projection or a table: use up to 40 lower-case letters, digits and single "
                "underscores, and do not begin with ledger_, sqlite_ or pg_",
                "projection",
            )
    for table in projection.tables:
        check_table(table)
    if projection.name in ("search", *(built_in.name for built_in in BUILT_IN)):
        raise Invalid(f"{projection.name} is the name of a built-in projection", "projection")
    if unknown := sorted(projection.folded_types() - EVENT_TYPES.keys()):
        raise Invalid(f"{projection.name} folds {unknown[0]!r}, which is no type of event", "projection")
    missed = [kind for kind in ERASURES if kind not in projection.folded_types()]
    if missed and projection.holds_content and type(projection).fold is Projection.fold:
        raise Invalid(
            f"{projection.name} would keep what {missed[0]} erases: add a method marked @on(*ERASURES), "
            "or set holds_content = False if its tables hold nothing from an event's content",
            "projection",
        )
    return projection


def enrol(sql: Sql, projection: Projection, kind: Kind) -> Cursor:
    """Makes empty tables, live or beside the live ones, and their cursor."""
    names, suffix = [table.name for table in projection.tables], NEW_SUFFIX if kind == "new" else ""
    if projection not in BUILT_IN:
        _require_free(sql, projection, names)
    tables, head = [name + suffix for name in names], reading.head(sql)
    if earlier := cursors.of_kind(sql, kind).get(projection.name):
        earlier.retire(sql)
    try:
        Runner([projection], suffix).create_tables(sql)
    except Exception as error:
        if projection not in BUILT_IN and sql.is_mistake(error, may_write=True):
            raise unmakeable(f"a table of {projection.name}", error) from None
        raise
    for table in tables:
        sql.catalog.adopt(table, holds_content=projection.holds_content)
    cursor = Cursor(kind, projection.name, tables, head, 0, projection.version, projection.holds_content)
    cursor.save(sql)
    return cursor


def require_version(projection: Projection, cursor: Cursor) -> None:
    if cursor.version != projection.version:
        raise Conflict(f"version {cursor.version} of {cursor.name} has taken over from version {projection.version}")


def _require_free(sql: Sql, projection: Projection, names: list[str]) -> None:
    every = cursors.every(sql)
    own = {
        table for cursor in every if (cursor.kind, cursor.name) == ("live", projection.name) for table in cursor.tables
    }
    others = {table for cursor in every if cursor.name != projection.name for table in cursor.tables}
    taken = {table.lower() for table in {*sql.tables(), *VIEW_NAMES} - own} | {
        table.removesuffix(NEW_SUFFIX) for table in others
    }
    if clash := sorted(taken.intersection(names)):
        raise Conflict(f"the table {clash[0]} exists, and is not one of {projection.name}'s; choose another name")
