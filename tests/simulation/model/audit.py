"""A steward's questions about the past."""

from collections import Counter

from tests.simulation.model.call import STEWARD, handles
from tests.simulation.model.lineage import descendants
from tests.simulation.model.rights import staged_copies
from tests.simulation.model.state import ANYTHING, Such, ancestry, one_of, within
from tests.simulation.model.views import name_of
from tests.simulation.model.world import world_as_of


def _in_order(call, events):
    positions = [call.get("after", 0), *(event["position"] for event in events), call.state.position + 1]
    times = [event["time"] for event in events]
    return positions == sorted(set(positions)) and times == sorted(times)


@handles("log", needs=STEWARD)
def log(call):
    """The model does not know which events an operation appends. The whole log is checked after each sequence."""

    def are_of_this_subtree(events):
        named = [event["scope"] for event in events if event["scope"] in call.state.stored_names]
        return _in_order(call, events) and all(within(scope, call.scope) for scope in named)

    return {"items": Such("events of the subtree, in order", are_of_this_subtree)}


@handles("history", needs=STEWARD)
def history(call):
    memory = call.find(call["id"])
    changes_without_events = memory.shown.sources or memory["expires_at"]

    def lead_to_its_status(events):
        return _in_order(call, events) and (changes_without_events or events[-1]["status"] == memory.status)

    return {"items": Such(f"events that end in {memory.status}", lead_to_its_status)}


@handles("explain", needs=STEWARD)
def explain(call):
    key = (call.scope, call["id"])
    if key not in call.world.memories and (staged_copies(call.state, key) or key in call.state.now.memories):
        return {"visible": False, "status": one_of("staged", None)}
    memory = call.find(call["id"])
    return {
        "status": memory.status,
        "visible": memory.is_visible and within(call.get("seen_from", call.scope), call.scope),
    }


@handles("diff", needs=STEWARD)
def diff(call):
    worlds = [world_as_of(call.state, call[end]) if end in call.fields else call.world for end in ("from", "to")]
    before, after = (
        {
            key: {"revision": memory.shown.number, "status": memory.status}
            for key, memory in world.memories.items()
            if within(key[0], call.scope)
        }
        for world in worlds
    )
    changed = [key for key in sorted(after) if before.get(key) != after.get(key)]
    items = [{"scope": key[0], "id": key[1], "before": before.get(key), "after": after.get(key)} for key in changed]
    return {"items": items, "position": one_of(worlds[1].position, call.get("to"), call.state.position)}


def _sighting(state, receipt, memory):
    write = receipt.write
    shown = {"position": write.end, "actor": name_of(write.actor), "id": memory.id}
    shown["revision"] = receipt.fields[memory].number
    if not any(scope in state.fences for scope in ancestry(write.scope)):
        shown["scope"] = write.scope  # A recall alone does not store a forgotten scope's name again.
    return shown | ({} if write.scope_forgotten else {"run": write.run})


@handles("exposure", needs=STEWARD)
def exposure(call):
    start = call.find(call["id"])
    keys = [start.key, *(descendants(call.world, [start.key], call.state.waiting()) if call.get("descendants") else ())]
    memories = sorted(
        (call.world.memories[key].memory for key in keys if key in call.world.memories), key=_first_written
    )
    found = [
        (receipt, memory)
        for receipt in call.state.receipts
        for memory in memories
        if memory in receipt.fields and call.role(receipt.write.scope) and call.role(memory.scope)
    ]
    writes = [receipt.write for receipt, _ in found]
    result = {"items": [_sighting(call.state, *each) for each in found]}
    if not any(each.actor.forgotten for each in writes):
        result["accounts"] = sorted({each.actor.name for each in writes})
    if not any(each.scope_forgotten for each in writes):
        result["runs"] = sorted({each.run for each in writes if each.run})
    return result | {"complete": False if any(each.recalled_unseen for each in memories) else ANYTHING}


def _first_written(memory):
    first = memory.revisions[0]
    return first.write.start, first.write.stored.index(first)


@handles("inbox", needs=STEWARD)
def inbox(call):
    """An admitted claim must wait if evidence that was visible at its verdict has gone, and may if any has."""

    def has_lost(memories):
        return not all(each in call.world.states and call.world.states[each].is_visible for each in memories)

    admitted = [each for each in call.below() if each.status == "admitted"]
    verdicts = {each.key: [review for review in each.reviews if review.fields["verdict"]][-1] for each in admitted}
    must = {each.key for each in call.below() if each.status in ("candidate", "suspended", "draft")}
    must |= {key for key, verdict in verdicts.items() if has_lost(verdict.supported_by)}
    may = must | {each.key for each in admitted if has_lost(each.memory.evidence_memories)}

    def list_what_waits(items):
        keys = [(each["record"]["scope"], each["record"]["id"]) for each in items]
        return len(set(keys)) == len(keys) and must <= set(keys) <= may

    return {"items": Such(f"in any order, {sorted(must)}", list_what_waits)}


@handles("batches", needs=STEWARD)
def batches(call):
    counts = Counter(
        (each.write.scope, each.batch) for each in call.state.waiting() if within(each.write.scope, call.scope)
    )

    def count_the_staging(items):
        return len(items) == len(counts) and {(each["scope"], each["batch"]): each["count"] for each in items} == counts

    return {"items": Such(f"in any order, {dict(counts)}", count_the_staging)}
