"""A steward's questions about the past."""

from collections import Counter

from tests.simulation.model.call import STEWARD, handles
from tests.simulation.model.state import Such, status_of, within
from tests.simulation.model.views import is_visible


def _in_order(call, events):
    positions = [call.get("after", 0), *(event["position"] for event in events), call.state.position + 1]
    times = [event["time"] for event in events]
    return positions == sorted(set(positions)) and times == sorted(times)


@handles("log", needs=STEWARD)
def log(call):
    """Which events an operation appends is the ledger's affair. The whole log is checked after each sequence."""

    def are_of_this_subtree(events):
        named = [event["scope"] for event in events if event["scope"] in call.state.scope_names]
        return _in_order(call, events) and all(within(scope, call.scope) for scope in named)

    return {"items": Such("events of the subtree, in order", are_of_this_subtree)}


@handles("history", needs=STEWARD)
def history(call):
    status = status_of(call.find(call["id"]))

    def lead_to_its_status(events):
        return _in_order(call, events) and [event["status"] for event in events[-1:]] == [status]

    return {"items": Such(f"events that end in {status}", lead_to_its_status)}


@handles("explain", needs=STEWARD)
def explain(call):
    key = (call.scope, call["id"])
    is_staged = any((at[0], each["fields"]["id"]) == key for at, each in call.state.staged.items())
    if key not in call.world.memories and (is_staged or key in call.state.now.memories):
        return {"visible": False, "status": Such("staged or null", lambda status: status in ("staged", None))}
    memory = call.find(call["id"])
    visible = is_visible(memory) and within(call.get("seen_from", call.scope), call.scope)
    return {"status": status_of(memory), "visible": visible}


@handles("diff", needs=STEWARD)
def diff(call):
    state = call.state
    ends = [state.position_at(call.get(end, state.position)) for end in ("from", "to")]
    before, after = (
        {
            key: {"revision": memory["revision"], "status": status_of(memory)}
            for key, memory in state.past[end].memories.items()
            if within(key[0], call.scope)
        }
        for end in ends
    )
    changed = [key for key in sorted(before | after) if before.get(key) != after.get(key)]
    items = [{"scope": key[0], "id": key[1], "before": before.get(key), "after": after.get(key)} for key in changed]
    return {"items": items, "position": Such("either", lambda position: position in (ends[1], state.position))}


@handles("exposure", needs=STEWARD)
def exposure(call):
    key = (call.scope, call.find(call["id"])["id"])
    receipts = [receipt for receipt in call.state.receipts if key in receipt["revisions"]]
    return {"items": [{"position": each["position"], "revision": each["revisions"][key]} for each in receipts]}


@handles("batches", needs=STEWARD)
def batches(call):
    counts = Counter((key[0], each["batch"]) for key, each in call.state.staged.items() if within(key[0], call.scope))

    def count_the_staging(items):
        return len(items) == len(counts) and {(each["scope"], each["batch"]): each["count"] for each in items} == counts

    return {"items": Such(f"in any order, {dict(counts)}", count_the_staging)}
