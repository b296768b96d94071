"""The names behind the pseudonyms of scopes and accounts."""

from collections.abc import Iterable

from ledger.domain.events import Event
from ledger.domain.events.erasures import AccountForgotten, ScopeForgotten
from ledger.domain.events.rights import AccountNamed, ScopeNamed
from ledger.domain.roles import OWNER
from ledger.domain.scopes import ROOT, subtree
from ledger.log.sql import Row, Sql
from projections.base import Projection, Rows, Table, on

# A whole path can be too long for a PostgreSQL index, so paths are indexed by this many characters.
_INDEXED = 600


class Names(Projection):
    name = "names"
    tables = (
        Table("scopes", "scope TEXT PRIMARY KEY, path_start TEXT, path TEXT", ("(path_start)",), clustered=True),
        Table("accounts", "account TEXT PRIMARY KEY, name TEXT, stream INTEGER", clustered=True),
    )

    @on(ScopeNamed)
    def name_scope(self, event: Event, rows: Rows) -> None:
        if content := event["content"]:
            rows.add("scopes", (event["scope"], content["name"][:_INDEXED], content["name"]))

    @on(AccountNamed)
    def name_account(self, event: Event, rows: Rows) -> None:
        if content := event["content"]:
            rows.add("accounts", (event["facts"]["account"], content["name"], event["stream"]))

    @on(ScopeForgotten)
    def forget_scope(self, event: Event, rows: Rows) -> None:
        rows.execute("DELETE FROM {scopes} WHERE scope >= ? AND scope < ?", subtree(event["scope"]))

    @on(AccountForgotten)
    def forget_account(self, event: Event, rows: Rows) -> None:
        rows.execute("DELETE FROM {accounts} WHERE account = ?", [event["facts"]["account"]])


def scope_is_named(sql: Sql, scope: str) -> bool:
    return scope == ROOT or sql.row("SELECT 1 FROM scopes WHERE scope = ?", [scope]) is not None


def naming_stream(sql: Sql, account: str) -> int | None:
    """The stream that holds the account's name, if the ledger has it."""
    stream: int | None = sql.value("SELECT stream FROM accounts WHERE account = ?", [account])
    return stream


def scope_names(sql: Sql, scopes: Iterable[str]) -> dict[str, str]:
    """Each pseudonym's path, or the pseudonym itself where the ledger no longer has one."""
    return _names(sql, "SELECT scope, path FROM scopes WHERE scope IN [?]", scopes, ROOT)


def account_names(sql: Sql, accounts: Iterable[str]) -> dict[str, str]:
    """As `scope_names`, for accounts."""
    return _names(sql, "SELECT account, name FROM accounts WHERE account IN [?]", accounts, OWNER)


def _names(sql: Sql, query: str, pseudonyms: Iterable[str], built_in: str) -> dict[str, str]:
    names = {pseudonym: pseudonym for pseudonym in pseudonyms}
    if unknown := [pseudonym for pseudonym in names if pseudonym != built_in]:
        names.update(sql.rows(query, [unknown]))
    return names


def scopes_below(
    sql: Sql, path: str, after: str, limit: int, having: str = "TRUE", values: Iterable[object] = ()
) -> list[Row]:
    """(pseudonym, path) of the named scopes strictly below `path` that sort after `after`, by path.

    `having` is a further condition, on the scope `s`.
    """
    low, high = ("", None) if path == ROOT else subtree(path + "/")
    low = max(low, after)
    bounds, parameters = "s.path_start >= ? AND s.path > ?", [low[:_INDEXED], low]
    if high:
        bounds += " AND s.path_start <= ? AND s.path < ?"
        parameters += [high[:_INDEXED], high]
    return sql.rows(
        f"SELECT s.scope, s.path FROM scopes s WHERE {bounds} AND {having} ORDER BY s.path_start, s.path LIMIT ?",
        [*parameters, *values, limit],
    )
