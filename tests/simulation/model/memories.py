"""Memories, staging, corrections, procedures and transcripts."""

from tests.simulation.model.call import READER, STEWARD, WRITER, handles
from tests.simulation.model.state import Refused, within
from tests.simulation.model.views import DEFAULTS, FROM_RECORD, filtered, is_visible, listing, view

_UNBOUND = {"action_tool": None, "precondition": None}


def written(call, fields, id):
    given = {name: fields[name] for name in DEFAULTS if fields.get(name) is not None}
    return DEFAULTS | given | {"id": id, "text": fields["text"], "author": call.account, "edited_by": None}


def revise(call, scope, fields):
    old = call.world.memories.get((scope, fields["id"]), FROM_RECORD | {"revision": 0})
    status = "draft" if fields["layer"] == "procedural" else "published"
    new = old | _UNBOUND | {"request": None, "batch": None} | fields
    new |= {"scope": scope, "revision": old["revision"] + 1, "status": status, "serial": next(call.state.serials)}
    call.put("memories", (scope, fields["id"]), new)
    return new


def guard_correction(call, scope, id):
    if call.world.memories.get((scope, id), {}).get("edited_by") and not call.is_steward(scope):
        raise Refused("forbidden")


@handles("remember", needs=WRITER, writes=True)
def remember(call):
    id = call.get("id") or call.answer.get("id")
    guard_correction(call, call.scope, id)
    revision = call.world.memories.get((call.scope, id), {}).get("revision", 0)
    if call.get("expected_revision", revision) != revision:
        raise Refused("conflict")
    revise(call, call.scope, written(call, call.fields, id))
    return {"id": id, "revision": revision + 1 if call.get("id") else 1}


def _put_in_staging(call, fields):
    key = (call.scope, next(call.state.serials))
    call.state.staged[key] = {"batch": call.get("batch"), "fields": fields}
    call.stored |= {("staged", key), ("memories", (call.scope, fields["id"]))}
    call.appended = True


@handles("stage", needs=WRITER, writes=True)
def stage(call):
    records = call["records"]
    generated = call.answer.get("ids", [None] * len(records))
    ids = [record.get("id") or generated[index] for index, record in enumerate(records)]
    for id in ids:
        guard_correction(call, call.scope, id)
    for record, id in zip(records, ids, strict=True):
        _put_in_staging(call, written(call, record, id))
    return {"ids": ids}


@handles("correction", needs=STEWARD, writes=True)
def correction(call):
    given = {"text": call["text"], "salience": call.get("salience", 0.9), "metadata": call["fields"]}
    fields = written(call, given, call["id"])
    fields |= {"bucket": "user", "origin": "user-correction", "edited_by": "user_manual_edit"}
    _put_in_staging(call, fields)
    return {"record": fields | {"scope": call.scope, "status": "staged", "revision": None}}


def _chosen(call):
    return [
        key
        for key, staged in call.state.staged.items()
        if within(key[0], call.scope) and (call.get("all") or staged["batch"] == call.get("batch"))
    ]


@handles("publish", needs=WRITER, writes=True)
def publish(call):
    chosen, staged = _chosen(call), call.state.staged
    corrected = set()
    for key in chosen:
        scope, fields = key[0], staged[key]["fields"]
        guard_correction(call, scope, fields["id"])
        if (scope, fields["id"]) in corrected and not call.is_steward(scope):
            raise Refused("forbidden")
        if fields["edited_by"]:
            corrected.add((scope, fields["id"]))
    for key in chosen:
        memory = revise(call, key[0], staged[key]["fields"] | {"batch": staged.pop(key)["batch"]})
        call.state.overwritten.memories[key[0], memory["id"], memory["revision"]] = memory
    return {"published": len(chosen)}


@handles("discard", needs=WRITER, writes=True)
def discard(call):
    state, chosen = call.state, _chosen(call)
    for key in chosen:
        del state.staged[key]
        call.appended = True
    dropped = {("staged", key) for key in chosen}
    state.keys = {key: use for key, use in state.keys.items() if use["forgotten"] or not use["stored"] & dropped}
    return {"discarded": len(chosen)}


@handles("get_record", needs=READER, from_below=True)
def get_record(call):
    return {"record": view(call, call.find(call["id"]))}


@handles("record_page", needs=READER)
def record_page(call):
    return listing(call, filter(is_visible, filtered(call, call.inherited(), "layer")))


@handles("inventory_page", needs=READER)
def inventory_page(call):
    return listing(call, filtered(call, call.owned(), "layer"))


@handles("profile", needs=READER)
def profile(call):
    corrections = sorted((each for each in call.owned() if each["edited_by"]), key=lambda each: each["serial"])
    return {"fields": {name: value for each in corrections for name, value in each["metadata"].items()}}


@handles("append_transcript", needs=WRITER, writes=True)
def append_transcript(call):
    call.put("messages", (call.scope, next(call.state.serials)), {"role": call["role"], "text": call["text"]})
    return {}


@handles("transcript", needs=READER)
def transcript(call):
    return {"items": [message for (scope, _), message in call.world.messages.items() if scope == call.scope]}


def _procedure(call):
    memory = call.find(call["id"])
    if memory["layer"] != "procedural":
        raise Refused("not_found")
    return memory


def _review(call, procedure, status):
    reviewed = procedure | {name: call.get(name) for name in _UNBOUND} | {"status": status}
    call.put("memories", (call.scope, call["id"]), reviewed)
    return {"record": view(call, reviewed)}


@handles("approve_procedure", "reject_procedure", needs=STEWARD, writes=True)
def review_procedure(call):
    procedure = _procedure(call)
    if call.get("expected_revision") not in (None, procedure["revision"]):
        raise Refused("conflict")
    return _review(call, procedure, "approved" if call.op == "approve_procedure" else "rejected")


@handles("decide_draft_procedure", needs=STEWARD, writes=True)
def decide_draft_procedure(call):
    procedure = _procedure(call)
    found = {
        "expected_revision": procedure["revision"],
        "expected_source": procedure["origin"],
        "expected_source_present": procedure["origin"] is not None,
    }
    if procedure["status"] == "draft" and all(call.get(name, value) == value for name, value in found.items()):
        return {"applied": True} | _review(call, procedure, call["status"])
    return {"applied": False, "record": view(call, procedure)}


@handles("procedures", needs=READER)
def procedures(call):
    def is_listed(memory):
        return is_visible(memory) or (memory["scope"] == call.scope and call.get("drafts", True))

    return listing(call, [each for each in call.inherited() if each["layer"] == "procedural" and is_listed(each)])
