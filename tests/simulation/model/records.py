"""Record requests, and the reads of the graph that they build."""

from datetime import datetime
from itertools import pairwise
from operator import itemgetter

from tests.simulation.model.call import READER, WRITER, handles
from tests.simulation.model.history import Item
from tests.simulation.model.memories import revise, written
from tests.simulation.model.rights import check_may_change
from tests.simulation.model.state import Such
from tests.simulation.model.views import listing, view
from tests.simulation.model.world import void_at

LISTS = ("dimensions", "entries", "relations", "evidence")


def held_under(world, scope, about, void_too=True):
    """The sort of thing that each id names under one about."""
    held = {key[1]: "entries" for key, each in world.memories.items() if (each.scope, each["about"]) == (scope, about)}
    for sort in ("dimensions", "evidence"):
        held |= {key[2]: sort for key in world.table(sort, void_too) if key[:2] == (scope, about)}
    return held


def _is_well_formed(call):
    here = (call.scope, call["about"])
    held = held_under(call.world, *here)
    declared = {item["id"]: sort for sort in ("dimensions", "entries", "evidence") for item in call.get(sort, ())}
    kinds = {key[2]: each["kind"] for key, each in call.world.table("dimensions").items() if key[:2] == here}
    kinds |= {each["id"]: each["kind"] for each in call.get("dimensions", ())}
    ends = {call["about"], *held, *(id for id, sort in declared.items() if sort != "evidence")}
    coordinates = [each for entry in call.get("entries", ()) for each in entry["coordinates"]]
    return (
        all(held.get(id, sort) == sort for id, sort in declared.items())
        and all(kinds.get(each["scope_id"]) == each["dimension"] for each in coordinates)
        and all((held | declared).get(id) == "entries" for each in call.get("evidence", ()) for id in each["supports"])
        and all({each["from"], each["to"]} <= ends for each in call.get("relations", ()))
    )


@handles("record", needs=WRITER, writes=True)
def record(call):
    scope, about = call.scope, call["about"]
    dimensions, entries, relations, evidence = (call.get(name, ()) for name in LISTS)
    call.refuse_if(not _is_well_formed(call), "invalid")
    for entry in entries:
        old = call.world.memories.get((scope, entry["id"]))
        call.refuse_if(old and old["about"] not in (None, about), "conflict")
        check_may_change(call, (scope, entry["id"]), "semantic")
    call.stop_if_refused()
    request = {"request": {"about": about, "provenance": call.get("provenance")}}

    def add(table, fields, *key):
        call.add(call.state.items[table], Item(call.write, fields | request, (scope, about, *key)))

    for each in dimensions:
        if (scope, about, each["id"]) not in call.world.table("dimensions"):
            add("dimensions", each, each["id"])
    for each in entries:
        placed = {"about": about, "kind": each["kind"], "coordinates": each["coordinates"]}
        revise(call, scope, written(each, each["id"]) | placed | request, [])
    for each in relations:
        add("relations", each, each["from"], each["to"], each["rel"])
    for each in evidence:
        add("evidence", each, each["id"])
    return {"about": about} | {f"accepted_{name}": len(call.get(name, ())) for name in LISTS[1:]}


def _abouts_of(memory):
    return {(memory.scope, each.fields["about"]) for each in memory.revisions}


def _last_shown(call, key):
    """The version of a piece of evidence that shows or, if all are void, the one that showed last."""
    versions = [each for each in call.state.items["evidence"] if each.key == key and not each.erased_at]
    for write in reversed(call.state.writes):
        void = void_at(call.state, write.end)
        if valid := [each for each in versions if each.write.end <= write.end and each not in void]:
            return valid[-1]
    return versions[-1]


def erase_from_graph(call, memory):
    """Erases the evidence that supported only a deleted memory, the relations of both, and an emptied about."""
    staying = [each for each in call.world.states.values() if not all(r.erased_at for r in each.revisions)]
    in_use = {(each.scope, revision.fields["about"]) for each in staying for revision in each.revisions}
    for place in _abouts_of(memory):
        dimensions, evidence, relations = (
            [each for each in call.state.items[table] if each.key[:2] == place and not each.erased_at]
            for table in ("dimensions", "evidence", "relations")
        )
        current = {key: _last_shown(call, key) for key in {each.key for each in evidence}}
        ends = {memory.id, *(key[2] for key, each in current.items() if each.fields["supports"] == [memory.id])}
        doomed = [each for each in evidence if each.key[2] in ends or each.fields["supports"] == [memory.id]]
        if place not in in_use:
            doomed += dimensions
            ends |= {each.key[2] for each in dimensions}
        for item in doomed + [each for each in relations if ends & set(each.key[2:4])]:
            item.erased_at = call.write.end
        for item in evidence:
            item.fields = item.fields | {"supports": [id for id in item.fields["supports"] if id != memory.id]}


