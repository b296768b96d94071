"""The names to show on events. A name that was erased never returns to the events that came before."""

from collections import defaultdict
from collections.abc import Collection

from ledger.domain.events import Event
from ledger.domain.scopes import pseudonym_lineage
from ledger.log.sql import Sql
from projections import erasures, names
from projections.ordering import label_at


class EventNames:
    """Gives a name where the ledger has one for that event, and the pseudonym elsewhere."""

    def __init__(self, sql: Sql, events: Collection[Event]) -> None:
        self._paths = names.scope_names(sql, {event["scope"] for event in events})
        self._forgotten = erasures.last_forgets(sql, self._paths)
        accounts = {event["actor"] for event in events}
        accounts.update(event["facts"][fact] for event in events for fact in _ACCOUNTS if fact in event["facts"])
        query = f"SELECT account, stream, name FROM {names.ACCOUNTS} a WHERE account IN [?]"
        self._accounts = {account: (stream, name) for account, stream, name in sql.rows(query, [list(accounts)])}
        self._runs: dict[str, dict[str, tuple[int, str]]] = defaultdict(dict)
        if runs := list({event["run"] for event in events if "run" in event}):
            query = f"SELECT run, scope, stream, {label_at('r.stream')} FROM ledger_runs r WHERE run IN [?]"
            for run, scope, stream, label in sql.rows(query, [runs]):
                self._runs[run][scope] = stream, label

    def scope(self, event: Event) -> str:
        return self._paths[event["scope"]] if self._after_forgets(event) else event["scope"]

    def account(self, event: Event, account: str) -> str:
        named_at, name = self._accounts.get(account, (0, account))
        return name if named_at <= event["position"] else account

    def run(self, event: Event) -> str | None:
        """An operation names its run in its own scope, or in the lower scope to which its caller was confined."""
        if (run := event.get("run")) is None or not self._after_forgets(event):
            return run
        namings, scope = self._runs[run], event["scope"]
        above = (namings[each] for each in pseudonym_lineage(scope) if each in namings)
        below = (naming for each, naming in namings.items() if each.startswith(scope))
        return next((label for found in (above, below) for at, label in found if at <= event["position"]), run)

    def _after_forgets(self, event: Event) -> bool:
        return event["position"] > self._forgotten[event["scope"]]


_ACCOUNTS = ("account", "author")
