"""Checking a record request against what its about already holds, and deciding its events."""

from typing import TYPE_CHECKING, Any

from ledger.domain.errors import Conflict, Invalid
from ledger.domain.events.graph import (
    AboutOpened,
    DimensionDeclared,
    EvidenceRecorded,
    RelationRecorded,
    RequestRecorded,
)
from ledger.domain.events.memories import MemoryContent
from ledger.domain.memory import Memory
from ledger.domain.shapes import Coordinate, Entry
from ledger.engine.call import WriteCall
from ledger.log import reading
from projections import graph_queries, memories

if TYPE_CHECKING:
    from ledger.operations.records.record import Record

_A_THING = {"entry": "an entry", "dimension": "a dimension", "evidence": "evidence"}


class Recording:
    """Looks up only the ids that the request mentions, so its cost does not grow with the about."""

    def __init__(self, call: WriteCall, request: "Record") -> None:
        self.call, self.request = call, request
        mentioned = self._mentioned_ids()
        sql = call.unit.sql_for(*((call.scope, id) for id in (request.about, *mentioned)))
        self.about = graph_queries.about_stream(sql, call.scope, request.about)
        self.rows = memories.by_ids(sql, call.scope, mentioned)
        self.nodes = graph_queries.nodes_by_id(sql, call.scope, self.about, mentioned) if self.about else {}
        # Each thing under the about, by id: its sort and stream. The request's own join as they are decided.
        self.things = {id: (node.sort, node.stream) for id, node in self.nodes.items()}
        self.things |= {
            id: ("entry", row.stream) for id, row in self.rows.items() if self.about and row.about == self.about
        }
        self.kinds = {dimension["id"]: dimension["kind"] for dimension in request.dimensions}
        if stored := {
            node.since: id for id, node in self.nodes.items() if node.sort == "dimension" and id not in self.kinds
        }:
            self.kinds |= {stored[since]: content["kind"] for since, content in reading.content_at(sql, stored).items()}

    def _mentioned_ids(self) -> list[str]:
        request = self.request
        ids = {dimension["id"] for dimension in request.dimensions}
        for entry in request.entries:
            ids.add(entry["id"])
            ids.update(coordinate["scope_id"] for coordinate in entry["coordinates"])
        for relation in request.relations:
            ids.update((relation["from"], relation["to"]))
        for evidence in request.evidence:
            ids.update((evidence["id"], *evidence["supports"]))
        return list(ids)

    def decide(self) -> None:
        call, request = self.call, self.request
        self._refuse_changes_of_sort()
        new_dimensions = [dimension for dimension in request.dimensions if dimension["id"] not in self.things]
        call.name_scope()
        about = self.about = self.about or call.record(AboutOpened, content={"id": request.about})
        stream = call.record(
            RequestRecorded,
            about=about,
            dimensions=len(new_dimensions),
            entries=len(request.entries),
            relations=len(request.relations),
            evidence=len(request.evidence),
            content={
                "about": request.about,
                "provenance": request.provenance,
                "idempotency_key": request.idempotency_key,
            },
        )
        for dimension in new_dimensions:
            self.things[dimension["id"]] = ("dimension", call.record(DimensionDeclared, about=about, content=dimension))
        origin = {"about": about, "request": stream}
        held = call.load_memories([self.rows[entry["id"]] for entry in request.entries if entry["id"] in self.rows])
        for index, entry in enumerate(request.entries):
            self._write_entry(index, entry, held, origin)
        self._relate(origin)
        self._add_evidence(origin)

    def _refuse_changes_of_sort(self) -> None:
        for field, sort in (("dimensions", "dimension"), ("entries", "entry"), ("evidence", "evidence")):
            for index, item in enumerate(getattr(self.request, field)):
                if (held := self.things.get(item["id"])) and held[0] != sort:
                    raise Invalid(
                        f"{item['id']!r} already names {_A_THING[held[0]]} under this about", f"{field}[{index}].id"
                    )

    def _write_entry(self, index: int, entry: Entry, held: dict[int, Memory], origin: dict[str, Any]) -> None:
        call, row = self.call, self.rows.get(entry["id"])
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
        memory = held[row.stream] if row else call.start(Memory)
        steward = row is not None and call.holds("steward", write=True)
        memory.write(content, steward=steward, layer="semantic", bucket="learned", dimensions=dimensions, **origin)
        self.things[entry["id"]] = ("entry", memory.id)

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
        call = self.call
        for index, relation in enumerate(self.request.relations):
            source = self._end(relation["from"], f"relations[{index}].from")
            target = self._end(relation["to"], f"relations[{index}].to")
            earlier = None
            if max(source, target) <= call.head:
                for link in graph_queries.links(call.sql, "source = ? AND target = ?", [source, target]):
                    if link.rel == relation["rel"].encode():
                        earlier = (link.stream, link.version)
            call.record(
                RelationRecorded,
                earlier,
                source=source,
                target=target,
                semantic_class=relation["semantic_class"],
                content={
                    name: value for name, value in relation.items() if name not in ("from", "to", "semantic_class")
                },
                **origin,
            )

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
            earlier = (node.stream, node.version) if node else None
            self.call.record(EvidenceRecorded, earlier, supports=supports, content=content, **origin)
