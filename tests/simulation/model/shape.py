"""The faults that a request shows by itself, as far as the generator commits them."""

from tests.simulation.model.records import LISTS
from tests.simulation.model.state import ROOT

_NOT_AT_ROOT = ("remember", "stage", "correction", "append_transcript", "record", "forget")


def _bad_memory(fields):
    return (
        not fields["text"].strip()
        or (fields.get("id") or "").startswith("sys:")
        or "edited_by" in (fields.get("metadata") or {})
        or not 0 <= (fields.get("salience") or 0) <= 1
    )


def _bad_record(call):
    dimensions, entries, relations, evidence = (call.get(name, []) for name in LISTS)
    names = [item["id"] for item in dimensions + entries + evidence]
    names += [(each["from"], each["to"], each["rel"]) for each in relations]
    return (
        not (entries or relations or evidence)
        or len(set(names)) < len(names)
        or any(map(_bad_memory, entries))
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
        or (op in ("remember", "correction") and _bad_memory(call.fields))
        or (op == "stage" and any(map(_bad_memory, call["records"])))
        or (op == "propose" and not call.get("id", "sys:").startswith("sys:"))
        or (op == "record" and _bad_record(call))
        or (call.get("status") == "rejected" and {"action_tool", "precondition"} & set(call.fields))
    )
