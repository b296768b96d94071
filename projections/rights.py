"""Who holds which role where, and which tokens work."""

from collections.abc import Iterable
from typing import NamedTuple

from ledger.domain.events import Event
from ledger.domain.events.erasures import AccountForgotten
from ledger.domain.events.rights import RoleGranted, RoleRevoked, TokenIssued, TokenRevoked
from ledger.domain.roles import RANK, Role
from ledger.domain.scopes import pseudonym_lineage, subtree
from ledger.log.sql import Row, Sql
from projections.base import Projection, Rows, Table, on
from projections.names import ACCOUNTS, SCOPES


class Rights(Projection):
    name = "rights"
    version = 2
    holds_content = False
    tables = (
        Table(
            "grants",
            "account TEXT, scope TEXT, role TEXT, read_only INTEGER, PRIMARY KEY (account, scope)",
            ("(scope)",),
            clustered=True,
        ),
        Table(
            "tokens",
            "stream INTEGER PRIMARY KEY, digest TEXT, account TEXT, scope TEXT, issued TEXT, expires TEXT",
            ("(digest)",),
        ),
        Table("ledger_role_changes", "account TEXT, position INTEGER, PRIMARY KEY (account, position)", clustered=True),
    )

    @on(RoleGranted)
    def grant(self, event: Event, rows: Rows) -> None:
        facts = event["facts"]
        self.revoke(event, rows)
        rows.add("grants", (facts["account"], event["scope"], facts["role"], int(facts["read_only"])))

    @on(RoleRevoked)
    def revoke(self, event: Event, rows: Rows) -> None:
        rows.execute(
            "DELETE FROM {grants} WHERE account = ? AND scope = ?", [event["facts"]["account"], event["scope"]]
        )
        rows.add("ledger_role_changes", (event["facts"]["account"], event["position"]))

    @on(TokenIssued)
    def issue_token(self, event: Event, rows: Rows) -> None:
        facts = event["facts"]
        token = (
            event["stream"],
            facts["digest"],
            facts["account"],
            event["scope"],
            event["time"],
            facts.get("expires"),
        )
        rows.add("tokens", token)

    @on(TokenRevoked)
    def revoke_token(self, event: Event, rows: Rows) -> None:
        rows.execute("DELETE FROM {tokens} WHERE stream = ?", [event["stream"]])

    @on(AccountForgotten)
    def forget_account(self, event: Event, rows: Rows) -> None:
        rows.execute("DELETE FROM {grants} WHERE account = ?", [event["facts"]["account"]])
        rows.execute("DELETE FROM {tokens} WHERE account = ?", [event["facts"]["account"]])


class Grant(NamedTuple):
    scope: str
    role: Role
    read_only: int


def grants_over(sql: Sql, account: str, scope: str) -> list[Grant]:
    """The account's grants on the scope and its ancestors."""
    query = "SELECT scope, role, read_only FROM grants WHERE account = ? AND scope IN [?]"
    return [Grant(*row) for row in sql.rows(query, [account, pseudonym_lineage(scope)])]


def role_changes(sql: Sql, accounts: Iterable[str]) -> list[int]:
    """The positions of every grant to these accounts, and of every revocation."""
    return sql.column("SELECT position FROM ledger_role_changes WHERE account IN [?]", [list(accounts)])


def holds_within(sql: Sql, account: str, scope: str, role: Role, *, write: bool) -> bool:
    """Whether the account has the role somewhere in the scope's subtree."""
    roles = [name for name, rank in RANK.items() if rank >= RANK[role]]
    query = (
        "SELECT 1 FROM grants WHERE account = ? AND scope >= ? AND scope < ? AND role IN [?] AND read_only <= ? LIMIT 1"
    )
    return sql.row(query, [account, *subtree(scope), roles, int(not write)]) is not None


def grants_under(sql: Sql, scope: str, after: tuple[str, str], limit: int) -> list[Row]:
    """(scope, account, role, read_only) for the subtree, by the names that a reader sees."""
    return sql.rows(
        f"""SELECT * FROM (
               SELECT coalesce(s.path, g.scope) AS path, coalesce(a.name, g.account) AS name, g.role, g.read_only
               FROM grants g LEFT JOIN {SCOPES} s ON s.scope = g.scope LEFT JOIN {ACCOUNTS} a ON a.account = g.account
               WHERE g.scope >= ? AND g.scope < ?) named
           WHERE (path, name) > (?, ?) ORDER BY path, name LIMIT ?""",
        [*subtree(scope), *after, limit],
    )


def token_expiry(sql: Sql, token: int) -> Row | None:
    """(expires,) for a token that has not been revoked."""
    return sql.row("SELECT expires FROM tokens WHERE stream = ?", [token])


def holdings(sql: Sql, account: str) -> tuple[int, int]:
    """How many grants and tokens the account has."""
    grants, tokens = (
        sql.value(f"SELECT count(*) FROM {table} WHERE account = ?", [account]) for table in ("grants", "tokens")
    )
    return grants, tokens


def accounts_only_under(sql: Sql, scope: str) -> list[str]:
    """The accounts that have a grant in a subtree, and none outside it."""
    outside = "SELECT 1 FROM grants o WHERE o.account = g.account AND NOT (o.scope >= ? AND o.scope < ?)"
    query = f"SELECT DISTINCT account FROM grants g WHERE scope >= ? AND scope < ? AND NOT EXISTS ({outside})"
    return sql.column(query, subtree(scope) * 2)
