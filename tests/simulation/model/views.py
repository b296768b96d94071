"""How memories and names are shown to a caller."""

from tests.simulation.model.state import VISIBLE, Such, status_of

DEFAULTS = {"bucket": "learned", "layer": "semantic", "salience": 0.5, "origin": None, "metadata": {}}
FROM_RECORD = {"about": None, "kind": None, "coordinates": []}
_SHOWN = ("scope", "id", "revision", "text", "edited_by", *DEFAULTS, *FROM_RECORD)
_CLAIM = ("evidence_refs", "claimed_admission", "supersedes", "superseded_by", "stance")


def name_of(call, account):
    if account in call.state.account_names:
        return account
    return Such("a pseudonym", lambda shown: isinstance(shown, str) and account not in shown)


def view(call, memory):
    extra = _CLAIM if "reviews" in memory else ("action_tool", "precondition") * (memory["layer"] == "procedural")
    shown = {name: memory[name] for name in _SHOWN + extra}
    shown["status"] = status_of(memory)
    shown["author"] = name_of(call, memory["author"]) if call.role(memory["scope"]) else None
    if "reviews" in memory:
        named = [id for id in (*memory["supersedes"], memory["superseded_by"]) if id]
        hidden = [id for id in named if not call.may_see(call.world.memories[memory["scope"], id])]
        shown["supersedes"] = [id for id in memory["supersedes"] if id not in hidden]
        shown["superseded_by"] = None if memory["superseded_by"] in hidden else memory["superseded_by"]
    return shown


def listing(call, memories):
    return {"items": [view(call, memory) for memory in memories]}


def is_visible(memory):
    return status_of(memory) in VISIBLE


def filtered(call, memories, *names):
    return [memory for memory in memories if all(call.get(name) in (None, memory[name]) for name in names)]
