"""A second, naive ledger that says what each request must answer. It imports none of the product."""

from dataclasses import dataclass

from tests.simulation.model import audit, erasure, procedures, recall, redaction, retention  # noqa: F401 (they register)
from tests.simulation.model.call import HANDLERS, STEWARD, Call
from tests.simulation.model.shape import is_malformed
from tests.simulation.model.staging import chosen_copies
from tests.simulation.model.state import Refused, Such, ancestry, one_of
from tests.simulation.model.views import DEFAULTS
from tests.simulation.model.world import World, world_as_of

_KEYED_BY_ACCOUNT = ("propose", "admit", "reject", "challenge", "refute", "withdraw", "retract", "promote")
_GUARDED = ("remember", "amend", "stage", "record", "retire", "delete_record")
KEYED = ("remember", "amend", "stage", "correction", "append_transcript", "record", *_KEYED_BY_ACCOUNT)


@dataclass
class KeyUse:
    content: dict
    result: dict
    stored: list

    @property
    def is_forgotten(self):
        return any(each.erased_at or getattr(each, "silenced", False) for each in self.stored)


def set_clock(state, time):
    state.now = World(state, state.position, time)


def step(state, request, answer):
    """Applies a request and returns the result that it must have, or raises `Refused` and changes nothing."""
    call = Call(state, request, answer, state.now.time)
    if is_malformed(call):
        raise Refused("invalid")
    _check_role(call)
    _check_fence(call)
    key = (call.scope, call.account if call.op in _KEYED_BY_ACCOUNT else None, call.get("idempotency_key"))
    if use := state.keys.get(key):
        return _replay(call, use)
    result = _decide(call)
    if call.op in KEYED:
        result["replayed"] = False
    if "idempotency_key" in call.fields:
        state.keys[key] = KeyUse(
            _content(call), result | {"position": state.position, "replayed": True}, call.write.stored
        )
    return result


def _decide(call):
    state, position = call.state, call.state.position
    if "as_of" in call.fields:
        call.world = world_as_of(state, call["as_of"])
        position = one_of(call.world.position, call["as_of"])
    try:
        result = {"position": position} | HANDLERS[call.op].function(call)
    except Refused:
        state.roll_back(call.write)
        raise
    if call.appended:
        result["position"] = Such(f"a position after {position}", lambda shown: shown > position)
        state.writes.append(call.write)
        set_clock(state, state.now.time)
        if call.op != "forget":
            state.stored_names.update(ancestry(call.scope))
        state.notes.append((call.scope, call.get("run")))
    return result


def _check_role(call):
    _, needs, writes, from_below = HANDLERS[call.op]
    if "as_of" in call.fields or call.get("all") or (call.op == "delete_record" and call["id"].startswith("sys:")):
        needs, from_below = STEWARD, False
    if call.op in _GUARDED and call.world.settings(call.scope).get("guarded"):
        needs = STEWARD
    if call.role(writing=writes and not call.get("dry_run"), from_below=from_below) < needs:
        raise Refused("forbidden")


def _keys_written(call):
    if call.op == "publish":
        return [(each.write.scope, each.fields["id"]) for each in chosen_copies(call)]
    return [(call.scope, each.get("id")) for each in (call.fields, *call.get("records", ()), *call.get("entries", ()))]


def _check_fence(call):
    if call.get("since", 0) > call.state.position:
        raise Refused("invalid")
    fenced = [*ancestry(call.scope)] if "since" in call.fields or call.op == "stage" else []
    fenced += _keys_written(call) if "since" in call.fields else []
    if any(call.state.fences.get(each, 0) > call.get("since", 0) for each in fenced):
        raise Refused("forgotten")


def _content(call):
    def plain(fields):
        return {name: value for name, value in fields.items() if value is not None and DEFAULTS.get(name) != value}

    content = plain(call.fields) if call.op == "remember" else dict(call.fields)
    if call.op == "stage":
        content["records"] = [plain(record) for record in call["records"]]
    return {name: value for name, value in content.items() if name not in ("as", "since", "run")}


def _replay(call, use):
    if use.is_forgotten:
        raise Refused("forgotten")
    if use.content != _content(call):
        raise Refused("conflict")
    return use.result
