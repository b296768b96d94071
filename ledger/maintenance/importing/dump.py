"""Reads the JSON Lines of `memory-ledger dump`, to move what a scope holds today to another scope or ledger.

History and hidden memories are skipped. Approvals are not carried over, so procedures and claims await review again.
"""

from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import ValidationError

from ledger.domain.errors import Invalid, first_fault
from ledger.domain.scopes import ROOT
from ledger.maintenance.importing.langgraph_items import PutItem
from ledger.maintenance.importing.source import Json, Row, Source, digest, memory, message
from ledger.operations.dump import Held

Name = tuple[str | None, str | None]

_MOVED = {"published", "approved", "draft", "expired", "candidate", "admitted", "suspended"}
_LAST = ("relation", "evidence", "staged")
_PLAIN_ENTRY = {"layer": "semantic", "bucket": "learned", "salience": 0.5, "expires_at": None, "derived_from": None}


def read(source: Source) -> Iterator[Row]:
    header = next(source.json_values(), (1, None))[1]
    if not (isinstance(header, dict) and header.get("kind") == "dump" and isinstance(header.get("scope"), str)):
        raise Invalid(f"{source.location} does not begin as the JSON Lines of `memory-ledger dump` do", "source")
    yield from _Reader(source, header["scope"]).rows()


