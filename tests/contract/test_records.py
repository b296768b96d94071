import pytest

from tests.contract.helpers import (
    PROVENANCE,
    code,
    entry,
    get,
    head,
    ids,
    invalid_path,
    link,
    proof,
    record,
    refusal,
)

AXIS = {"about": "outage", "dimension": "mon"}


def route(ledger, start, goal, **fields):
    path = ledger.trace("shop", about="outage", from_=start, to=goal, **fields).path
    return path and [relation.to for relation in path]


def test_a_request_comes_back_in_the_shape_it_was_given(ledger):
    evidence = proof("v", "b", "a") | {"source": "grafana", "time": "2026-05-04T09:00:00+02:00", "metadata": {"k": "v"}}
    relations = [
        link("b", "a", sequence=2),
        link("a", "outage", semantic_class="Structural", why=None, confidence=None),
    ]
    result = record(ledger, entries=[entry("a"), entry("b")], relations=relations, evidence=[evidence])
    assert (result.about, result.accepted_entries, result.accepted_relations, result.accepted_evidence) == (
        "outage",
        2,
        2,
        1,
    )
    found = ledger.inspect("shop", id="a").model_dump()
    assert found["evidence"] == [evidence]
    assert found["relations"] == [relations[1] | {"semantic_class": "structural", "sequence": None}, relations[0]]
    assert found["provenance"] == PROVENANCE | {"correlation_id": None, "causation_id": None}
    assert (found["record"]["about"], found["record"]["kind"], found["record"]["layer"]) == (
        "outage",
        "note",
        "semantic",
    )


def test_a_refused_request_names_its_field_and_leaves_nothing(ledger):
    record(ledger, "held", entries=[entry("held")], evidence=[proof("seen")])
    before, a = head(ledger), entry("a")
    cases = [
        ({"entries": []}, "entries"),
        ({"about": " "}, "about"),
        ({"entries": [a | {"kind": ""}]}, "entries[0].kind"),
        ({"entries": [entry("sys:a")]}, "entries[0].id"),
        ({"entries": [a, a]}, "entries[1].id"),
        ({"entries": [entry("mon")]}, "entries[0].id"),
        ({"entries": [entry("seen")]}, "entries[0].id"),
        ({"evidence": [proof("held")]}, "evidence[0].id"),
        ({"dimensions": [{"id": "held", "kind": "day"}]}, "dimensions[0].id"),
        ({"entries": [a | {"metadata": {"n": 1}}]}, "entries[0].metadata.n"),
        ({"entries": [a | {"metadata": {"edited_by": "x"}}]}, "entries[0].metadata"),
        ({"entries": [entry("a", scope_id="tue")]}, "entries[0].coordinates[0].scope_id"),
        ({"entries": [entry("a", scope_id="held")]}, "entries[0].coordinates[0].scope_id"),
        ({"entries": [entry("a", dimension="week")], "dimensions": []}, "entries[0].coordinates[0].dimension"),
        ({"entries": [a | {"coordinates": a["coordinates"] * 2}]}, "entries[0].coordinates[1].scope_id"),
        ({"entries": [entry("a", sequence=-1)]}, "entries[0].coordinates[0].sequence"),
        ({"entries": [entry("a", rank=2**32)]}, "entries[0].coordinates[0].rank"),
        ({"relations": [link("a", "held", why=" ")]}, "relations[0].why"),
        ({"relations": [link("a", "held", confidence=None)]}, "relations[0].confidence"),
        ({"relations": [link("a", "held", semantic_class="vague")]}, "relations[0].semantic_class"),
        ({"relations": [link("a", "nowhere")]}, "relations[0].to"),
        ({"relations": [link("a", "held"), link("a", "held")]}, "relations[1]"),
        ({"evidence": [proof("v", "mon")]}, "evidence[0].supports[0]"),
        ({"evidence": [proof("v", "a", "a")]}, "evidence[0].supports"),
        ({"provenance": PROVENANCE | {"source_kind": "robot"}}, "provenance.source_kind"),
        ({"entries": [entry(str(n)) for n in range(10_000)]}, "entries"),
    ]
    for time in (
        "2026-05-04",
        "2026-05-04T10:00:00",
        "2026-02-30T10:00:00Z",
        "2026-05-04T24:00:00Z",
        "٢٠٢٦-05-04T10:00:00Z",
    ):
        cases.append(({"entries": [entry("a", occurred_at=time)]}, "entries[0].coordinates[0].occurred_at"))
    assert [invalid_path(record, ledger, **{"entries": [a]} | change) for change, _ in cases] == [
        path for _, path in cases
    ]
    assert invalid_path(record, ledger, None, entries=[a]) == "idempotency_key"
    assert head(ledger) == before


def test_evidence_is_a_relations_end_only_once_it_is_held(ledger):
    both = {"entries": [entry("a")], "evidence": [proof("v", "a")], "relations": [link("v", "a")]}
    assert "supports" in refusal(record, ledger, **both).message
    record(ledger, **both | {"relations": []})
    assert record(ledger, "k2", **both).accepted_relations == 1


def test_abouts_keep_their_things_apart(ledger):
    record(ledger, entries=[entry("a")])
    ledger.remember("shop", id="loose", text="x")
    assert code(record, ledger, "k2", about="other", entries=[entry("a")]) == "conflict"
    assert code(record, ledger, "k2", about="other", entries=[entry("b")], dimensions=[]) == "invalid"
    assert code(record, ledger, "k2", about="other", entries=[entry("b")], relations=[link("b", "a")]) == "invalid"
    assert code(record, ledger, "k2", evidence=[proof("v", "loose")]) == "invalid"
    record(ledger, "k2", entries=[entry("loose")])
    assert (get(ledger, "shop", "loose").about, get(ledger, "shop", "loose").revision) == ("outage", 2)


