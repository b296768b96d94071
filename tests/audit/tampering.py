"""What someone with the database's password could do behind the ledger's back."""

from contextlib import contextmanager

from ledger.domain.roles import Caller
from ledger.engine.operation import Write
from ledger.log import reading
from ledger.log.recorder import Recorder


@contextmanager
def unguarded(ledger):
    with ledger.engine.database.writing() as sql:
        if ledger.engine.database.file:
            for name in sql.column("SELECT name FROM sqlite_master WHERE type = 'trigger'"):
                sql.execute(f"DROP TRIGGER {name}")
        else:
            for table in ("envelopes", "headers", "tree_nodes", "content_rows"):
                sql.execute(f"ALTER TABLE {table} DISABLE TRIGGER USER")
        yield sql


def run(ledger, statement, *values):
    with unguarded(ledger) as sql:
        assert sql.execute(statement, values)


def stored(ledger, query, *values):
    with ledger.engine.database.reading() as sql:
        return sql.row(query, values)


def rewrite(ledger, position, **changes):
    """Changes one envelope, then mends every hash, as a careful forger would."""
    with unguarded(ledger) as sql:
        events = reading.envelopes_between(sql, 0, reading.head(sql))
        events[position - 1] |= changes
        for table in ("envelopes", "headers", "tree_nodes"):
            sql.execute(f"DELETE FROM {table}")
        recorder = Recorder()
        recorder.resume(sql, None)
        for event in events:
            recorder.append_sealed(event, None, None)
        recorder.flush()


def forge(ledger, actor, scope, kind, onto=None, content=None, **facts):
    """Appends an event that no rule or right was asked about. The read models follow it. Returns its position."""

    class Forgery(Write):
        def authorise(self, call):
            pass

        def decide(self, call):
            decision = call.decision(stores=False)
            decision.add(kind, facts, content, after=onto)
            return decision

    return ledger.engine.perform(Caller(actor), Forgery(scope=scope)).position
