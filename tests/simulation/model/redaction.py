"""Redaction of one event."""

from tests.simulation.model.call import STEWARD, handles
from tests.simulation.model.erasure import erase_copies
from tests.simulation.model.history import Item, Review, Revision
from tests.simulation.model.policy import is_held
from tests.simulation.model.state import Refused

_WITH_A_GROUND = ("memory.retired", "memory.reinstated", "content.redacted")
_REVIEWS = (
    "claim.admitted", "claim.rejected", "claim.challenged", "claim.retracted", "claim.promoted", "challenge.refuted",
    "challenge.withdrawn",
)  # fmt: skip
_RECORD_TYPES = {"memory.written": Revision, "transcript.appended": Item} | dict.fromkeys(_REVIEWS, Review)


def _record_at(state, position):
    """The revision, message or review that an event holds. An operation logs those of one type in order."""
    write = next(each for each in state.writes if each.start < position <= each.end)
    *earlier, sort = (_RECORD_TYPES.get(state.events[at].type) for at in range(write.start + 1, position + 1))
    records = [each for each in write.stored if type(each) is sort]
    return records[earlier.count(sort)] if sort else None


def _redact_revision(call, memory, revision):
    def first_with_its_text(each):
        earlier = each.amends or each.copies
        return first_with_its_text(earlier) if earlier else each

    doomed = {each for each in memory.revisions if first_with_its_text(each) is first_with_its_text(revision)}
    call.refuse_if(call.world.states[memory].shown in doomed, "conflict")
    call.stop_if_refused()
    erase_copies(call, doomed)


def _redact_another_event(call, event):
    """The model holds no record of these events, so it lets the answer say whether a ground was still there."""
    if event.type in _WITH_A_GROUND and call.answer.get("position", 0) > call.state.position:
        call.refuse_if(event.content is not None or is_held(call.world, call.scope), "conflict")
        call.stop_if_refused()
        call.appended = True
    elif not (call.answer and event.content is None):
        raise Refused("conflict") if event.scope == call.scope else Refused("not_found", "conflict")


def _redact_record(call, record):
    memory = next((each for each in call.state.memories if record in each.revisions), None)
    if (memory or record.write).scope != call.scope:
        raise Refused("not_found")
    if record.erased_at or getattr(record, "silenced", False):
        return
    call.refuse_if(is_held(call.world, call.scope), "conflict")
    call.stop_if_refused()
    match record:
        case Item():
            record.erased_at = call.write.end
        case Review():
            record.silenced = True
        case Revision():
            _redact_revision(call, memory, record)
    call.appended = True


@handles("redact", needs=STEWARD, writes=True)
def redact(call):
    if record := _record_at(call.state, call["position"]):
        _redact_record(call, record)
    else:
        _redact_another_event(call, call.state.events[call["position"]])
    if call.appended:
        call.state.notes.append((call.scope, call["ground"]))
    return {"complete": True}
