"""How a LangGraph item is stored as a memory. The store and the importer share this, so it imports no LangGraph.

The namespace is the scope, the key is the id and the value is the metadata. The content's `item` holds the rest: `key`
and `value` (as JSON text) where they do not fit there, `ttl` in minutes, and `vectors`, each of length 1, as base64 of
float32. A revision that only refreshed the `ttl` has `refreshed`: its own number, and the position of the put.
"""

import re
from binascii import a2b_base64
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from hashlib import sha256
from math import isfinite
from typing import Annotated, Any, Self, cast
from unicodedata import is_normalized

import orjson
from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from ledger.domain.errors import Invalid
from ledger.domain.events.memories import MemoryContent
from ledger.domain.fields import MAX_JSON_DEPTH, MAX_TEXT, MemoryId, Metadata
from ledger.domain.scopes import CONTROL_CHARACTER, ROOT, parse_scope
from ledger.domain.times import stamp_of
from ledger.engine.call import Call
from ledger.engine.operation import MAX_OPERATION_BYTES
from ledger.operations.memories import Remember

Namespace = tuple[str, ...]

ORIGIN = "langgraph"
EXPIRING_LAYER = "working"

# LangGraph allows no period in a label, so periods are free to mark an escape: `a/b` becomes `a.2f.b`.
_ESCAPE = re.compile(r"\.([0-9a-f]{1,5}|10[0-9a-f]{4})\.")
_UNFIT = re.compile(rf"{CONTROL_CHARACTER.pattern}|[/\ud800-\udfff]|\A\s|\s\Z")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_HASHED_KEY = "langgraph:"
_ID = TypeAdapter(MemoryId).validator
_METADATA = TypeAdapter(Metadata).validator
_SURELY_SMALL_BYTES = 32 * 1024
# A memory's text cannot be blank, and this holds no word to match.
_NO_WORDS = "{…}"
_MINUTE = 60_000_000
_LONGEST_TTL_MINUTES = 1_000 * 365 * 24 * 60


def _whole_floats(vector: str) -> str:
    if not vector or len(a2b_base64(vector, strict_mode=True)) % 4:
        raise ValueError("should be base64 of float32 numbers")
    return vector


def _one_size(vectors: list[str]) -> list[str]:
    if len({len(a2b_base64(vector)) for vector in vectors}) > 1:
        raise ValueError("should all have one size")
    return vectors


def _json_of_an_object(text: str) -> str:
    if not isinstance(value := orjson.loads(text), dict):
        raise ValueError("should be the JSON of an object")
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError as error:
        raise ValueError(f"cannot be stored as JSON: {error}") from None


Vector = Annotated[str, AfterValidator(_whole_floats)]


@with_config(ConfigDict(extra="forbid"))
class ItemContent(TypedDict, total=False):
    key: Annotated[str, Field(max_length=MAX_OPERATION_BYTES)]
    value: Annotated[str, AfterValidator(_json_of_an_object)]
    ttl: Annotated[float, Field(allow_inf_nan=False)]
    vectors: Annotated[list[Vector], Field(fail_fast=True), AfterValidator(_one_size)]


class PutItem(Remember):
    """Store a LangGraph item. Unless it is given an `expires_at`, its `ttl` sets one."""

    op = "put_item"

    item: ItemContent | None = None

    @classmethod
    def from_checked(cls, fields: dict[str, Any]) -> Self:
        """Build one from what `fields_of` returned. A batch of puts is spared validating those again."""
        operation = cls.__new__(cls)
        state = {"__pydantic_fields_set__": set(fields), "__dict__": cls._absent_fields() | fields}
        operation.__setstate__(state)
        return operation

    @classmethod
    @cache
    def _absent_fields(cls) -> dict[str, Any]:
        return {name: field.get_default(call_default_factory=True) for name, field in cls.model_fields.items()}

    def content(self, call: Call) -> MemoryContent:
        content = super().content(call)
        if self.item:
            content["item"] = cast(dict[str, Any], self.item)
            if "ttl" in self.item:
                content.setdefault("expires_at", expiry_after(call.now, self.item["ttl"]))
        return content


def expiry_after(used: int, ttl: float) -> str:
    """Return when an item expires that was last used at this time, in microseconds.

    It lives a twentieth longer than its `ttl`, an hour at most, so that reads within that margin need not refresh it.
    """
    minutes = min(max(ttl, 0), _LONGEST_TTL_MINUTES)
    return stamp_of(used + int((minutes + min(minutes / 20, 60)) * _MINUTE))


