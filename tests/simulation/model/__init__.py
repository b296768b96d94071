"""A second, naive ledger in plain dicts, that says what each request must answer. It imports none of the product."""

from tests.simulation.model import audit, claims, erasure, memories, recall, records, rights  # noqa: F401 (they register)
from tests.simulation.model.call import HANDLERS, STEWARD, Call
from tests.simulation.model.shape import is_malformed
from tests.simulation.model.state import Refused, Such, lineage
from tests.simulation.model.views import DEFAULTS

_KEYED_BY_ACCOUNT = ("propose", "admit", "reject", "challenge", "refute", "withdraw", "retract", "promote")
KEYED = ("remember", "stage", "correction", "append_transcript", "record", *_KEYED_BY_ACCOUNT)


def step(state, request, answer, time):
    """Applies a request and returns the result that it must have, or raises `Refused` and changes nothing."""
    call = Call(state, request, answer)
    if is_malformed(call):
        raise Refused("invalid")
    _check_role(call)
    _check_fence(call)
    key = (call.scope, call.account if call.op in _KEYED_BY_ACCOUNT else None, call.get("idempotency_key"))
    if use := state.keys.get(key):
        return _replay(call, use)
    position = state.position_at(call.get("as_of", state.position))
    if "as_of" in call.fields:
        call.world = state.past[position]
    result = {"position": position} | HANDLERS[call.op][0](call)
    if call.appended:
        result["position"] = _advance(call, time)
    if call.op in KEYED:
        result["replayed"] = False
    if "idempotency_key" in call.fields:
        first = result | {"position": state.position, "replayed": True}
        state.keys[key] = {"content": _content(call), "result": first, "stored": call.stored, "forgotten": False}
    return result


def _check_role(call):
    _, needs, writes, from_below = HANDLERS[call.op]
    if "as_of" in call.fields or call.get("all") or (call.op == "delete_record" and call["id"].startswith("sys:")):
        needs, from_below = STEWARD, False
    if call.role(writing=writes and not call.get("dry_run"), from_below=from_below) < needs:
        raise Refused("forbidden")


def _check_fence(call):
    since = call.get("since", 0 if call.op == "stage" else None)
    if since is None:
        return
    if since > call.state.position:
        raise Refused("invalid")
    if any(call.state.fences.get(scope, 0) > since for scope in lineage(call.scope)):
        raise Refused("forgotten")


def _content(call):
    def plain(fields):
        return {name: value for name, value in fields.items() if value is not None and DEFAULTS.get(name) != value}

    content = plain(call.fields) if call.op == "remember" else dict(call.fields)
    if call.op == "stage":
        content["records"] = [plain(record) for record in call["records"]]
    return {name: value for name, value in content.items() if name not in ("as", "since")}


def _replay(call, use):
    if use["forgotten"]:
        raise Refused("forgotten")
    if use["content"] != _content(call):
        raise Refused("conflict")
    return use["result"]


def _advance(call, time):
    state, before = call.state, call.state.position
    state.position = call.answer.get("position", before + 1)
    state.past[state.position] = state.now.copy()
    state.times[state.position] = max(time, state.times.get(before, time))
    if call.op != "forget":
        state.scope_names.update(lineage(call.scope))
    return Such(f"a position after {before}", lambda position: position > before)
