"""Recall and context. The model says what may and must come back, and leaves the order to the ledger."""

from tests.simulation.model.call import READER, handles
from tests.simulation.model.history import Record
from tests.simulation.model.policy import receipts_set
from tests.simulation.model.state import Such, within
from tests.simulation.model.views import filtered, listing, occurred_at


def _visible(call):
    below = [each for each in call.owned() if each.scope != call.scope]
    return [each for each in call.inherited() + below if each.is_visible]


def _returned(call, offered):
    """The ledger's choice, in its order, less whatever it had no right to offer or offered twice."""
    by_key = {memory.key: memory for memory in offered}
    keys = dict.fromkeys((item["scope"], item["id"]) for item in call.answer.get("items", ()))
    return [by_key[key] for key in keys if key in by_key]


def _without_repeats(memories):
    places = {}
    for memory in memories:
        places.setdefault((memory.scope, memory["text"], occurred_at(memory)), memory)
    return list(places.values())


def _dimensions_of(memory):
    return {(memory.scope, memory["about"], coordinate["scope_id"]) for coordinate in memory["coordinates"]}


def _needs_receipt(call, memories):
    is_shared = any(each.is_claim or each["layer"] == "procedural" or each.scope != call.scope for each in memories)
    by_default = is_shared or "run" in call.fields

    def is_needed_under(policy):
        if policy is None:
            return call.get("receipt", by_default)
        return call.get("receipt") or policy == "all" or (policy == "shared" and by_default)

    scopes = {call.scope, *(each.scope for each in memories if within(each.scope, call.scope))}
    return any(is_needed_under(receipts_set(call.world, scope)) for scope in scopes)


def _answer_with(call, memories):
    if "as_of" not in call.fields and call.role(writing=True):
        if _needs_receipt(call, memories):
            call.add(call.state.receipts, Record(call.write, {each.memory: each.shown for each in memories}))
        else:
            for each in memories:
                each.memory.recalled_unseen = True
    return listing(call, memories)


@handles("recall", needs=READER)
def recall(call):
    offered = filtered(call, _visible(call), "layer", "about")
    matching = [memory for memory in offered if call["query"].lower() in memory["text"].split()]
    # An entry may also be found by the words of its neighbours in a dimension.
    matched = {place for memory in matching for place in _dimensions_of(memory)}
    returned = _returned(call, matching + [memory for memory in offered if matched & _dimensions_of(memory)])
    return _answer_with(call, _without_repeats(returned + matching)[: call.get("limit", 10)]) | {"dropped": 0}


@handles("context", needs=READER)
def context(call):
    returned = _returned(call, _visible(call))
    returned.sort(key=lambda memory: memory["bucket"] != "user")
    others = {each.fields["text"] for memory in call.state.memories for each in memory.revisions}
    others -= {memory["text"] for memory in returned}

    def holds_only_its_items(text):
        return all(memory["text"] in text for memory in returned) and not any(other in text for other in others)

    return _answer_with(call, returned) | {"text": Such("the items' texts and no others", holds_only_its_items)}
