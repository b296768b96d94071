"""Checking a record request against what its about already holds, and deciding its events."""

from typing import TYPE_CHECKING, Any

from ledger.domain.decision import Decision
from ledger.domain.errors import Conflict, Invalid
from ledger.domain.events.graph import (
    AboutOpened,
    DimensionDeclared,
    EvidenceRecorded,
    RelationRecorded,
    RequestRecorded,
)
from ledger.domain.events.memories import MemoryContent
from ledger.domain.memory import name_key
from ledger.domain.shapes import Coordinate, Entry
from ledger.engine.call import Call
from ledger.log import reading
from ledger.operations.cascade import cascade
from ledger.operations.revisions import Current, add_revision, current_revisions, require_right_to_replace
from projections import graph_queries

if TYPE_CHECKING:
    from ledger.operations.records.record import Record

_A_THING = {"entry": "an entry", "dimension": "a dimension", "evidence": "evidence"}


def mentioned_ids(request: "Record") -> list[str]:
    ids = {dimension["id"] for dimension in request.dimensions}
    for entry in request.entries:
        ids.add(entry["id"])
        for coordinate in entry["coordinates"]:
            ids.add(coordinate["scope_id"])
    for relation in request.relations:
        ids.update((relation["from"], relation["to"]))
    for evidence in request.evidence:
        ids.update((evidence["id"], *evidence["supports"]))
    return list(ids)


def relation_subjects(call: Call, request: "Record") -> list[tuple[str, str]]:
    """A relation has no id, so its ends and its `rel` stand for it among the subjects of a batch."""
    return [(call.scope, f"{each['from']}\n{each['to']}\n{each['rel']}") for each in request.relations]


