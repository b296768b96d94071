"""The faults that a request shows by itself, as far as the generator commits them."""

from tests.simulation.model.records import LISTS
from tests.simulation.model.state import ROOT, within
from tests.simulation.model.views import DEFAULTS

_NOT_AT_ROOT = ("remember", "amend", "stage", "correction", "append_transcript", "record", "forget")


def _bad_sources(scope, fields):
    given = fields.get("derived_from")
    keys = [(each.get("scope") or scope, each["id"]) for each in given or ()]
    return (
        given == []
        or len({(scope, fields.get("id")), *keys}) <= len(keys)
        or not all(within(other, scope) or within(scope, other) for other, _ in keys)
    )


def _bad_memory(scope, fields):
    return (
        not fields.get("text", "kept").strip()
        or (fields.get("id") or "").startswith("sys:")
        or "edited_by" in (fields.get("metadata") or {})
        or not 0 <= (fields.get("salience") or 0) <= 1
        or _bad_sources(scope, fields)
    )


def _bad_revert(call):
    if "undo" in call.fields:
        return {"actor", "runs", "after", "through"} & set(call.fields)
    return not {"actor", "runs", "after"} & set(call.fields)


def _bad_record(call):
    dimensions, entries, relations, evidence = (call.get(name, []) for name in LISTS)
    names = [item["id"] for item in dimensions + entries + evidence]
    names += [(each["from"], each["to"], each["rel"]) for each in relations]
    return (
        not (entries or relations or evidence)
        or len(set(names)) < len(names)
        or any(_bad_memory(call.scope, each) for each in entries)
        or any(each["semantic_class"] != "structural" and not each["why"] for each in relations)
    )


def is_malformed(call):
    op, supersedes = call.op, call.get("supersedes", [])
    return bool(
        "no_such_field" in call.fields
        or (call.scope != ROOT and {"", ".", ".."} & set(call.scope.split("/")))
        or (call.scope == ROOT and op in _NOT_AT_ROOT)
        or (call.scope != ROOT and op == "forget_account")
        or call.get("account") == "owner"
        or call.get("evidence_refs") == []
        or (call.get("all") and call.get("batch"))
        or len({call.get("id"), *supersedes}) <= len(supersedes)
        or (op in ("remember", "amend", "correction") and _bad_memory(call.scope, call.fields))
        or (op == "remember" and "supersedes" in call.fields and (not supersedes or call.get("layer") == "procedural"))
        or (op == "amend" and not {"text", "derived_from", *DEFAULTS} & set(call.fields))
        or (op == "redact" and "position" not in call.fields)
        or (op == "revert" and _bad_revert(call))
        or (op == "stage" and any(_bad_memory(call.scope, each) for each in call["records"]))
        or (op == "propose" and not call.get("id", "sys:").startswith("sys:"))
        or (op == "record" and _bad_record(call))
        or (call.get("status") == "rejected" and {"action_tool", "precondition"} & set(call.fields))
    )