def test_recording_again_replaces_an_item_and_keeps_what_points_at_it(ledger):
    first = record(
        ledger, entries=[entry("a", sequence=1), entry("b")], relations=[link("a", "b")], evidence=[proof("v", "a")]
    )
    record(ledger, "k2", entries=[{"id": "a", "kind": "fact", "text": "new"}], provenance=None)
    found = ledger.inspect("shop", id="a")
    assert (found.record.coordinates, found.provenance, len(found.evidence), len(found.relations)) == ([], None, 1, 1)
    assert ids(ledger.timeline, "shop", order="sequence", **AXIS) == []
    record(ledger, "k3", relations=[link("a", "b", why="anew"), link("a", "b", rel="also")], evidence=[proof("v", "b")])
    found = ledger.inspect("shop", id="a")
    assert ([(r.rel, r.why) for r in found.relations], found.evidence) == (
        [("also", "same minute"), ("led_to", "anew")],
        [],
    )
    then = ledger.inspect("shop", id="a", as_of=first.position)
    assert ([r.why for r in then.relations], then.evidence[0].supports) == (["same minute"], ["a"])
    assert ids(ledger.timeline, "shop", order="sequence", as_of=first.position, **AXIS) == ["a"]


def test_redeclaring_a_dimension_changes_nothing(ledger):
    record(ledger, entries=[entry("a")])
    record(ledger, "k2", dimensions=[{"id": "mon", "kind": "shift"}], entries=[entry("b", dimension="shift")])
    assert code(record, ledger, "k3", dimensions=[], entries=[entry("c", dimension="shift")]) == "invalid"
    assert record(ledger, "k3", dimensions=[], entries=[entry("c")]).accepted_entries == 1


def test_a_timeline_orders_instants_breaks_ties_by_id_and_hides_drafts(ledger):
    times = {
        "late": "2026-05-04T08:00:00.000000001Z",
        "tie-b": "2026-05-04t10:00:00.0+02:00",
        "tie-a": "2026-05-04T08:00:00z",
        "leap": "2026-05-04T07:59:60Z",
        "early": "2026-05-03T23:00:00-08:00",
        "draft": "2026-05-04T08:00:00Z",
    }
    record(ledger, entries=[entry(id, occurred_at=time) for id, time in times.items()] + [entry("timeless", rank=1)])
    ledger.remember("shop", id="draft", text="x", layer="procedural")
    order = ["early", "leap", "tie-a", "tie-b", "late"]
    assert ids(ledger.timeline, "shop", limit=1, **AXIS) == order
    assert ids(ledger.timeline, "shop", limit=2, reverse=True, **AXIS) == order[::-1]
    between = {"after": times["early"], "before": times["late"], "limit": 1, **AXIS}
    assert (
        ids(ledger.timeline, "shop", **between)
        == ids(ledger.timeline, "shop", reverse=True, **between)[::-1]
        == order[1:-1]
    )
    assert (
        ids(ledger.timeline, "shop/below", **AXIS)
        == ids(ledger.timeline, "shop", about="outage", dimension="none")
        == []
    )


def test_a_timelines_bounds_suit_its_axis(ledger):
    record(ledger, entries=[entry(f"n{n}", sequence=n, rank=30 - n) for n in (0, 9, 10, 30)])
    assert ids(ledger.timeline, "shop", order="sequence", after=0, before=30, **AXIS) == ["n9", "n10"]
    assert ids(ledger.timeline, "shop", order="rank", limit=3, **AXIS) == ["n30", "n10", "n9", "n0"]
    assert invalid_path(ledger.timeline, "shop", after=3, **AXIS) == "after"
    assert invalid_path(ledger.timeline, "shop", order="rank", before="2026-05-04T08:00:00Z", **AXIS) == "before"


def test_a_trace_is_a_shortest_directed_route(ledger):
    ring = [link("a", "b"), link("b", "c"), link("c", "d"), link("d", "b"), link("outage", "a"), link("d", "mon")]
    before = record(ledger, entries=[entry(id) for id in "abcde"], relations=ring).position
    record(ledger, "k2", relations=[link("a", "d")])
    assert (route(ledger, "a", "d"), route(ledger, "a", "d", as_of=before)) == (["d"], ["b", "c", "d"])
    assert route(ledger, "outage", "mon") == ["a", "d", "mon"]
    assert [route(ledger, *ends) for ends in ("aa", "da", "ae", "az")] == [[], None, None, None]


def test_a_past_trace_does_not_pass_through_evidence_that_was_erased_since(ledger):
    record(ledger, entries=[entry(id) for id in ("a", "b", "gone")], evidence=[proof("v", "gone")])
    then = record(ledger, "k2", relations=[link("a", "v"), link("v", "b")]).position
    record(ledger, "k3", evidence=[proof("v", "a")])
    assert route(ledger, "a", "b", as_of=then) == ["v", "b"]
    ledger.delete_record("shop", id="gone")
    assert (route(ledger, "a", "b", as_of=then), route(ledger, "a", "b")) == (None, ["v", "b"])


@pytest.mark.direct
def test_a_relation_recorded_twice_in_one_batch_is_one_relation(ledger):
    record(ledger, entries=[entry("a"), entry("b")])
    request = {"op": "record", "scope": "shop", "about": "outage"}
    whys = ["first", "second", "third"]
    ledger.apply([request | {"relations": [link("a", "b", why=why)], "idempotency_key": why} for why in whys])
    assert [each.why for each in ledger.inspect("shop", id="a").relations] == ["third"]
    assert ledger.verify().ok
