"""A sequence of calls that makes every operation do real work, in an organisation of a loaded ledger.

A listing asks for a page that the smaller ledger fills too, so that both give an answer of the same size.
"""

from typing import Any

from scripts.benchmarks import data, loading
from scripts.benchmarks.interfaces.site import LOADED, ORGANISATION, QUERY, Door, Site


def every_operation(call: Door, site: Site, name: str) -> None:
    scope = f"{ORGANISATION}/{name}"
    start = call("position", scope=ORGANISATION)["position"]
    _memories(call, scope, name)
    _staging_and_procedures(call, scope)
    _claims(call, scope, name)
    _records(call, scope)
    _audit(call, scope, start)
    _rights_and_repair(call, scope, name)


def _memories(call: Door, scope: str, run: str) -> None:
    first = call("remember", scope=scope, id="seat", text="Prefers the window seat")
    call("remember", scope=scope, id="note", text="Book early", derived_from=[{"id": "seat"}], run=run)
    call("amend", scope=scope, id="seat", text="Prefers the aisle")
    call("redact", scope=scope, position=first["position"], ground="Private")
    call("retire", scope=scope, id="seat", ground="Changed")
    call("reinstate", scope=scope, id="seat", ground="A slip")
    call("append_transcript", scope=scope, role="user", text="Which seat?")
    call("transcript", scope=scope)
    call("get_record", scope=LOADED, id=data.memory_id(0))
    call("record_page", scope=LOADED, limit=50)
    call("inventory_page", scope=ORGANISATION, subtree=True, limit=50)
    for op in ("recall", "context"):
        call(op, scope=LOADED, query=QUERY)


def _staging_and_procedures(call: Door, scope: str) -> None:
    call("correction", scope=scope, id="home", text="I live in Oslo", fields={"city": "Oslo"})
    call("stage", scope=scope, batch="turn", records=[{"text": "Asked about trains"}])
    call("batches", scope=ORGANISATION)
    call("publish", scope=scope)
    call("discard", scope=scope, batch="turn")
    call("profile", scope=scope)
    for op, fields in [
        ("approve_procedure", {}),
        ("reject_procedure", {}),
        ("decide_draft_procedure", {"status": "approved", "expected_revision": 1}),
    ]:
        call("remember", scope=scope, id=op, text="Check the order first", layer="procedural")
        call(op, scope=scope, id=op, **fields)
    call("procedures", scope=scope)


def _claims(call: Door, scope: str, name: str) -> None:
    def judge(op: str, id: str, **fields: Any) -> None:
        call(op, scope=scope, id=id, ground="Checked", **fields)

    for id in ("sys:a", "sys:b", "sys:c"):
        call("propose", scope=scope, id=id, text=f"Refunds take five days, says {id}", evidence_refs=loading.EVIDENCE)
    call("inbox", scope=ORGANISATION, limit=20)
    for op in ("inbox", "status_counts", "stats"):
        call(f"{op} of one scope", scope=scope)
    call("dossier", scope=scope, id="sys:a")
    judge("admit", "sys:a")
    judge("reject", "sys:b")
    judge("retract", "sys:c")
    for number, answer in enumerate(("refute", "withdraw"), 1):
        judge("challenge", "sys:a", evidence_refs=loading.EVIDENCE)
        judge(answer, "sys:a", challenge=number)
    call("claims", scope=scope)
    call("reviews", scope=scope, id="sys:a")
    judge("promote", "sys:a", stance=name)


def _records(call: Door, scope: str) -> None:
    request = loading.related_pair(scope, ["precedes"])
    ends = {end: request["relations"][0][end] for end in ("from", "to")}
    call("record", scope=scope, **request)
    call("inspect", scope=scope, id=ends["from"])
    call("timeline", scope=scope, about=loading.ABOUT, dimension=loading.DIMENSION["id"])
    call("trace", scope=scope, about=loading.ABOUT, **ends)


def _audit(call: Door, scope: str, start: int) -> None:
    for op in ("history", "explain", "exposure", "lineage"):
        call(op, scope=scope, id="seat")
    for op in ("status_counts", "standing", "stats", "grants", "policy"):
        call(op, scope=ORGANISATION)
    call("scopes", scope=ORGANISATION, limit=10)
    last = call("log", scope=ORGANISATION, after=start, limit=50)["items"][-1]
    call("identify", scope=ORGANISATION, streams=[dict(last)["stream"]])
    call("diff", scope=ORGANISATION, **{"from": start})
    call("dump", scope=scope)


def _rights_and_repair(call: Door, scope: str, name: str) -> None:
    call("grant", scope=scope, account=name, role="writer")
    call("has_account", scope="/", account=name)
    call("revoke", scope=scope, account=name)
    call("forget_account", scope="/", account=name)
    call("set_policy", scope=scope, keep_days={"transcript": 90})
    call("sweep", scope=scope)
    reverted = call("revert", scope=ORGANISATION, runs=[name], ground="Misled")
    call("outcome", scope=ORGANISATION, position=reverted["position"])
    call("delete_record", scope=scope, id="note")
    call("forget", scope=scope)
