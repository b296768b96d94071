"""Revert and undo."""

from tests.simulation.model.call import STEWARD, handles
from tests.simulation.model.claims import add_refutation, add_verdict, challenges_of
from tests.simulation.model.history import Revert, Revision
from tests.simulation.model.state import ANYTHING, FINAL, Such, within
from tests.simulation.model.views import BINDINGS
from tests.simulation.model.world import open_challenges

_TAKEN_BACK = ("evidence", "relations", "messages")


def return_to_valid_revisions(call, before):
    """Copies each memory's last valid revision, where that is not the revision that showed in the world `before`.

    If an erasure leaves only void revisions, the last of those is copied, and the memory is `reverted`.
    """
    for memory, now in call.refresh().states.items():
        showed = before.states[memory].shown.original
        valid = now.valid or now.shown.original
        if valid is not showed:
            number = len(memory.revisions) + 1
            copy = Revision(call.write, valid.fields, number, valid.author, valid.sources, valid.text_id)
            copy.copies, copy.stands_in, copy.over = valid, True, before.states[memory].shown
            memory.revisions.append(copy)
    call.refresh()


def _is_selected(call, record, scope):
    """A published copy goes by its staging, though the window may hold its publishing instead."""
    staged = getattr(record, "staged", None)
    write = staged.write if staged else record.write
    after, through = (
        call.state.position_at(call.get("after", 0)),
        call.state.position_at(call.get("through", call.write.start)),
    )
    return (
        within(scope, call.scope)
        and (isinstance(record, Revision) or not record.erased_at)
        and write.op != "revert"
        and not getattr(record, "stands_in", False)
        and ("actor" not in call.fields or write.actor is call.state.account(call["actor"]))
        and write.run in call.get("runs", [write.run])
        and any(after < each.end <= through for each in (write, record.write))
    )


def _selected(call, records, scope=None):
    return [each for each in records if _is_selected(call, each, scope or each.write.scope)]


def _take_back_claims(call, left):
    for claim in [each for each in call.below() if each.is_claim]:
        if _selected(call, [claim.shown]):
            if claim.status == "candidate":
                add_verdict(call, claim, "rejected", ground=ANYTHING)
            elif claim.status in ("admitted", "suspended", "promoted"):
                left.add((*claim.key, "admitted"))
        if claim.status not in FINAL:
            for challenge in _selected(call, open_challenges(claim.reviews).values()):
                add_refutation(call, claim, challenge.fields["challenge"], ground=ANYTHING)


def _is_verdict(memory, review):
    if not memory.is_claim:
        return review.write.op != "reinstate"
    if review.fields["role"] == "retraction":
        return review.write.actor is not memory.shown.author
    return review.fields["role"] not in ("challenge", "withdrawal")


def _revert(call, left):
    """Makes the selection void. Returns the void records, and the staged copies to discard."""
    revisions = {
        each.memory: _selected(call, each.memory.revisions, each.scope) for each in call.below() if not each.is_claim
    }
    selected = [each for name in _TAKEN_BACK for each in _selected(call, call.state.items[name])]
    selected += [each for memory in revisions for each in revisions[memory] + _selected(call, memory.marks)]
    for memory in call.below():
        if _selected(call, [each for each in memory.reviews if _is_verdict(memory, each)]):
            left.add((*memory.key, "verdict"))
    call.add(call.state.reverts, Revert(call.write, {}, set(selected)))
    _take_back_claims(call, left)
    for memory, now in call.refresh().states.items():
        beneath = [each for each in revisions.get(memory, ()) if now.valid and each.number < now.valid.number]
        is_listed = {"scope": memory.scope, "id": memory.id, "why": "rewritten"} in call.answer.get("left", ())
        # No rule says whether a revision that is already erased still counts.
        if any(is_listed or not each.erased_at for each in beneath):
            left.add((*memory.key, "rewritten"))
    return selected, _selected(call, call.state.waiting())


def _undo(call):
    found = next((each for each in call.state.reverts if each.write.start < call["undo"] <= each.write.end), None)
    call.refuse_if(not found or found.write.scope != call.scope, "not_found")
    call.stop_if_refused()
    call.may_refuse_if(call["undo"] != found.write.end, "not_found")
    call.refuse_if(found.undone_at, "conflict")
    call.stop_if_refused()
    found.undone_at, call.appended = call.write.end, True


def _changes(before, after):
    def fields(memory):
        shown = {name: value for name, value in memory.shown.fields.items() if name != "request"}
        sources = [(each.memory, each.revision) for each in memory.shown.sources if not each.released]
        bindings = [memory.review.fields.get(name) if memory.review else None for name in BINDINGS]
        return shown, sources, bindings, memory.status

    def side(memory):
        return {"status": memory.status, "text": memory["text"]}

    return [
        {"scope": key[0], "id": key[1], "before": side(old), "after": side(after.memories[key])}
        for key, old in before.memories.items()
        if fields(old) != fields(after.memories[key])
    ]


def _accounts(call, selected):
    """The writers of what was taken back must be named. The writer of any other selected event may be."""
    claims = [each for each in call.below() if each.is_claim]
    selected = selected + _selected(call, [record for each in claims for record in (each.shown, *challenges_of(each))])
    actors = {(getattr(each, "staged", None) or each).write.actor for each in selected if not each.erased_at}
    must = {each.name for each in actors if not each.forgotten}

    def name_the_writers(names):
        known = set(names) & set(call.state.accounts)
        return must <= known and known <= {call.get("actor") or name for name in known}

    return Such(f"at least {sorted(must)}", name_the_writers)


@handles("revert", needs=STEWARD, writes=True)
def revert(call):
    before, left = call.world, set()
    selected, staged = ([], []) if "undo" in call.fields else _revert(call, left)
    if "undo" in call.fields:
        _undo(call)
    result = {} if "undo" in call.fields else {"accounts": _accounts(call, selected + staged)}
    return_to_valid_revisions(call, before)
    changes = _changes(before, call.world)
    messages = before.table("messages").keys() ^ call.world.table("messages").keys()
    result["changes"] = [each for each in changes if call.role(each["scope"])]
    result["left"] = [{"scope": scope, "id": id, "why": why} for scope, id, why in sorted(left)]
    result["counts"] = {"changed": len(changes), "discarded": len(staged), "messages": len(messages)}
    if call.get("dry_run"):
        call.state.roll_back(call.write)
        call.appended = False
        return result
    for copy in staged:
        copy.erased_at = call.write.end
    call.state.notes.append((call.scope, call["ground"]))
    return result
