"""A put, as a write to the ledger."""

from collections.abc import Mapping
from math import isfinite
from typing import Any

import orjson
from langgraph.store.base import InvalidNamespaceError, PutOp

from ledger.domain.errors import Invalid
from ledger.doors.langgraph.indexing import Index
from ledger.doors.langgraph.items.ranking import stored_vector
from ledger.doors.langgraph.items.stored import EXPIRING_LAYER, ORIGIN, PutItem
from ledger.doors.langgraph.naming import id_of, scope_of
from ledger.engine.operation import MAX_OPERATION_BYTES


class Put:
    """Checks everything first, so that a put which would be refused is never sent to be embedded."""

    def __init__(self, op: PutOp, base: str, index: Index) -> None:
        if not op.namespace:
            raise InvalidNamespaceError("Namespace cannot be empty.")
        if not isinstance(op.value, Mapping):
            raise Invalid(f"should be a dict, not {type(op.value).__name__}", "value")
        encoded = _json(dict(op.value), "value")
        value = orjson.loads(encoded)
        self._item: dict[str, Any] = {}
        fields: dict[str, Any] = {
            "scope": scope_of(base, tuple(op.namespace)),
            "id": id_of(op.key),
            "text": index.text(value, op.index),
            "origin": ORIGIN,
            "item": self._item,
        }
        if fields["id"] != op.key:
            self._item["key"] = orjson.loads(_json(op.key, "key"))
        if op.ttl is not None:
            if not (isinstance(op.ttl, int | float) and isfinite(op.ttl)):
                raise Invalid("should be a number of minutes", "ttl")
            self._item["ttl"], fields["layer"] = float(op.ttl), EXPIRING_LAYER
        try:
            self._write = PutItem.parse(fields | {"metadata": value})
        except Invalid:
            # Too large or deep for metadata, or it uses the key that the ledger reserves.
            self._item["value"] = encoded.decode()
            self._write = PutItem.parse(fields)
        self.to_embed = index.to_embed(value, op.index)

    def write(self, vectors: Mapping[str, bytes]) -> PutItem:
        if self.to_embed:
            self._item["vectors"] = [stored_vector(vectors[text]) for text in self.to_embed]
        return self._write


def _json(value: Any, field: str) -> bytes:
    try:
        encoded = orjson.dumps(value)
    except orjson.JSONEncodeError as error:
        raise Invalid(f"cannot be stored as JSON: {error}", field) from None
    if len(encoded) > MAX_OPERATION_BYTES:
        raise Invalid(f"is {len(encoded):,} bytes of JSON; the most is {MAX_OPERATION_BYTES:,}", field)
    return encoded
