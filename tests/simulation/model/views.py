"""How memories and names are shown to a caller."""

from datetime import datetime, timedelta

from tests.simulation.model.state import Such

DEFAULTS = {"bucket": "learned", "layer": "semantic", "salience": 0.5, "origin": None, "metadata": {}}
DEFAULTS |= {"occurred_at": None, "expires_at": None}
FROM_RECORD = {"about": None, "kind": None, "coordinates": []}
BINDINGS = ("action_tool", "precondition")
_AS_WRITTEN = ("text", "edited_by", "bucket", "layer", "salience", "origin", "metadata", *FROM_RECORD)


def name_of(account):
    if account.forgotten:
        return Such("a pseudonym", lambda shown: isinstance(shown, str) and account.name not in shown)
    return account.name


def instant(time):
    """The same instant, to the second: the ledger adds microseconds to keep its events apart."""
    if time is None:
        return None
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    return Such(
        str(time), lambda shown: shown and timedelta() <= datetime.fromisoformat(shown) - time < timedelta(seconds=0.1)
    )


def occurred_at(memory):
    return next(filter(None, (each["occurred_at"] for each in (memory, *memory["coordinates"]))), None)


def view(call, memory):
    revision, has_role = memory.shown, call.role(memory.scope)
    shown = {name: memory[name] for name in _AS_WRITTEN}
    shown |= {"scope": memory.scope, "id": memory.id, "revision": revision.number, "status": memory.status}
    shown |= {"occurred_at": instant(occurred_at(memory)), "expires_at": instant(memory["expires_at"])}
    shown |= {"author": name_of(revision.author) if has_role else None, "written_at": instant(revision.write.time)}
    shown["derived_from"] = [
        {"scope": each.memory.scope, "id": each.memory.id, "revision": each.revision.number}
        for each in revision.sources
        if has_role and not each.cut_at and _shows(call, each.memory)
    ]
    successors = [each.successor for each in (memory.reviews if memory.is_claim else memory.marks)[-1:]]
    shown["superseded_by"] = next(iter(_ids_that_show(call, successors)), None) if memory.valid else None
    if memory.is_claim:
        shown |= _claim_view(call, memory, in_full=has_role or revision.author is call.account)
    elif memory["layer"] == "procedural":
        shown |= {name: memory.review.fields.get(name) if memory.review else None for name in BINDINGS}
    return shown


def _shows(call, memory):
    found = call.world.memories.get(memory.key)
    return found and found.memory is memory and call.may_see(found)


def _ids_that_show(call, others):
    return [each.id for each in others if each and _shows(call, each)]


def _claim_view(call, claim, in_full):
    promotions = [each for each in claim.reviews if each.fields["role"] == "promotion"]
    return {
        "evidence_refs": [each for each in claim["evidence_refs"] if in_full or each["kind"] == "url"],
        "claimed_admission": claim["claimed_admission"] if in_full else None,
        "supersedes": _ids_that_show(call, claim.memory.asks_to_replace),
        "stance": promotions[0].fields["stance"] if promotions else None,
    }


def listing(call, memories):
    return {"items": [view(call, memory) for memory in memories]}


def filtered(call, memories, *names):
    return [
        memory
        for memory in memories
        if all(call.get(name) in (None, memory[name]) for name in names)
        and call.get("status") in (None, memory.status)
        and call.get("where", {}).items() <= memory["metadata"].items()
    ]
