"""Writing, hiding and reading memories and transcripts."""

from tests.simulation.model.call import READER, STEWARD, WRITER, handles
from tests.simulation.model.history import Item, Mark, Memory, Review, Revision
from tests.simulation.model.lineage import checked_sources, descendants
from tests.simulation.model.rights import check_may_change, could_delete
from tests.simulation.model.views import DEFAULTS, FROM_RECORD, filtered, instant, listing, view


def given_fields(fields):
    return {name: fields[name] for name in ("text", *DEFAULTS) if fields.get(name) is not None}


def written(fields, id):
    """What a write stores: the fields that it gives, and the defaults of the others."""
    return DEFAULTS | given_fields(fields) | {"id": id, "edited_by": None}


def revise(call, scope, fields, sources, **how):
    """Appends the next revision of a memory, which may be its first."""
    call.stop_if_refused()
    key = (scope, fields["id"])
    old = call.world.memories.get(key)
    memory = old.memory if old else Memory(*key)
    if not old:
        call.state.memories.append(memory)
    placed = {name: old[name] for name in FROM_RECORD} if old else FROM_RECORD
    repeats = old.shown.original if old and old["text"] == fields["text"] else None
    how = {"text_id": repeats.text_id if repeats else object(), "repeats": repeats, "author": call.account} | how
    how["over"] = old and old.shown
    how["by_deleter"] = could_delete(call, key, how["author"] if "staged" in how else call.account)
    revision = Revision(
        call.write, placed | {"request": None} | fields, len(memory.revisions) + 1, sources=sources, **how
    )
    call.add(memory.revisions, revision)
    return call.refresh().memories[key]


def _result_of(memory):
    return {"id": memory.id, "revision": memory.shown.number, "status": memory.status}


def check_expected_revision(call, memory):
    revision = memory.shown.number if memory else 0
    call.refuse_if(call.get("expected_revision", revision) != revision, "conflict")


def _to_supersede(call):
    found = [call.world.memories.get((call.scope, id)) for id in call.get("supersedes", ())]
    call.refuse_if(any(not each or each.is_claim for each in found), "not_found")
    found = [each for each in found if each and not each.is_claim]
    for memory in found:
        call.refuse_if(not memory.is_visible, "conflict")
        call.refuse_if((memory["layer"] == "procedural" or memory["edited_by"]) and not call.is_steward(), "forbidden")
    return found


@handles("remember", needs=WRITER, writes=True)
def remember(call):
    fields = written(call.fields, call.get("id") or call.answer.get("id", "?"))
    key = (call.scope, fields["id"])
    check_may_change(call, key, fields["layer"])
    check_expected_revision(call, call.world.memories.get(key))
    sources, replaced = checked_sources(call, fields["id"], call.get("derived_from")), _to_supersede(call)
    new = revise(call, call.scope, fields, sources)
    for old in replaced:
        is_source = any(each.memory is old.memory for each in sources)
        mark = Mark(
            call.write, {}, "superseded", old.shown.original, could_delete(call, old.key), new.memory, is_source
        )
        old.memory.marks.append(mark)
    return _result_of(call.refresh().memories[key])


def _memory_to_change(call, layer=None):
    check_may_change(call, (call.scope, call["id"]), layer)
    memory = call.find(call["id"], suits=lambda each: not each.is_claim)
    check_expected_revision(call, memory)
    return memory


@handles("amend", needs=WRITER, writes=True)
def amend(call):
    old = _memory_to_change(call, call.get("layer"))
    call.refuse_if(old.status in ("reverted", "retired", "superseded"), "conflict")
    fields = old.shown.fields | given_fields(call.fields) | {"request": None}
    sources = checked_sources(call, old.id, call["derived_from"]) if call.get("derived_from") else old.shown.sources
    return _result_of(revise(call, call.scope, fields, sources))


@handles("retire", needs=WRITER, writes=True)
def retire(call):
    old = _memory_to_change(call)
    mark = Mark(call.write, {"ground": call.get("ground")}, "retired", old.shown.original, could_delete(call, old.key))
    call.add(old.memory.marks, mark)
    return {"status": call.refresh().memories[old.key].status}


@handles("reinstate", needs=STEWARD, writes=True)
def reinstate(call):
    old, world = _memory_to_change(call), call.world
    chosen = next((each for each in old.revisions if each.number == call.get("revision", old.shown.number)), None)
    call.refuse_if(not chosen, "not_found")
    call.stop_if_refused()
    fields = chosen.fields | ({"expires_at": None} if world.has_come(chosen.fields["expires_at"]) else {})
    # The new revision would make its own descendants fall.
    below = descendants(world, [old.key], call.state.waiting())
    sources = [each for each in chosen.sources if world.stands(each) and each.memory.key not in below]
    how = {"author": chosen.author, "text_id": chosen.text_id, "copies": chosen.original, "repeats": None}
    new = revise(call, call.scope, fields, sources, **how)
    old.memory.grounds.append(call["ground"])
    for review in [each for each in old.reviews if each.on is chosen.original][-1:]:
        old.memory.reviews.append(Review(call.write, review.fields, new.shown))
    return _result_of(call.refresh().memories[old.key])


@handles("get_record", needs=READER, from_below=True)
def get_record(call):
    return {"record": view(call, call.find(call["id"]))}


@handles("record_page", needs=READER)
def record_page(call):
    return listing(call, [each for each in filtered(call, call.inherited(), "layer") if each.is_visible])


@handles("inventory_page", needs=READER)
def inventory_page(call):
    return listing(call, filtered(call, call.owned(), "layer"))


@handles("profile", needs=READER)
def profile(call):
    corrections = [each.shown for each in call.owned() if each["edited_by"] and each.is_visible]
    corrections.sort(key=lambda each: (each.write.end, call.state.staged.index(each.staged) if each.staged else 0))
    return {"fields": {name: value for each in corrections for name, value in each.fields["metadata"].items()}}


@handles("append_transcript", needs=WRITER, writes=True)
def append_transcript(call):
    message = Item(call.write, {"role": call["role"], "text": call["text"]}, (call.scope, call.write))
    call.add(call.state.items["messages"], message)
    return {}


@handles("transcript", needs=READER)
def transcript(call):
    return {
        "items": [
            message | {"position": write.end, "time": instant(write.time)}
            for (scope, write), message in call.world.table("messages").items()
            if scope == call.scope
        ]
    }
