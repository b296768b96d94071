"""One batch of LangGraph operations. As in LangGraph's own stores, its reads come before its writes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from langgraph.store.base import (
    GetOp,
    InvalidNamespaceError,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    validate_op_namespace,
)

from ledger.domain.errors import Invalid, LedgerError
from ledger.domain.roles import Caller
from ledger.doors.langgraph.filters import fields_test, namespace_matches
from ledger.doors.langgraph.indexing import Index
from ledger.doors.langgraph.items.finding import GetItem, ListHolders, SearchItems
from ledger.doors.langgraph.naming import Namespace, id_of, namespace_of, scope_of
from ledger.doors.langgraph.puts import Put
from ledger.engine.engine import Engine
from ledger.engine.operation import Operation
from ledger.operations.erasing import DeleteRecord


@dataclass(frozen=True)
class Target:
    """Where a store's operations go. Namespaces are the scopes below `base`."""

    engine: Engine
    caller: Caller
    base: str
    index: Index
    omit_expired: bool

    def commit(self, writes: Sequence[Operation]) -> list[Any]:
        """One commit, and one scrub for all the erasures in it."""
        requests = [(self.caller, write) for write in writes]
        outcomes = list(self.engine.perform_many(requests, keep_going=False, together=True))
        if outcomes and isinstance(outcomes[-1], LedgerError):
            raise outcomes[-1]
        return outcomes


class Batch:
    """Making one checks its puts and lists the texts to embed. The store embeds them, awaited or not, then runs it."""

    def __init__(self, target: Target, ops: Iterable[Op]) -> None:
        self._target = target
        self._ops = list(ops)
        for op in self._ops:
            validate_op_namespace(op)
        last = {(tuple(op.namespace), op.key): op for op in self._ops if isinstance(op, PutOp)}.values()
        self._puts = [Put(op, target.base, target.index) for op in last if op.value is not None]
        self._deletes = [
            DeleteRecord(scope=scope, id=id_of(op.key))
            for op in last
            if op.value is None and (scope := self._scope(op.namespace))
        ]
        self.documents = list({text: None for put in self._puts for text in put.to_embed})
        self.queries = list({op.query for op in self._ops if isinstance(op, SearchOp) and op.query})

    def run(self, documents: Sequence[Sequence[float]] = (), queries: Sequence[Sequence[float]] = ()) -> list[Result]:
        """Takes the embeddings of `documents` and `queries`, if the store has a model."""
        index = self._target.index
        asked = index.vectors(self.queries, queries) if index.embeddings else {}
        vectors = index.vectors(self.documents, documents)
        results = [self._read(op, asked) for op in self._ops]
        if self._puts or self._deletes:
            self._target.commit([*(put.write(vectors) for put in self._puts), *self._deletes])
        return results

    def _scope(self, namespace: Namespace) -> str | None:
        """None if no scope is that long or deep, so that nothing can have been put there."""
        try:
            return scope_of(self._target.base, tuple(namespace))
        except InvalidNamespaceError:
            return None

    def _ask(self, operation: type[Operation], namespace: Namespace, **fields: Any) -> Any:
        target = self._target
        fields |= {"scope": self._scope(namespace), "omit_expired": target.omit_expired}
        return fields["scope"] and target.engine.perform(target.caller, operation.parse(fields))

    def _read(self, op: Op, vectors: Mapping[str, bytes]) -> Result:
        match op:
            case PutOp():
                return None
            case GetOp():
                return self._get(op)
            case SearchOp():
                return self._search(op, vectors.get(op.query or ""))
            case ListNamespacesOp():
                return self._list_namespaces(op)
        raise ValueError(f"Unknown operation type: {type(op)}")

    def _get(self, op: GetOp) -> Item | None:
        found = self._ask(GetItem, op.namespace, id=id_of(op.key), refresh=op.refresh_ttl)
        if not (found and found.items):
            return None
        (item,) = found.items
        return Item(
            value=item.value, key=op.key, namespace=op.namespace, created_at=item.created, updated_at=item.updated
        )

    def _search(self, op: SearchOp, vector: bytes | None) -> list[SearchItem]:
        found = self._ask(
            SearchItems,
            op.namespace_prefix,
            limit=op.limit,
            offset=op.offset,
            where=fields_test(op.filter) if op.filter else None,
            query=None if vector else op.query,
            vector=vector,
            refresh=op.refresh_ttl,
        )
        base = self._target.base
        return [
            SearchItem(namespace_of(base, item.path), item.key, item.value, item.created, item.updated, item.score)
            for item in (found.items if found else ())
        ]

    def _list_namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        for field in ("limit", "offset", "max_depth"):
            if (getattr(op, field) or 0) < 0:
                raise Invalid("cannot be negative", field)
        conditions = op.match_conditions or ()
        if unknown := {condition.match_type for condition in conditions} - {"prefix", "suffix"}:
            raise ValueError(f"Unsupported match type: {unknown.pop()}")
        prefix = next((condition.path for condition in conditions if condition.match_type == "prefix"), ())
        found = self._ask(ListHolders, tuple(takewhile(lambda label: label != "*", prefix)))
        namespaces = (namespace_of(self._target.base, path) for path in (found.paths if found else ()))
        matching = {
            namespace[: op.max_depth]
            for namespace in namespaces
            if all(namespace_matches(condition, namespace) for condition in conditions)
        }
        return sorted(matching)[op.offset :][: op.limit]
