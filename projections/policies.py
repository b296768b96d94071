"""Each scope's policy settings, now and at every earlier position."""

from collections.abc import Iterator
from typing import Any

import orjson

from ledger.domain.events import Event
from ledger.domain.events.rights import PolicySet
from ledger.domain.fields import MAX_POSITION
from ledger.domain.policy import Policy, in_force
from ledger.domain.scopes import pseudonym_lineage, subtree
from ledger.log.sql import Sql
from projections.base import OPEN, Projection, Rows, Table, on

Settings = list[tuple[str, dict[str, Any]]]


class Policies(Projection):
    name = "policies"
    holds_content = False
    tables = (
        Table(
            "ledger_policies", "since INTEGER PRIMARY KEY, until INTEGER, scope TEXT, facts TEXT", ("(scope, until)",)
        ),
    )

    @on(PolicySet)
    def replace(self, event: Event, rows: Rows) -> None:
        position, scope = event["position"], event["scope"]
        rows.execute("UPDATE {ledger_policies} SET until = ? WHERE scope = ? AND until = ?", [position, scope, OPEN])
        rows.add("ledger_policies", (position, OPEN, scope, orjson.dumps(event["facts"]).decode()))


def _settings(sql: Sql, where: str, values: list[Any], at: int) -> Settings:
    query = f"SELECT scope, facts FROM ledger_policies WHERE {where} AND until > ? AND since + 0 <= ?"
    return [(scope, orjson.loads(facts)) for scope, facts in sql.rows(query, [*values, at, at])]


def settings_over(sql: Sql, scope: str, at: int = MAX_POSITION) -> Settings:
    """Those of the scope and its ancestors."""
    return _settings(sql, "scope IN [?]", [pseudonym_lineage(scope)], at)


def settings_below(sql: Sql, scope: str) -> Settings:
    return _settings(sql, "scope > ? AND scope < ?", [*subtree(scope)], MAX_POSITION)


def policies_since(sql: Sql, scope: str, position: int) -> Iterator[Policy]:
    """The policy in force in a scope at a position, and after each later change."""
    changes = "SELECT since FROM ledger_policies WHERE scope IN [?] AND since + 0 > ?"
    for at in (position, *sql.column(changes, [pseudonym_lineage(scope), position])):
        yield in_force(scope, settings_over(sql, scope, at))
