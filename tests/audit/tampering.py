"""What someone with the database's password could do behind the ledger's back."""

from contextlib import contextmanager

import orjson

from ledger.domain.roles import Caller
from ledger.engine.operation import Result, Write
from ledger.log.recorder import event_row
from ledger.log.sqlite import SqliteSql
from ledger.log.tree import Frontier


@contextmanager
def unguarded(ledger):
    with ledger.engine.database.writing() as sql:
        if isinstance(sql, SqliteSql):
            for name in sql.column("SELECT name FROM sqlite_master WHERE type = 'trigger'"):
                sql.execute(f"DROP TRIGGER {name}")
        else:
            for table in ("events", "content"):
                sql.execute(f"ALTER TABLE {table} DISABLE TRIGGER USER")
        yield sql


def run(ledger, statement, *values):
    with unguarded(ledger) as sql:
        assert sql.execute(statement, values)


def stored(ledger, query, *values):
    with ledger.engine.database.reading() as sql:
        return sql.row(query, values)


def rewrite(ledger, position, **changes):
    """Changes one envelope, then mends its columns and every hash, as a careful forger would."""
    with unguarded(ledger) as sql:
        events = [orjson.loads(each) for each in sql.column("SELECT envelope FROM events ORDER BY position")]
        events[position - 1] |= changes
        frontier = Frontier()
        sql.execute("DELETE FROM events")
        envelopes = [orjson.dumps(event) for event in events]
        sql.insert(
            "events",
            [event_row(event, frontier.append(each), each) for event, each in zip(events, envelopes, strict=True)],
        )


def forge(ledger, actor, scope, kind, onto=None, **fields):
    """Appends an event that no rule or right was asked about. The read models follow it. Returns its position."""

    class Forgery(Write):
        def authorise(self, call):
            pass

        def run(self, call):
            call.record(kind, onto, **fields)
            call.save()
            return Result(position=call.head)

    return ledger.engine.perform(Caller(actor), Forgery(scope=scope)).position
