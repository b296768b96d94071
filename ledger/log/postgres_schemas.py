"""Choosing the one schema of a search path that a ledger lives in."""

import re

from ledger.domain.errors import Invalid
from ledger.log.sql import Sql

_LONGEST_NAME_BYTES = 63
_OPTION = re.compile(r"(?:^|\s)(?:-c\s*|--)search[_-]path=((?:\\.|\S)*)", re.IGNORECASE)
_NAME = r'\s*("(?:[^"]|"")+"|[^\s,"][^\s,]*)\s*'
# For each schema that exists: whether this role may read a ledger there, and whether it owns that ledger.
_SCHEMAS = """SELECT n.nspname::text, has_table_privilege(c.oid, 'SELECT'), c.relowner = to_regrole(quote_ident(user))
    FROM pg_namespace n LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = 'ledger_meta'
    WHERE n.nspname::text IN [?]"""


def split_options(options: str) -> tuple[str | None, str]:
    """The search path that libpq's `options` set, if any, and the other options."""
    paths = _OPTION.findall(options)
    return re.sub(r"\\(.)", r"\1", paths[-1]) if paths else None, _OPTION.sub("", options).strip()


def choose_schema(sql: Sql, search_path: str) -> str:
    """The first schema of the path, whether or not it exists. `$user` counts only if it exists, as in PostgreSQL.

    PostgreSQL itself passes over a missing schema. Tenants would then share the next one, until their own appeared.
    """
    user, names = sql.value("SELECT user::text"), _names(search_path)
    path = [user if name == "$user" else name for name in names]
    found = {name: (readable, owned) for name, readable, owned in sql.rows(_SCHEMAS, [path])}
    if names[0] == "$user" and user not in found and len(path) > 1:
        del names[0], path[0]
    ledgers = [name for name in path if name in found and found[name][0]]
    if not ledgers or ledgers[0] == path[0]:
        return path[0]
    # The role's own schema was made after the role's ledger.
    if names[0] == "$user" and found[ledgers[0]][1]:
        return ledgers[0]
    raise Invalid(
        f"the search_path begins with {path[0]}, which holds no ledger, and goes on to {ledgers[0]}, which does; "
        f"name only the schema that you mean, as in ?options=-csearch_path%3D{path[0]}",
        "db",
    )


def _names(search_path: str) -> list[str]:
    spelled = re.findall(_NAME, search_path) if re.fullmatch(rf"{_NAME}(?:,{_NAME})*", search_path) else []
    # PostgreSQL lowers only the ASCII letters of a name that is not quoted.
    names = [name[1:-1].replace('""', '"') if name[0] == '"' else name.encode().lower().decode() for name in spelled]
    names = [name for name in names if name not in ("pg_catalog", "pg_temp")]
    if not names:
        raise Invalid(f"the search_path {search_path!r} names no schema for the ledger", "db")
    if len(names[0].encode()) > _LONGEST_NAME_BYTES:
        # PostgreSQL would cut it short, perhaps to another tenant's.
        raise Invalid(f"the name of a schema has at most {_LONGEST_NAME_BYTES} bytes", "db")
    return names
