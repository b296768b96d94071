"""Erasure flags records as erased, which takes them out of the present and of every past."""

from tests.simulation.model.call import ADMIN, WRITER, handles
from tests.simulation.model.history import Revision
from tests.simulation.model.lineage import descendants
from tests.simulation.model.policy import is_held
from tests.simulation.model.records import erase_from_graph
from tests.simulation.model.revert import return_to_valid_revisions
from tests.simulation.model.rights import could_delete, staged_copies
from tests.simulation.model.state import ROOT, within


def _copies(state):
    """The key of each revision and each waiting staged copy that is not erased."""
    found = {each: memory.key for memory in state.memories for each in memory.revisions if not each.erased_at}
    return found | {each: (each.write.scope, each.fields["id"]) for each in state.waiting()}


def _loses_its_memory(source, doomed):
    return not source.cut_at and all(each in doomed or each.erased_at for each in source.memory.revisions)


def _is_lost(source, doomed):
    return (source.revision in doomed or _loses_its_memory(source, doomed)) and not source.released


def _is_built_on(copy, doomed):
    shares_text = isinstance(copy, Revision) and (copy.repeats in doomed or copy.copies in doomed)
    return shares_text or (not copy.erased_at and any(_is_lost(each, doomed) for each in copy.sources))


def _built_on(state, doomed, may_erase):
    """`doomed`, and all that names one of those revisions or shares its text, at any depth."""
    copies, doomed = _copies(state), set(doomed)
    # A revision that is already erased still passes a text on.
    copies |= {each: memory.key for memory in state.memories if not memory.deleted_at for each in memory.revisions}
    while more := {
        copy for copy, key in copies.items() if copy not in doomed and _is_built_on(copy, doomed) and may_erase(key)
    }:
        doomed |= more
    return doomed


def erase_copies(call, doomed):
    for copy in doomed:
        for record in filter(None, (copy, getattr(copy, "staged", None))):
            record.erased_at = record.erased_at or call.write.end
    for memory in call.state.memories:
        if not memory.deleted_at and all(each.erased_at for each in memory.revisions):
            memory.deleted_at = call.write.end
            # Inside a forgotten scope, the scope's own fence applies.
            if call.op != "forget_account" and not (call.op == "forget" and within(memory.scope, call.scope)):
                call.state.fences[memory.key] = call.write.end
            for record in memory.marks + memory.reviews:
                record.erased_at = call.write.end
            erase_from_graph(call, memory)
    call.appended = True


def erase(call, doomed, derived, may_change):
    """Erases revisions and staged copies.

    `derived` says what becomes of the descendants that `may_change` allows. The others are withheld.
    """
    before, copies = call.world, _copies(call.state)
    if derived == "erase":
        doomed = _built_on(call.state, doomed, may_change)
    call.refuse_if(any(is_held(before, copies[each][0]) for each in doomed if each in copies), "conflict")
    call.stop_if_refused()
    if call.get("dry_run"):
        return
    cut = {
        source: derived == "keep" and may_change(key) and before.stands(source)
        for copy, key in copies.items()
        for source in copy.sources
        if _loses_its_memory(source, doomed)
    }
    for source in [each for copy in copies for each in copy.sources if each.revision in doomed]:
        source.withheld_at = source.withheld_at or call.write.end
    for source, released in cut.items():
        source.cut_at, source.released = call.write.end, released
    erase_copies(call, doomed)
    return_to_valid_revisions(call, before)


def delete(call, keys, derived):
    memories = [call.world.memories[key].memory for key in keys if key in call.world.memories]
    doomed = {each for memory in memories for each in memory.revisions}
    doomed |= {each for key in keys for each in staged_copies(call.state, key)}
    erase(call, doomed, derived, lambda other: could_delete(call, other))
    call.state.fences |= dict.fromkeys(keys, call.write.end)


@handles("delete_record", needs=WRITER, writes=True)
def delete_record(call):
    key = (call.scope, call["id"])
    found = descendants(call.world, [key], call.state.waiting())
    call.refuse_if(not could_delete(call, key), "forbidden")
    call.refuse_if(found and "derived" not in call.fields, "conflict")
    if key not in call.world.memories and not staged_copies(call.state, key):
        call.stop_if_refused()
        return {"deleted": False}
    delete(call, [key], call.get("derived", "withhold"))
    return {"deleted": True, "complete": True, "derived": len(found)}


def _descendants_of_scope(call):
    """They include what a delete in the scope has withheld."""
    waiting = call.state.waiting()
    current = {each.shown for each in call.world.memories.values()} | set(waiting)
    children = [
        key
        for copy, key in _copies(call.state).items()
        if copy in current and any(within(each.memory.scope, call.scope) and not each.released for each in copy.sources)
    ]
    return {*children, *descendants(call.world, children, waiting)}


@handles("forget", needs=ADMIN, writes=True)
def forget(call):
    state, world = call.state, call.world

    def is_inside(record):
        return within(record.write.scope, call.scope)

    staged, claims = list(filter(is_inside, state.waiting())), sum(each.is_claim for each in call.below())
    counts = {"memories": len(call.below()) - claims, "claims": claims, "staged": len(staged)}
    counts["messages"] = sum(is_inside(each) and not each.erased_at for each in state.items["messages"])
    scopes = [call.scope, *(each.write.scope for each in state.policies if is_inside(each))]
    call.refuse_if(any(is_held(world, scope) for scope in scopes), "conflict")
    revisions = [each for memory in state.memories if within(memory.scope, call.scope) for each in memory.revisions]
    counts["derived"] = sum(not within(scope, call.scope) for scope, _ in _descendants_of_scope(call))
    erase(call, {*staged, *revisions}, "erase", lambda key: True)
    if call.get("dry_run"):
        return counts
    for item in [each for items in state.items.values() for each in items if is_inside(each)]:
        item.erased_at = item.erased_at or call.write.end
    for write in state.writes:
        write.scope_forgotten |= within(write.scope, call.scope)
    for (scope, _), grant in state.grants.items():
        grant["scope_forgotten"] |= within(scope, call.scope)
    state.fences[call.scope] = call.write.end
    state.stored_names = {name for name in state.stored_names if not within(name, call.scope)}
    state.notes = [(scope, text) for scope, text in state.notes if not within(scope, call.scope)]
    return counts | {"complete": True}


@handles("forget_account", needs=ADMIN, writes=True)
def forget_account(call):
    state, world, account = call.state, call.world, call.state.account(call["account"])
    claims = [each for each in world.memories.values() if each.is_claim]
    candidates = {each.shown for each in claims if each.shown.author is account and each.status == "candidate"}
    reviews = [review for each in claims for review in each.reviews if review.write.actor is account]
    scopes = {each.scope for each in state.writes if each.actor is account}
    scopes |= {ROOT} if account.name in state.stored_names else set()
    call.refuse_if(any(is_held(world, scope) for scope in scopes), "conflict")
    erase(call, candidates, "withhold", lambda key: True)
    if call.get("dry_run"):
        return {}
    for review in reviews:
        review.silenced = True
    state.grants = {key: grant for key, grant in state.grants.items() if key[1] != account.name}
    state.stored_names.discard(account.name)
    state.accounts.pop(account.name).forgotten = True
    return {"complete": True}