def _under(table, scope, about):
    """In request shape and in order of key."""
    found = (table[key] for key in sorted(table) if key[:2] == (scope, about))
    return [{name: value for name, value in each.items() if name != "request"} for each in found]


def _relations(world, scope, about):
    """In a past where one end was a version of evidence that has since been erased, a relation does not show."""
    ends = {about, *held_under(world, scope, about, void_too=False)}
    ends |= {each.id for each in world.memories.values() if (scope, about) in _abouts_of(each.memory)}
    return [each for each in _under(world.table("relations"), scope, about) if {each["from"], each["to"]} <= ends]


def _in_any_order(items):
    return Such(
        f"in any order, {items}", lambda shown: len(shown) == len(items) and all(each in shown for each in items)
    )


@handles("inspect", needs=READER, from_below=True)
def inspect(call):
    id, world = call["id"], call.world
    memory = call.find(id)
    # A revert may have returned an entry to a revision from before it was recorded. Its graph stays.
    abouts = sorted(about for _, about in _abouts_of(memory.memory) if about)
    all_evidence = [each for about in abouts for each in _under(world.table("evidence"), call.scope, about)]
    evidence = sorted((each for each in all_evidence if id in each["supports"]), key=itemgetter("id"))
    relations = [
        each for about in abouts for each in _relations(world, call.scope, about) if id in (each["from"], each["to"])
    ]
    relations.sort(key=itemgetter("from", "to", "rel"))
    provenance = (memory["request"] or {}).get("provenance")
    # While a revision that has since been erased was current, there was no memory to support.
    held = {each.id for each in call.owned()}
    evidence = [each | {"supports": [id for id in each["supports"] if id in held]} for each in evidence]
    if not call.role():
        hidden = {each.id for each in call.owned() if not each.is_visible}
        hidden |= {each["id"] for each in all_evidence if hidden.issuperset(each["supports"])}
        relations = [each for each in relations if not {each["from"], each["to"]} & hidden]
        evidence = [each | {"supports": [id for id in each["supports"] if id not in hidden]} for each in evidence]
        provenance = None
    if len(abouts) > 1:
        evidence, relations = map(_in_any_order, (evidence, relations))
    return {"record": view(call, memory), "provenance": provenance, "evidence": evidence, "relations": relations}


@handles("timeline", needs=READER)
def timeline(call):
    order = call.get("order", "time")
    axis, read = ("occurred_at", datetime.fromisoformat) if order == "time" else (order, int)
    placed = [
        (read(coordinate[axis]), memory.id, memory)
        for memory in call.owned()
        if memory["about"] == call["about"] and memory.is_visible
        for coordinate in memory["coordinates"]
        if coordinate["scope_id"] == call["dimension"] and coordinate[axis] is not None
    ]
    if "after" in call.fields:
        placed = [each for each in placed if each[0] > read(call["after"])]
    if "before" in call.fields:
        placed = [each for each in placed if each[0] < read(call["before"])]
    return listing(call, [memory for *_, memory in sorted(placed, reverse=call.get("reverse", False))])


@handles("trace", needs=READER)
def trace(call):
    relations = _relations(call.world, call.scope, call["about"])
    if call["from"] == call["to"]:
        return {"path": Such("no relations", lambda path: not path)}
    if not {call["from"], call["to"]} <= {call["about"], *held_under(call.world, call.scope, call["about"])}:
        return {"path": None}
    reached, length = {call["from"]}, 0
    while call["to"] not in reached:
        further = {each["to"] for each in relations if each["from"] in reached} - reached
        if not further:
            return {"path": None}
        reached, length = reached | further, length + 1

    def is_shortest_route(path):
        if path is None or len(path) != length:
            return False
        stops = [call["from"], *(step["to"] for step in path)]
        joined = [(step["from"], step["to"]) for step in path] == list(pairwise(stops))
        return joined and stops[-1] == call["to"] and all(step in relations for step in path)

    return {"path": Such(f"a route of {length} relations", is_shortest_route)}
