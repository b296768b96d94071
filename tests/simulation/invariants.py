"""What must hold after any sequence of requests."""

from pathlib import Path

import psycopg
from psycopg.sql import SQL, Identifier

from tests.simulation import vocabulary as words
from tests.simulation.model.state import ROOT
from tests.simulation.model.views import instant
from tests.simulation.model.world import world_as_of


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
    records = [each for memory in state.memories for each in (*memory.revisions, *memory.marks, *memory.reviews)]
    records += [*state.staged, *(each for items in state.items.values() for each in items)]
    keys = [
        key[2] for key, use in state.keys.items() if not (use.stored and all(each.erased_at for each in use.stored))
    ]
    kept = [(_unerased_fields(each), getattr(each, "batch", None)) for each in records if not each.erased_at]
    kept += [memory.grounds for memory in state.memories if not memory.deleted_at]
    return words.canaries_in(repr([kept, keys, state.stored_names, state.notes]))


def _unerased_fields(record):
    return record.fields.get("stance") if getattr(record, "silenced", False) else record.fields


def check_no_erased_canary_is_stored(simulation):
    """An erasure that answers `complete` has cleared its bytes. Any other may leave them to the next scrub."""
    if simulation.unscrubbed and not simulation.handles[0].scrub():
        simulation.fail("the scrub did not complete")
    simulation.unscrubbed = simulation.erased = False
    state, found = simulation.state, words.canaries_in(stored_text(simulation.db))
    if left := found - unerased_canaries(state):
        simulation.fail(f"erased or refused, but still stored: {sorted(left)}")
    if unseen := words.canaries_in(repr([memory["text"] for memory in state.now.memories.values()])) - found:
        simulation.fail(f"the search is blind, as it misses live text: {sorted(unseen)}")


def check_the_log(simulation):
    state, events = simulation.state, simulation.read_log()
    if [event.position for event in events] != list(range(1, state.position + 1)):
        simulation.fail(f"the log does not run from 1 to {state.position}")
    for write in state.writes:
        for event in events[write.start : write.end]:
            if not instant(write.time).test(event.time):
                simulation.fail(f"event {event.position} does not carry the clock's latest time")
            if write.scope_forgotten and event.scope == write.scope:
                simulation.fail(f"event {event.position} shows the name of a scope that was forgotten after it")
        actors = {event.actor for event in events[write.start : write.end]}
        if (write.actor.name in actors) == write.actor.forgotten:
            simulation.fail(f"the events up to {write.end}, by {write.actor.name}, show the actors {actors}")


def check_verify_passes(simulation):
    verified = simulation.handles[1].verify()
    if not verified.ok or verified.size != simulation.state.position:
        simulation.fail(f"verify gave {verified!r}")


def check_every_memory(simulation):
    simulation.check([{"op": "inventory_page", "scope": ROOT, "subtree": True}])


def check_all_that_can_be_read(simulation, as_of=None):
    world = simulation.state.now if as_of is None else world_as_of(simulation.state, as_of)
    reads = [{"op": "inventory_page", "scope": ROOT, "subtree": True}]
    reads += [{"op": op, "scope": scope} for scope in words.SCOPES[:2] for op in ("profile", "transcript")]
    reads += [
        {"op": "inspect" if memory["about"] else "reviews", "scope": scope, "id": id}
        for (scope, id), memory in world.memories.items()
        if memory["about"] or (memory.is_claim and memory.reviews)
    ]
    reads += [
        {"op": "recall", "scope": words.SCOPES[2], "query": word, "limit": 100, "receipt": False}
        for word in words.WORDS
    ]
    reads = [read | {"as_of": as_of} for read in reads]
    if as_of is None:
        reads += [{"op": op, "scope": ROOT} for op in ("grants", "batches", "inbox")]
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
