"""Recall and context. The model says what may and must come back, and leaves the order to the ledger."""

from tests.simulation.model.call import READER, handles
from tests.simulation.model.state import Such
from tests.simulation.model.views import filtered, is_visible, listing


def _returned(call, offered):
    """The ledger's choice, in its order, less whatever it had no right to offer or offered twice."""
    by_key = {(memory["scope"], memory["id"]): memory for memory in offered}
    keys = dict.fromkeys((item["scope"], item["id"]) for item in call.answer.get("items", ()))
    return [by_key[key] for key in keys if key in by_key]


def _dimensions_of(memory):
    return {(memory["scope"], memory["about"], coordinate["scope_id"]) for coordinate in memory["coordinates"]}


def _answer_with(call, memories):
    governed = any("reviews" in memory or memory["layer"] == "procedural" for memory in memories)
    if call.get("receipt", governed) and "as_of" not in call.fields and call.role(writing=True):
        revisions = {(memory["scope"], memory["id"]): memory["revision"] for memory in memories}
        call.state.receipts.append({"position": call.answer.get("position"), "revisions": revisions})
        call.appended = True
    return listing(call, memories)


@handles("recall", needs=READER)
def recall(call):
    offered = [
        memory
        for memory in filtered(call, call.inherited(), "layer", "about")
        if is_visible(memory) and call.get("where", {}).items() <= memory["metadata"].items()
    ]
    matching = [memory for memory in offered if call["query"].lower() in memory["text"].split()]
    # An entry may also be found by the words of its neighbours in a dimension.
    matched = {place for memory in matching for place in _dimensions_of(memory)}
    returned = _returned(call, matching + [memory for memory in offered if matched & _dimensions_of(memory)])
    missing = [memory for memory in matching if memory not in returned]
    return _answer_with(call, (returned + missing)[: call.get("limit", 10)]) | {"dropped": 0}


@handles("context", needs=READER)
def context(call):
    returned = _returned(call, filter(is_visible, call.inherited()))
    returned.sort(key=lambda memory: memory["bucket"] != "user")
    others = [memory["text"] for memory in call.state.now.memories.values() if memory not in returned]
    others = set(others) - {memory["text"] for memory in returned}

    def holds_only_its_items(text):
        return all(memory["text"] in text for memory in returned) and not any(other in text for other in others)

    return _answer_with(call, returned) | {"text": Such("the items' texts and no others", holds_only_its_items)}