def item_fields(base: str, namespace: Namespace, key: str, value: Any, ttl: float | None) -> dict[str, Any]:
    """Return the fields of the `PutItem` that stores an item. Raises `Invalid`."""
    value, encoded = json_object(value)
    return fields_of(scope_of(base, namespace), key, value, encoded, text_of(value_lines(value)), ttl)


def json_object(value: Any) -> tuple[dict[str, Any], bytes]:
    """Return a value as it will come back from storage, and its JSON."""
    if not isinstance(value, dict | Mapping):
        raise Invalid(f"should be a dict, not {type(value).__name__}", "value")
    encoded = _json(value if type(value) is dict else dict(value), "value")
    return orjson.loads(encoded), encoded


def fields_of(
    scope: str, key: str, value: dict[str, Any], encoded: bytes, text: str, ttl: float | None
) -> dict[str, Any]:
    fields: dict[str, Any] = {"scope": scope, "id": id_of(key), "text": text, "origin": ORIGIN}
    item: dict[str, Any] = {}
    if fields["id"] != key:
        item["key"] = orjson.loads(_json(key, "key"))
    if _fits_metadata(value, encoded):
        fields["metadata"] = value
    else:
        fields["metadata"], item["value"] = {}, encoded.decode()
    if ttl is not None:
        if not (isinstance(ttl, int | float) and isfinite(ttl)):
            raise Invalid("should be a number of minutes", "ttl")
        item["ttl"], fields["layer"] = float(min(ttl, _LONGEST_TTL_MINUTES)), EXPIRING_LAYER
    if item:
        fields["item"] = item
    return fields


def text_of(lines: Iterable[str]) -> str:
    """Return the memory's text, which a search by words reads, as do `recall` and people."""
    return "\n".join(lines).strip()[:MAX_TEXT] or _NO_WORDS


def value_lines(value: Any, name: str = "") -> Iterator[str]:
    """Yield a line for each field. Unlike JSON, these leave no escape stuck to a word."""
    if isinstance(value, dict):
        for inner_name, inner in value.items():
            yield from value_lines(inner, inner_name)
    elif isinstance(value, list):
        for inner in value:
            yield from value_lines(inner, name)
    elif value is not None:
        # The name is cut because each item of a list repeats it.
        yield f"{name[:64]}: {value}"


@lru_cache(maxsize=4096)
def scope_of(base: str, namespace: Namespace) -> str:
    """Return a namespace's scope below `base`. An ordinary label is kept as it is, and distinct ones stay distinct."""
    segments = [*([] if base == ROOT else [base]), *map(_segment, namespace)]
    try:
        return parse_scope("/".join(segments) or ROOT)
    except ValueError as error:
        raise Invalid(f"The namespace {namespace!r:.200} does not fit a scope: it {error}.") from None


@lru_cache(maxsize=4096)
def namespace_of(base: str, path: str) -> Namespace:
    """Return a scope's namespace, which is empty for `base` and the scopes above it."""
    below = path.lstrip("/") if base == ROOT else path[len(base) + 1 :]
    return tuple(map(_label, below.split("/"))) if below else ()


def id_of(key: str) -> str:
    """Return a key's id: the key itself, or its hash if it is no valid id or the ledger would normalise it."""
    try:
        if _ID.validate_python(key) == key and not key.startswith(_HASHED_KEY):
            return key
    except ValidationError:
        pass
    return _HASHED_KEY + sha256(key.encode(errors="surrogatepass")).hexdigest()


def _fits_metadata(value: dict[str, Any], encoded: bytes) -> bool:
    few_levels = encoded.count(b"{") + encoded.count(b"[") < MAX_JSON_DEPTH
    if few_levels and len(encoded) < _SURELY_SMALL_BYTES and "edited_by" not in value:
        return True
    return _METADATA.isinstance_python(value)


def _json(value: Any, field: str) -> bytes:
    try:
        encoded = orjson.dumps(value)
    except orjson.JSONEncodeError as error:
        raise Invalid(f"cannot be stored as JSON: {error}", field) from None
    if len(encoded) > MAX_OPERATION_BYTES:
        raise Invalid(f"is {len(encoded):,} bytes of JSON; the most is {MAX_OPERATION_BYTES:,}", field)
    return encoded


def _escape(match: re.Match[str]) -> str:
    return f".{ord(match[0]):x}."


def _segment(label: str) -> str:
    segment = _UNFIT.sub(_escape, label)
    return segment if is_normalized("NFC", segment) else _NOT_ASCII.sub(_escape, segment)


def _label(segment: str) -> str:
    # A scope that was made through another door may hold periods of its own.
    label = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), segment)
    return label if _segment(label) == segment else segment
