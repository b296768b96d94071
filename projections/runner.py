"""The one way in which events reach projections: for a live write, a rebuild and a verification alike."""

from collections.abc import Sequence

from ledger.domain.events import Event
from ledger.log.sql import Sql
from projections.base import Projection, Rows


class Runner:
    """Folds into the projections' live tables, or into copies whose names end in `suffix`."""

    def __init__(self, projections: Sequence[Projection], suffix: str = "") -> None:
        self.projections = projections
        self._names = [{table.name: table.name + suffix for table in each.tables} for each in projections]
        # None for one with a `fold` of its own, which may look at any event.
        self._wanted = [each.folded_types() if type(each).fold is Projection.fold else None for each in projections]
        self._bound: tuple[Sql | None, list[tuple[Projection, Rows]]] = (None, [])

    def create_tables(self, sql: Sql) -> None:
        for projection, names in zip(self.projections, self._names, strict=True):
            for table in projection.tables:
                table.create(sql, names[table.name])

    def bind(self, sql: Sql) -> list[tuple[Projection, Rows]]:
        """Each projection with its tables on this connection. A failed transaction's connection is never used again."""
        if self._bound[0] is not sql:
            pairs = zip(self.projections, self._names, strict=True)
            self._bound = (sql, [(projection, self.rows_of(projection, sql, names)) for projection, names in pairs])
        return self._bound[1]

    def rows_of(self, projection: Projection, sql: Sql, names: dict[str, str]) -> Rows:
        return Rows(sql, names)

    def fold(self, sql: Sql, events: Sequence[Event], types: set[str] | None = None) -> None:
        """`types` are those of the events, if the caller has them already."""
        types = types or {event["type"] for event in events}
        for (projection, rows), wanted in zip(self.bind(sql), self._wanted, strict=True):
            if wanted is None or not wanted.isdisjoint(types):
                projection.fold(events, rows)
                rows.flush()