class _Reader:
    def __init__(self, source: Source, top: str) -> None:
        self._source, self._top = source, top
        self._dimensions: dict[tuple[Any, ...], Json] = {}
        self._provenance: dict[str, Any] = {}
        self._hidden: set[Name] = set()
        self._sources: set[Name] = set()

    def rows(self) -> Iterator[Row]:
        """Yield what stands alone, then memories with sources after their sources, and then links and staging."""
        derived: dict[Name, tuple[int, Held]] = {}
        named: set[Name] = set()
        for line, item in self._items(lambda fields: "derived_from" in fields["content"]):
            if isinstance(item, Held) and self._moves(item) and (sources := _sources_of(item)):
                named.update(sources)
                if item.kind == "revision":
                    derived[item.scope, item.id] = line, item
        has_last = False
        for line, item in self._items():
            if not isinstance(item, Held):
                yield line, item
                continue
            self._note(item, named)
            has_last = has_last or item.kind in _LAST
            if item.kind not in _LAST and derived.get((item.scope, item.id), (0,))[0] != line:
                yield self._row(line, item)
        try:
            order = list(
                TopologicalSorter({name: _sources_of(item) for name, (_, item) in derived.items()}).static_order()
            )
        except CycleError:
            raise Invalid("its memories are derived from each other in a circle") from None
        yield from (self._row(*derived[name]) for name in order if name in derived)
        for line, item in self._items(lambda fields: fields["kind"] in _LAST) if has_last else ():
            if isinstance(item, Held):
                yield self._row(line, item)

    def _items(self, wanted: Callable[[Any], bool] = lambda fields: True) -> Iterator[tuple[int, Held | Invalid]]:
        values = self._source.json_values()
        line, value = next(values)
        for line, value in values:
            if isinstance(value, dict) and value.get("kind") == "end":
                break
            try:
                if isinstance(value, Invalid):
                    yield line, value
                elif _passes(wanted, value):
                    yield line, Held.model_validate(value)
            except ValidationError as error:
                yield line, first_fault(error)
        else:
            yield line, Invalid("the dump is cut short after this line")
        for line, _ in values:
            yield line, Invalid("this follows the end of the dump; import each dump from a file of its own")
            break

    def _moves(self, item: Held) -> bool:
        inside = self._top == ROOT or f"{item.scope}/".startswith(self._top + "/")
        return bool(item.scope and inside and item.current and item.status in {None, *_MOVED})

    def _note(self, item: Held, named: set[Name]) -> None:
        """Keep what later rows need to know about this one."""
        name, content = (item.scope, item.id), item.content
        if item.kind == "request":
            self._provenance = {item.time: content.get("provenance")}
        elif item.kind == "dimension":
            self._dimensions[item.scope, str(content.get("about")), item.id] = _without(content, "about")
        elif item.kind == "revision" and item.current and item.status not in _MOVED:
            self._hidden.add(name)
        elif item.kind == "revision" and name in named and self._moves(item) and item.status == "published":
            self._sources.add(name)

    def _row(self, line: int, item: Held) -> Row:
        convert = getattr(self, f"_{item.kind}_write", None)
        try:
            return line, convert(item) if convert and self._moves(item) else None
        except (KeyError, TypeError, AttributeError):
            return line, Invalid(f"does not have the fields of a {item.kind}", "content")

    def _scope(self, path: str | None) -> str:
        below = (path or "").removeprefix(self._top).lstrip("/")
        return "/".join(part for part in (self._source.scope, below) if part not in ("", ROOT)) or ROOT

    def _keyed(self, op: str, item: Held, **fields: Any) -> Json:
        key = "import:" + digest(item.kind, item.position, item.time)
        return {"op": op, "scope": self._scope(item.scope), "idempotency_key": key, **fields}

    def _revision_write(self, item: Held) -> Json:
        content = item.content
        if content.get("correction"):
            return self._correction(item, f"import:{digest(item.position, item.time)}") | {"publish": True}
        is_plain = all(content.get(name) == usual for name, usual in _PLAIN_ENTRY.items())
        if content.get("about") and is_plain and all(isinstance(each, str) for each in content["metadata"].values()):
            entry = {name: content[name] for name in ("id", "kind", "text", "coordinates", "metadata")}
            dimensions = [each["scope_id"] for each in content["coordinates"]]
            return self._record(item, dimensions, entries=[entry], provenance=self._provenance.get(item.time))
        extra = {"op": PutItem, "item": content["item"]} if content.get("item") else {}
        return memory(self._scope(item.scope), **self._memory_fields(item), **extra)

    def _memory_fields(self, item: Held) -> Json:
        names = ("id", "text", "metadata", "layer", "bucket", "salience", "origin", "expires_at")
        kept = [
            {"scope": self._scope(scope), "id": id} for scope, id in _sources_of(item) if (scope, id) in self._sources
        ]
        return {name: item.content[name] for name in names if name in item.content} | {
            "occurred_at": item.content.get("occurred_at") or item.time,
            "derived_from": kept or None,
        }

    def _correction(self, item: Held, batch: str | None) -> Json:
        fields = {name: item.content[name] for name in ("id", "text", "salience")}
        return self._keyed("correction", item, **fields, fields=item.content["metadata"], batch=batch)

    def _staged_write(self, item: Held) -> Json:
        if item.content.get("correction"):
            return self._correction(item, item.content.get("batch"))
        return self._keyed("stage", item, records=[self._memory_fields(item)], batch=item.content.get("batch"))

    def _message_write(self, item: Held) -> Json:
        content = item.content
        said = content["role"], content["text"], content.get("occurred_at") or item.time
        return message(self._scope(item.scope), item.position, *said)

    def _claim_write(self, item: Held) -> Json:
        return self._keyed("propose", item, **{name: item.content[name] for name in ("id", "text", "evidence_refs")})

    def _relation_write(self, item: Held) -> Json | None:
        ends = [item.content["from"], item.content["to"]]
        if any((item.scope, end) in self._hidden for end in ends):
            return None
        return self._record(item, ends, relations=[_without(item.content, "about")])

    def _evidence_write(self, item: Held) -> Json | None:
        supports = [id for id in item.content["supports"] if (item.scope, id) not in self._hidden]
        if item.content["supports"] and not supports:
            return None
        return self._record(item, [], evidence=[_without(item.content, "about") | {"supports": supports}])

    def _record(self, item: Held, named: list[str], **fields: Any) -> Json:
        """Return a `record` that also declares the dimensions among the ids that it names."""
        about = item.content["about"]
        found = (self._dimensions.get((item.scope, about, id)) for id in dict.fromkeys(named))
        return self._keyed("record", item, about=about, dimensions=list(filter(None, found)), **fields)


def _passes(wanted: Callable[[Any], bool], fields: Any) -> bool:
    """Test a line before it is validated, which is the larger cost."""
    try:
        return wanted(fields)
    except (KeyError, TypeError):
        return False


def _sources_of(item: Held) -> list[Name]:
    named = item.content.get("derived_from")
    sources = named if isinstance(named, list) else []
    return [(str(each.get("scope")), str(each.get("id"))) for each in sources if isinstance(each, dict)]


def _without(fields: Json, name: str) -> Json:
    return {other: value for other, value in fields.items() if other != name}
