"""Procedures and their review."""

from tests.simulation.model.call import READER, STEWARD, handles
from tests.simulation.model.history import Review
from tests.simulation.model.memories import check_expected_revision
from tests.simulation.model.policy import check_four_eyes
from tests.simulation.model.views import BINDINGS, listing, view


def _procedure(call):
    return call.find(call["id"], suits=lambda memory: memory["layer"] == "procedural")


def _review(call, procedure, status):
    if status == "approved":
        check_four_eyes(call, procedure)
    fields = {name: call.get(name) for name in BINDINGS} | {"status": status}
    call.add(procedure.memory.reviews, Review(call.write, fields, procedure.shown.original))
    return {"record": view(call, call.refresh().memories[procedure.key])}


@handles("approve_procedure", "reject_procedure", needs=STEWARD, writes=True)
def review_procedure(call):
    procedure = _procedure(call)
    check_expected_revision(call, procedure)
    return _review(call, procedure, "approved" if call.op == "approve_procedure" else "rejected")


@handles("decide_draft_procedure", needs=STEWARD, writes=True)
def decide_draft_procedure(call):
    procedure = _procedure(call)
    found = {
        "expected_revision": procedure.shown.number,
        "expected_source": procedure["origin"],
        "expected_source_present": procedure["origin"] is not None,
    }
    if procedure.status == "draft" and all(call.get(name, value) == value for name, value in found.items()):
        return {"applied": True} | _review(call, procedure, call["status"])
    return {"applied": False, "record": view(call, procedure)}


@handles("procedures", needs=READER)
def procedures(call):
    def is_listed(memory):
        return memory.is_visible or (memory.scope == call.scope and call.get("drafts", True))

    return listing(call, [each for each in call.inherited() if each["layer"] == "procedural" and is_listed(each)])