class Recording:
    """Looks up only the ids that the request mentions, so its cost does not grow with the about."""

    def __init__(self, call: Call, request: "Record") -> None:
        self.call, self.request = call, request
        sql, mentioned = call.sql, mentioned_ids(request)
        self.decision = call.decision()
        self.about = graph_queries.about_stream(sql, call.scope, request.about)
        self.rows = call.ahead.memories(sql, call.scope, mentioned)
        # Each thing under the about, by id: its sort and stream. The request's own join as they are decided.
        self.things = {
            id: ("entry", row.stream) for id, row in self.rows.items() if self.about and row.about == self.about
        }
        others = [id for id in mentioned if id not in self.things]
        self.nodes = graph_queries.last_nodes(sql, call.scope, self.about, others) if self.about and others else {}
        self.things |= {id: (node.sort, node.stream) for id, node in self.nodes.items()}
        self.kinds = {dimension["id"]: dimension["kind"] for dimension in request.dimensions}
        if stored := {
            node.since: id for id, node in self.nodes.items() if node.sort == "dimension" and id not in self.kinds
        }:
            self.kinds |= {stored[since]: content["kind"] for since, content in reading.content_at(sql, stored).items()}

    def decide(self) -> Decision:
        request, decision = self.request, self.decision
        self._refuse_changes_of_sort()
        new_dimensions = [dimension for dimension in request.dimensions if dimension["id"] not in self.things]
        about = self.about = self.about or decision.add(AboutOpened, {}, {"id": request.about})["stream"]
        counts = {name: len(getattr(request, name)) for name in ("entries", "relations", "evidence")}
        content = {"about": request.about, "provenance": request.provenance, "idempotency_key": request.idempotency_key}
        recorded = decision.add(RequestRecorded, {"about": about, "dimensions": len(new_dimensions), **counts}, content)
        for dimension in new_dimensions:
            declared = decision.add(DimensionDeclared, {"about": about}, dimension)
            self.things[dimension["id"]] = ("dimension", declared["stream"])
        origin = {"about": about, "request": recorded["stream"]}
        held = current_revisions(self.call, [self.rows[id] for id in request.written_ids() if id in self.rows])
        for index, entry in enumerate(request.entries):
            self._write_entry(index, entry, held.get((self.call.scope, entry["id"])), origin)
        self._relate(origin)
        self._add_evidence(origin)
        if held:
            cascade(self.call, decision)
        return decision

    def _refuse_changes_of_sort(self) -> None:
        for field, sort in (("dimensions", "dimension"), ("entries", "entry"), ("evidence", "evidence")):
            for index, item in enumerate(getattr(self.request, field)):
                if (held := self.things.get(item["id"])) and held[0] != sort:
                    raise Invalid(
                        f"{item['id']!r} already names {_A_THING[held[0]]} under this about", f"{field}[{index}].id"
                    )

    def _write_entry(self, index: int, entry: Entry, current: Current | None, origin: dict[str, Any]) -> None:
        call, row = self.call, current and current.row
        dimensions = [
            self._dimension(coordinate, index, place) for place, coordinate in enumerate(entry["coordinates"])
        ]
        if row and row.about not in (None, self.about):
            raise Conflict(f"{entry['id']!r} is held under another about", f"entries[{index}].id")
        content: MemoryContent = {
            "id": entry["id"],
            "text": entry["text"],
            "salience": 0.5,
            "origin": None,
            "metadata": entry["metadata"],
            "about": self.request.about,
            "kind": entry["kind"],
            "coordinates": entry["coordinates"],
        }
        require_right_to_replace(call, row, "semantic")
        facts = {"layer": "semantic", "bucket": "learned", "dimensions": dimensions, **origin}
        self.things[entry["id"]] = (
            "entry",
            add_revision(call, self.decision, call.scope, current, facts, content)["stream"],
        )

    def _dimension(self, coordinate: Coordinate, entry: int, place: int) -> int:
        id = coordinate["scope_id"]
        kind = self.kinds.get(id)
        if kind == coordinate["dimension"]:
            return self.things[id][1]
        path = f"entries[{entry}].coordinates[{place}]"
        if kind is None:
            raise Invalid(f"{id!r} is no dimension of this request or about", f"{path}.scope_id")
        raise Invalid(f"should be {kind[:200]!r}, the kind of dimension {id!r}", f"{path}.dimension")

    def _relate(self, origin: dict[str, Any]) -> None:
        relations, sql = self.request.relations, self.call.sql
        self.decision.relations = relation_subjects(self.call, self.request)
        links = [
            (
                self._end(relation["from"], f"relations[{index}].from"),
                self._end(relation["to"], f"relations[{index}].to"),
                name_key("", relation["rel"]),
            )
            for index, relation in enumerate(relations)
        ]
        earlier = {link: graph_queries.relation_stream(sql, *link) for link in links if max(link[:2]) <= self.call.head}
        versions = reading.last_versions(sql, [stream for stream in earlier.values() if stream])
        for relation, link in zip(relations, links, strict=True):
            facts = {**origin, "source": link[0], "target": link[1], "semantic_class": relation["semantic_class"]}
            content = {name: value for name, value in relation.items() if name not in ("from", "to", "semantic_class")}
            stream = earlier.get(link)
            self.decision.add(RelationRecorded, facts, content, after=(stream, versions[stream]) if stream else None)

    def _end(self, id: str, path: str) -> int:
        held = self.things.get(id)
        if self.about and id == self.request.about:
            if held:
                raise Invalid(f"{id!r} names both the about and {_A_THING[held[0]]} under it", path)
            return self.about
        if held:
            return held[1]
        if any(evidence["id"] == id for evidence in self.request.evidence):
            raise Invalid(f"{id!r} is evidence that this request declares; tie it to entries with `supports`", path)
        raise Invalid(f"{id!r} is not the about, nor anything in this request or under the about", path)

    def _add_evidence(self, origin: dict[str, Any]) -> None:
        held = [node.stream for node in self.nodes.values() if node.sort == "evidence"]
        versions = reading.last_versions(self.call.sql, held)
        for index, evidence in enumerate(self.request.evidence):
            supports = []
            for place, id in enumerate(evidence["supports"]):
                sort, stream = self.things.get(id, ("", 0))
                if sort != "entry":
                    raise Invalid(
                        f"{id!r} is no entry of this request or about", f"evidence[{index}].supports[{place}]"
                    )
                supports.append(stream)
            node = self.nodes.get(evidence["id"])
            content = {name: value for name, value in evidence.items() if name != "supports"}
            earlier = (node.stream, versions[node.stream]) if node else None
            self.decision.add(EvidenceRecorded, {**origin, "supports": supports}, content, after=earlier)
