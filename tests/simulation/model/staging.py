"""Staging, corrections, publishing and discarding."""

from tests.simulation.model.call import STEWARD, WRITER, handles, role_of
from tests.simulation.model.history import Staged
from tests.simulation.model.lineage import checked_sources
from tests.simulation.model.memories import revise, written
from tests.simulation.model.rights import check_may_change, role_to_change
from tests.simulation.model.state import within


@handles("stage", needs=WRITER, writes=True)
def stage(call):
    records, copies = call["records"], []
    generated = call.answer.get("ids", ["?"] * len(records))
    ids = [record.get("id") or generated[index] for index, record in enumerate(records)]
    for record, id in zip(records, ids, strict=True):
        fields = written(record, id)
        check_may_change(call, (call.scope, id), fields["layer"])
        sources = checked_sources(call, id, record.get("derived_from"))
        copies.append(Staged(call.write, fields, sources, call.get("batch")))
    for copy in copies:
        call.add(call.state.staged, copy)
    return {"ids": ids}


@handles("correction", needs=STEWARD, writes=True)
def correction(call):
    given = {"text": call["text"], "salience": call.get("salience", 0.9), "metadata": call["fields"]}
    fields = written(given, call["id"])
    fields |= {"bucket": "user", "origin": "user-correction", "edited_by": "user_manual_edit"}
    call.add(call.state.staged, Staged(call.write, fields, [], call.get("batch")))
    return {"record": fields | {"scope": call.scope, "status": "staged", "revision": None}}


def chosen_copies(call):
    return [
        copy
        for copy in call.state.waiting()
        if within(copy.write.scope, call.scope) and (call.get("all") or copy.batch == call.get("batch"))
    ]


@handles("publish", needs=WRITER, writes=True)
def publish(call):
    chosen, published = chosen_copies(call), []
    for copy in chosen:
        scope, author, fields = copy.write.scope, copy.write.actor, copy.fields
        key = (scope, fields["id"])
        needs = STEWARD if fields["edited_by"] else role_to_change(call.world, key, fields["layer"])
        if role_of(call.state, author, scope, writing=True) >= needs:
            check_may_change(call, key, fields["layer"])
            revise(call, scope, fields, copy.sources, author=author, staged=copy)
            published.append(copy)
    for copy in published:
        copy.waiting = False
    return {"published": len(published), "skipped": len(chosen) - len(published)}


@handles("discard", needs=WRITER, writes=True)
def discard(call):
    state = call.state
    dropped = {each for each in chosen_copies(call) if each.write.actor is call.account or call.is_steward()}
    state.keys = {key: use for key, use in state.keys.items() if use.is_forgotten or dropped.isdisjoint(use.stored)}
    for copy in dropped:
        copy.erased_at, call.appended = call.write.end, True
    return {"discarded": len(dropped)}
