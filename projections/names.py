"""Where to find the names behind the pseudonyms of scopes, accounts and runs."""

from collections.abc import Iterable
from itertools import count

from ledger.domain.events import Event
from ledger.domain.events.erasures import AccountForgotten, ScopeForgotten
from ledger.domain.events.rights import AccountNamed, RunNamed, ScopeNamed
from ledger.domain.roles import OWNER
from ledger.domain.scopes import ROOT, subtree
from ledger.log.pseudonyms import Pseudonyms
from ledger.log.sql import Row, Sql
from projections.base import Projection, Rows, Table, on
from projections.ordering import label_at, streams_by_name

# To select from, with the names beside the pseudonyms.
SCOPES = f"(SELECT scope, stream, {label_at('n.stream')} AS path FROM scopes n)"
ACCOUNTS = f"(SELECT account, stream, {label_at('n.stream')} AS name FROM accounts n WHERE stream IS NOT NULL)"


class Names(Projection):
    name = "names"
    version = 2
    holds_content = False
    tables = (
        Table("scopes", "stream INTEGER PRIMARY KEY, scope TEXT", ("(scope)",)),
        # A forgotten account keeps its row, with no stream.
        Table("accounts", "account TEXT PRIMARY KEY, stream INTEGER", clustered=True),
        Table("ledger_runs", "stream INTEGER PRIMARY KEY, run TEXT, scope TEXT", ("(run, scope)", "(scope)")),
    )

    @on(ScopeNamed)
    def name_scope(self, event: Event, rows: Rows) -> None:
        if event["content"]:
            rows.add("scopes", (event["stream"], event["scope"]))

    @on(RunNamed)
    def name_run(self, event: Event, rows: Rows) -> None:
        if event["content"]:
            rows.add("ledger_runs", (event["stream"], event["run"], event["scope"]))

    @on(AccountNamed, AccountForgotten)
    def name_or_forget_account(self, event: Event, rows: Rows) -> None:
        rows.execute("DELETE FROM {accounts} WHERE account = ?", [event["facts"]["account"]])
        rows.add("accounts", (event["facts"]["account"], event["stream"] if event["content"] else None))

    @on(ScopeForgotten)
    def forget_scope(self, event: Event, rows: Rows) -> None:
        for table in ("{scopes}", "{ledger_runs}"):
            rows.execute(f"DELETE FROM {table} WHERE scope >= ? AND scope < ?", subtree(event["scope"]))


def scope_is_named(sql: Sql, scope: str) -> bool:
    return scope == ROOT or sql.row("SELECT 1 FROM scopes WHERE scope = ?", [scope]) is not None


def run_is_named(sql: Sql, run: str, scope: str) -> bool:
    return sql.row("SELECT 1 FROM ledger_runs WHERE run = ? AND scope = ?", [run, scope]) is not None


def naming_stream(sql: Sql, account: str) -> int | None:
    """The stream that holds the account's name, if the ledger has it."""
    stream: int | None = sql.value("SELECT stream FROM accounts WHERE account = ?", [account])
    return stream


def current_account(sql: Sql, pseudonyms: Pseudonyms, name: str) -> tuple[str, int]:
    """The pseudonym that a name stands for now, and how many forgotten accounts had the name before."""
    forgotten = "SELECT 1 FROM accounts WHERE account = ? AND stream IS NULL"
    accounts = ((pseudonyms.account(name, generation), generation) for generation in count())
    return next(each for each in accounts if name == OWNER or not sql.row(forgotten, each[:1]))


def scope_names(sql: Sql, scopes: Iterable[str]) -> dict[str, str]:
    """Each pseudonym's path, or the pseudonym itself where the ledger no longer has one."""
    return _names(sql, f"SELECT scope, path FROM {SCOPES} s WHERE scope IN [?]", scopes, ROOT)


def account_names(sql: Sql, accounts: Iterable[str]) -> dict[str, str]:
    """As `scope_names`, for accounts."""
    return _names(sql, f"SELECT account, name FROM {ACCOUNTS} a WHERE account IN [?]", accounts, OWNER)


def _names(sql: Sql, query: str, pseudonyms: Iterable[str], built_in: str) -> dict[str, str]:
    names = {pseudonym: pseudonym for pseudonym in pseudonyms}
    if unknown := [pseudonym for pseudonym in names if pseudonym != built_in]:
        names.update(sql.rows(query, [unknown]))
    return names


def scopes_below(
    sql: Sql, scope: str, after: str, limit: int, having: str = "TRUE", values: Iterable[object] = ()
) -> list[Row]:
    """(pseudonym, path) of the named scopes strictly below a scope whose paths sort after `after`, by path.

    `having` is a further condition, on the scope `s`.
    """
    found: list[Row] = []
    query = f"SELECT s.scope, s.path FROM {SCOPES} s WHERE s.stream IN [?] AND s.scope || '' <> ? AND {having}"
    for streams in streams_by_name(sql, "scopes", "stream", subtree(scope), after, limit + 1):
        found += sorted(sql.rows(query, [streams, scope, *values]), key=lambda row: row[1])
        if len(found) >= limit:
            break
    return found[:limit]
