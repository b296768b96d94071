"""One batch of LangGraph operations. As in LangGraph's own stores, its reads come before its writes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import Any

import orjson
from langgraph.store.base import (
    GetOp,
    InvalidNamespaceError,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    validate_op_namespace,
)

from ledger.api.ledger import Ledger
from ledger.domain.errors import Invalid
from ledger.domain.fields import MAX_TEXT
from ledger.doors.langgraph.indexing import Index
from ledger.doors.langgraph.items.finding import MAX_SERVED_ITEMS, GetItems, ListScopes, SearchItems, filter_test
from ledger.doors.langgraph.items.stored import ItemView
from ledger.engine.commit_queue import Request
from ledger.engine.engine import Engine
from ledger.engine.operation import Operation
from ledger.engine.pacing import collector_paused
from ledger.maintenance.importing import langgraph_items
from ledger.maintenance.importing.langgraph_items import Namespace, PutItem, id_of, json_object, namespace_of
from ledger.operations.erasing import DeleteRecord


@dataclass(frozen=True)
class Settings:
    """A store's options. Namespaces are the scopes below `base`."""

    base: str
    index: Index
    include_claims: bool


class Batch:
    """Checks its puts and lists the texts to embed. The store embeds those, calls `read`, and sends `writes`."""

    def __init__(self, ledger: Ledger, settings: Settings, ops: Iterable[Op]) -> None:
        self._ledger = ledger
        self._settings = settings
        self._ops = list(ops)
        self._scopes: dict[Namespace, str] = {}
        self.writes: list[Request] = []
        self._to_embed: list[tuple[dict[str, Any], list[str]]] = []
        self.queries: list[str] = []
        self._gets: dict[tuple[Namespace, bool], list[str]] = {}
        last_puts = {}
        for op in self._ops:
            if isinstance(op, PutOp):
                last_puts[tuple(op.namespace), op.key] = op
                continue
            validate_op_namespace(op)
            if isinstance(op, GetOp):
                self._gets.setdefault((tuple(op.namespace), op.refresh_ttl), []).append(op.key)
            elif isinstance(op, SearchOp) and op.query and op.query not in self.queries:
                self.queries.append(op.query)
        with collector_paused() if last_puts else nullcontext():
            for (namespace, _), op in last_puts.items():
                self._add_write(namespace, op)
        self.documents = list({text: None for _, texts in self._to_embed for text in texts})

    def read(self, documents: Sequence[Sequence[float]] = (), queries: Sequence[Sequence[float]] = ()) -> list[Result]:
        """Complete `writes` and answer the reads, given the embeddings of `documents` and `queries`, if any."""
        index = self._settings.index
        asked = index.vectors(self.queries, queries) if index.embeddings else {}
        vectors = index.vectors(self.documents, documents)
        for item, texts in self._to_embed:
            item["vectors"] = [vectors[text] for text in texts]
        gotten = {group: self._get(*group, keys) for group, keys in self._gets.items()}
        return [None if isinstance(op, PutOp) else self._read(op, gotten, asked) for op in self._ops]

    def _add_write(self, namespace: Namespace, op: PutOp) -> None:
        if (scope := self._scopes.get(namespace)) is None:
            validate_op_namespace(op)
        if op.value is None:
            if scope := self._existing_scope(namespace):
                erasure = DeleteRecord.parse({"scope": scope, "id": id_of(op.key), "derived": "withhold"})
                self.writes.append((self._ledger.caller, erasure))
            return
        if scope is None:
            scope = self._scopes[namespace] = self._new_scope(namespace)
        value, encoded = json_object(op.value)
        text, to_embed = self._settings.index.texts(value, op.index)
        fields = langgraph_items.fields_of(scope, op.key, value, encoded, text, op.ttl)
        if to_embed:
            self._to_embed.append((fields.setdefault("item", {}), to_embed))
        self.writes.append((self._ledger.caller, PutItem.from_checked(fields)))

    def _new_scope(self, namespace: Namespace) -> str:
        if not namespace:
            raise InvalidNamespaceError("Namespace cannot be empty.")
        try:
            return langgraph_items.scope_of(self._settings.base, namespace)
        except Invalid as error:
            raise InvalidNamespaceError(error.message) from None

    def _existing_scope(self, namespace: Namespace) -> str | None:
        """Return None if no scope is that long or deep, so that nothing can have been put there."""
        with suppress(Invalid):
            return langgraph_items.scope_of(self._settings.base, tuple(namespace))
        return None

    def _ask(self, operation: type[Operation], namespace: Namespace, **fields: Any) -> Any:
        scope = self._existing_scope(namespace)
        return scope and self._ledger.perform(operation.parse(fields | {"scope": scope}))

    def _get(self, namespace: Namespace, refresh: bool, keys: list[str]) -> dict[str, ItemView]:
        """Return a namespace's items by key. They are read together, and so share a receipt."""
        by_id = {id_of(key): key for key in keys}
        ids = list(by_id)
        views: dict[str, ItemView] = {}
        for start in range(0, len(ids), MAX_SERVED_ITEMS):
            if found := self._ask(GetItems, namespace, ids=ids[start : start + MAX_SERVED_ITEMS], refresh=refresh):
                views |= {by_id[view["id"]]: view for view in found.items}
        return views

    def _read(self, op: Op, gotten: dict[Any, dict[str, ItemView]], vectors: dict[str, str]) -> Result:
        match op:
            case GetOp():
                view = gotten[tuple(op.namespace), op.refresh_ttl].get(op.key)
                return view and Item(namespace=op.namespace, **_item_fields(view))
            case SearchOp():
                return self._search(op, vectors.get(op.query or ""))
            case ListNamespacesOp():
                return self._list_namespaces(op)
        raise ValueError(f"Unknown operation type: {type(op)}")

    def _search(self, op: SearchOp, vector: str | None) -> list[SearchItem]:
        where = json.dumps(op.filter, default=_as_stored) if op.filter else None
        # LangGraph's stores raise ValueError for a malformed filter, as this does.
        filter_test(where or "{}")
        fields: dict[str, Any] = {"where": where, "query": op.query and op.query[:MAX_TEXT], "vector": vector}
        fields |= {"claims": self._settings.include_claims, "refresh": op.refresh_ttl}
        page = op.limit if isinstance(self._ledger.backend, Engine) else MAX_SERVED_ITEMS
        views: list[ItemView] = []
        while True:
            limit = min(page, op.limit - len(views))
            found = self._ask(SearchItems, op.namespace_prefix, limit=limit, offset=op.offset + len(views), **fields)
            views += found.items if found else ()
            if not found or len(found.items) < limit or len(views) == op.limit:
                break
        base = self._settings.base
        return [
            SearchItem(namespace_of(base, view["scope"]), **_item_fields(view), score=view["score"]) for view in views
        ]

    def _list_namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        for field in ("limit", "offset", "max_depth"):
            if (getattr(op, field) or 0) < 0:
                raise Invalid("cannot be negative", field)
        conditions = op.match_conditions or ()
        if unknown := {condition.match_type for condition in conditions} - {"prefix", "suffix"}:
            raise ValueError(f"Unsupported match type: {unknown.pop()}")
        prefix = next((condition.path for condition in conditions if condition.match_type == "prefix"), ())
        found = self._ask(ListScopes, tuple(takewhile(lambda label: label != "*", prefix)))
        namespaces = (namespace_of(self._settings.base, path) for path in (found.paths if found else ()))
        matching = {
            namespace[: op.max_depth]
            for namespace in namespaces
            if all(_matches(condition, namespace) for condition in conditions)
        }
        return sorted(matching)[op.offset :][: op.limit]


def _as_stored(operand: Any) -> Any:
    """Return a filter's date, UUID or the like as a put would have stored it."""
    return dict(operand) if isinstance(operand, Mapping) else orjson.loads(orjson.dumps(operand))


def _item_fields(view: ItemView) -> dict[str, Any]:
    return {
        "key": view["key"],
        "value": orjson.loads(view["value"]),
        "created_at": datetime.fromisoformat(view["created"]),
        "updated_at": datetime.fromisoformat(view["updated"]),
    }


def _matches(condition: MatchCondition, namespace: Namespace) -> bool:
    size = len(condition.path)
    labels = namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    return len(namespace) >= size and all(
        want in ("*", label) for want, label in zip(condition.path, labels, strict=True)
    )
