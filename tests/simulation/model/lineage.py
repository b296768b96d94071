"""Sources and descendants."""

from tests.simulation.model.call import READER, STEWARD, handles
from tests.simulation.model.history import Source
from tests.simulation.model.state import reach


def _named(sources):
    return [each.memory.key for each in sources if not each.cut_at]


def source_keys(world, staged=()):
    """By key, the keys that each memory's current revision names, and those that the `staged` copies name."""
    named = {key: _named(each.shown.sources) for key, each in world.memories.items()}
    for copy in staged:
        named.setdefault((copy.write.scope, copy.fields["id"]), []).extend(_named(copy.sources))
    return named


def descendants(world, keys, staged=()):
    """The depth of each descendant, by key."""
    named = source_keys(world, staged)
    found = reach(keys, lambda key: [other for other, sources in named.items() if key in sources])
    return {key: depth for key, depth in found.items() if key not in keys}


def checked_sources(call, id, given):
    """The sources that a write names, noting a fault for each that it may not name."""
    sources = []
    for each in given or ():
        source = call.world.memories.get((each.get("scope") or call.scope, each["id"]))
        if not (source and call.may_see(source)):
            call.refuse_if(True, "not_found")
            continue
        number = each.get("revision") or source.shown.number
        named = next((revision for revision in source.memory.revisions if revision.number == number), None)
        call.refuse_if(not named or named.erased_at, "not_found", "conflict")
        call.refuse_if(not source.is_visible or (named and named.text_id is not source.shown.text_id), "conflict")
        call.refuse_if(source.key in descendants(call.world, [(call.scope, id)], call.state.waiting()), "conflict")
        sources.append(Source(source.memory, named))
    return sources


@handles("lineage", needs=READER)
def lineage(call):
    start, world = call.find(call["id"]).key, call.world
    if call.get("direction") == "sources":
        depths = reach([start], source_keys(world).get)
    else:
        depths = descendants(world, [start], call.state.waiting())

    def may_read(key):
        return call.may_see(world.memories[key]) if key in world.memories else call.role(key[0]) >= STEWARD

    def item(depth, key):
        status = world.memories[key].status if key in world.memories else "staged"
        return {"scope": key[0], "id": key[1], "status": status, "depth": depth}

    found = sorted((depth, key) for key, depth in depths.items() if key != start and may_read(key))
    return {"items": [item(*each) for each in found]}
