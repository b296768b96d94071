"""Erasing takes a thing out of the present and of every past, and poisons the keys that stored it."""

from tests.simulation.model.call import ADMIN, WRITER, handles
from tests.simulation.model.memories import guard_correction
from tests.simulation.model.records import held_under
from tests.simulation.model.state import status_of, within


def _erase(state, things):
    for world in state.worlds():
        tables = world.tables()
        for table, key in things:
            tables.get(table, {}).pop(key, None)
    for table, key in things:
        if table == "staged":
            del state.staged[key]
    gone = {key for table, key in things if table == "memories"}
    state.overwritten.memories = {key: each for key, each in state.overwritten.memories.items() if key[:2] not in gone}
    for receipt in state.receipts:
        receipt["revisions"] = {key: revision for key, revision in receipt["revisions"].items() if key not in gone}
    for use in state.keys.values():
        use["forgotten"] |= not use["stored"].isdisjoint(things)


def _take_out_of_lists(state, scope, id):
    for world in state.worlds():
        for key, each in list(world.evidence.items()):
            if key[0] == scope and each["supports"] == [id]:  # An earlier version of evidence that has moved on.
                del world.evidence[key]
                state.keys[scope, None, each["request"]["key"]]["forgotten"] = True
            elif key[0] == scope and id in each["supports"]:
                world.evidence[key] = each | {"supports": [other for other in each["supports"] if other != id]}
        for key, each in world.memories.items():
            if key[0] == scope and "reviews" in each and id in (each["superseded_by"], *each["supersedes"]):
                world.memories[key] = each | {
                    "supersedes": [other for other in each["supersedes"] if other != id],
                    "superseded_by": None if each["superseded_by"] == id else each["superseded_by"],
                }


def _graph_that_goes_with(world, scope, about, id):
    here = (scope, about)
    things = {("evidence", key) for key, each in world.evidence.items() if key[:2] == here and each["supports"] == [id]}
    if list(held_under(world, *here).values()).count("entries") == 1:
        things |= {("dimensions", key) for key in world.dimensions if key[:2] == here}
    ends = {id, *(key[2] for _, key in things)}
    return things | {("relations", key) for key in world.relations if key[:2] == here and ends & set(key[2:4])}


def _delete(state, scope, id):
    things = {("staged", key) for key, each in state.staged.items() if (key[0], each["fields"]["id"]) == (scope, id)}
    if memory := state.now.memories.get((scope, id)):
        things |= _graph_that_goes_with(state.now, scope, memory["about"], id)
    if not (memory or things):
        return False
    _erase(state, things | {("memories", (scope, id))})
    _take_out_of_lists(state, scope, id)
    return True


@handles("delete_record", needs=WRITER, writes=True)
def delete_record(call):
    guard_correction(call, call.scope, call["id"])
    call.appended = _delete(call.state, call.scope, call["id"])
    return {"deleted": call.appended} | ({"complete": True} if call.appended else {})


@handles("forget", needs=ADMIN, writes=True)
def forget(call):
    state = call.state
    tables = state.now.tables() | {"staged": state.staged}
    found = {name: [key for key in table if within(key[0], call.scope)] for name, table in tables.items()}
    claims = sum("reviews" in state.now.memories[key] for key in found["memories"])
    counts = {name: len(found[name]) for name in ("staged", "messages")}
    counts |= {"memories": len(found["memories"]) - claims, "claims": claims}
    if call.get("dry_run"):
        return counts
    _erase(state, {(name, key) for name, keys in found.items() for key in keys})
    state.fences[call.scope] = call.answer.get("position")
    state.scope_names = {scope for scope in state.scope_names if not within(scope, call.scope)}
    for (scope, _), grant in state.grants.items():
        grant["scope_forgotten"] |= within(scope, call.scope)
    call.appended = True
    return counts | {"complete": True}


@handles("forget_account", needs=ADMIN, writes=True)
def forget_account(call):
    state, account = call.state, call["account"]
    if call.get("dry_run"):
        return {}
    for key, memory in list(state.now.memories.items()):
        if memory["author"] == account and status_of(memory) == "candidate":
            _delete(state, *key)
    silenced = set()
    for world in state.worlds():
        for key, memory in world.memories.items():
            if own := [review["serial"] for review in memory.get("reviews", ()) if review["author"] == account]:
                silenced.update(own)
                blank = {"ground": None, "evidence_refs": []}
                reviews = tuple(each | blank if each["serial"] in own else each for each in memory["reviews"])
                world.memories[key] = memory | {"reviews": reviews}
    _erase(state, {("reviews", serial) for serial in silenced})
    state.grants = {key: grant for key, grant in state.grants.items() if key[1] != account}
    state.account_names.discard(account)
    call.appended = True
    return {"complete": True}
