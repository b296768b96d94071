"""Record requests, and the reads of the graph that they build."""

from datetime import datetime
from itertools import pairwise

from tests.simulation.model.call import READER, WRITER, handles
from tests.simulation.model.memories import guard_correction, revise, written
from tests.simulation.model.state import Refused, Such
from tests.simulation.model.views import is_visible, listing, view

LISTS = ("dimensions", "entries", "relations", "evidence")


def held_under(world, scope, about):
    """The sort of thing that each id names under one about."""
    held = {key[1]: "entries" for key, each in world.memories.items() if (key[0], each["about"]) == (scope, about)}
    for sort in ("dimensions", "evidence"):
        held |= {key[2]: sort for key in world.tables()[sort] if key[:2] == (scope, about)}
    return held


def _is_well_formed(call):
    here = (call.scope, call["about"])
    held = held_under(call.world, *here)
    declared = {item["id"]: sort for sort in ("dimensions", "entries", "evidence") for item in call.get(sort, ())}
    kinds = {key[2]: each["kind"] for key, each in call.world.dimensions.items() if key[:2] == here}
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
    faults = set() if _is_well_formed(call) else {"invalid"}
    for entry in entries:
        if call.world.memories.get((scope, entry["id"]), {}).get("about") not in (None, about):
            faults.add("conflict")
        try:
            guard_correction(call, scope, entry["id"])
        except Refused:
            faults.add("forbidden")
    if faults:
        raise Refused(*faults)
    request = {"request": {"about": about, "provenance": call.get("provenance"), "key": call["idempotency_key"]}}
    for each in dimensions:
        if (scope, about, each["id"]) not in call.world.dimensions:
            call.put("dimensions", (scope, about, each["id"]), each | request)
    for each in entries:
        placed = {"about": about, "kind": each["kind"], "coordinates": each["coordinates"]}
        revise(call, scope, written(call, each, each["id"]) | placed | request)
    for each in relations:
        call.put("relations", (scope, about, each["from"], each["to"], each["rel"]), each | request)
    for each in evidence:
        call.put("evidence", (scope, about, each["id"]), each | request)
    return {"about": about} | {f"accepted_{name}": len(call.get(name, ())) for name in LISTS[1:]}


def _under(table, scope, about):
    """In request shape and in order of key."""
    found = (table[key] for key in sorted(table) if key[:2] == (scope, about))
    return [{name: value for name, value in each.items() if name != "request"} for each in found]


def _relations(world, scope, about):
    """In a past where one end was a version of evidence that has since been erased, a relation does not show."""
    ends = {about, *held_under(world, scope, about)}
    return [each for each in _under(world.relations, scope, about) if {each["from"], each["to"]} <= ends]


@handles("inspect", needs=READER, from_below=True)
def inspect(call):
    id, world = call["id"], call.world
    memory = call.find(id)
    here = (call.scope, memory["about"])
    evidence = [each for each in _under(world.evidence, *here) if id in each["supports"]]
    relations = [each for each in _relations(world, *here) if id in (each["from"], each["to"])]
    provenance = (memory["request"] or {}).get("provenance")
    if not call.role():
        hidden = {each["id"] for each in call.owned() if each["about"] == memory["about"] and not is_visible(each)}
        hidden |= {each["id"] for each in _under(world.evidence, *here) if hidden.issuperset(each["supports"])}
        relations = [each for each in relations if not {each["from"], each["to"]} & hidden]
        evidence = [each | {"supports": [id for id in each["supports"] if id not in hidden]} for each in evidence]
        provenance = None
    return {"record": view(call, memory), "provenance": provenance, "evidence": evidence, "relations": relations}


@handles("timeline", needs=READER)
def timeline(call):
    order = call.get("order", "time")
    axis, read = ("occurred_at", datetime.fromisoformat) if order == "time" else (order, int)
    placed = [
        (read(coordinate[axis]), memory["id"], memory)
        for memory in call.owned()
        if memory["about"] == call["about"] and is_visible(memory)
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
