"""What must hold after any sequence of requests."""

from pathlib import Path

import psycopg
from psycopg.sql import SQL, Identifier

from tests.simulation import vocabulary as words
from tests.simulation.model.state import ROOT


def stored_text(db):
    """Every byte of a SQLite ledger's files, or every live row of a PostgreSQL one."""
    if not db.startswith("postgresql://"):
        return b"\n".join(file.read_bytes() for file in Path(db).parent.iterdir()).decode("latin-1")
    with psycopg.connect(db) as connection:
        connection.execute("SET bytea_output = escape")
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema").fetchall()
        queries = (SQL("SELECT t::text FROM {} t").format(Identifier(name)) for (name,) in tables)
        return "\n".join(row for (row,) in connection.execute(SQL(" UNION ALL ").join(queries)))


def unerased_canaries(state):
    things = {
        id(each): (key, each)
        for world in state.worlds()
        for table in world.tables().values()
        for key, each in table.items()
    }
    keys = [key[2] for key, use in state.keys.items() if not use["forgotten"] or _partly_remains(state, use)]
    return words.canaries_in(repr([things, state.staged, keys, state.scope_names, state.account_names]))


def _partly_remains(state, use):
    tables = state.now.tables() | {"staged": state.staged}
    return any(key in tables.get(table, ()) for table, key in use["stored"])


def check_no_erased_canary_is_stored(simulation):
    """A discard leaves its bytes to the next scrub. Any other erasure has cleared them when it answers."""
    if simulation.unscrubbed and not simulation.handles[0].scrub():
        simulation.fail("the scrub did not complete")
    simulation.unscrubbed = simulation.erased = False
    state, found = simulation.state, words.canaries_in(stored_text(simulation.db))
    if left := found - unerased_canaries(state):
        simulation.fail(f"erased or refused, but still stored: {sorted(left)}")
    if unseen := words.canaries_in(repr([memory["text"] for memory in state.now.memories.values()])) - found:
        simulation.fail(f"the search is blind, as it misses live text: {sorted(unseen)}")


def check_the_log(simulation):
    handle, state, events = simulation.handles[0], simulation.state, []
    while page := handle.log(ROOT, after=len(events), limit=1000).items:
        events += page
    if [event.position for event in events] != list(range(1, state.position + 1)):
        simulation.fail(f"the log does not run from 1 to {state.position}")
    if late := [at for at, time in state.times.items() if events[at - 1].time[:19] != time.isoformat()[:19]]:
        simulation.fail(f"these events do not carry the clock's latest time: {late}")


def check_verify_passes(simulation):
    verified = simulation.handles[1].verify()
    if not verified.ok or verified.size != simulation.state.position:
        simulation.fail(f"verify gave {verified!r}")


def check_all_that_can_be_read(simulation, as_of=None):
    world = simulation.state.now if as_of is None else simulation.state.past[as_of]
    reads = [{"op": "inventory_page", "scope": ROOT, "subtree": True}]
    reads += [{"op": op, "scope": scope} for scope in words.SCOPES[:2] for op in ("profile", "transcript")]
    reads += [
        {"op": "inspect" if memory["about"] else "reviews", "scope": scope, "id": id}
        for (scope, id), memory in world.memories.items()
        if memory["about"] or memory.get("reviews")
    ]
    reads += [
        {"op": "recall", "scope": words.SCOPES[2], "query": word, "limit": 100, "receipt": False}
        for word in words.WORDS
    ]
    reads = [read | {"as_of": as_of} for read in reads]
    if as_of is None:
        reads += [{"op": op, "scope": ROOT} for op in ("grants", "batches")]
        reads += [{"op": "record_page", "scope": scope, "as": account} for scope, account in simulation.state.grants]
    simulation.check(reads)


def check_everything(simulation):
    check_no_erased_canary_is_stored(simulation)
    check_the_log(simulation)
    check_verify_passes(simulation)
    check_all_that_can_be_read(simulation)
    simulation.handles[0].rebuild()
    check_all_that_can_be_read(simulation)
    check_all_that_can_be_read(simulation, as_of=simulation.generator.position())
    check_no_erased_canary_is_stored(simulation)
