"""The types of the fields that callers fill in, each with its rule."""

from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Literal

import orjson
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, Strict, StringConstraints

from ledger.domain.errors import UNNORMALISED_LENGTH
from ledger.domain.roles import Role
from ledger.domain.scopes import CONTROL_CHARACTER, composed, parse_scope
from ledger.domain.times import rfc_3339

MAX_TEXT = 100_000
MAX_NAME = 512
MAX_GRAPHEMES = 2_000
MAX_JSON_BYTES = 64 * 1024
MAX_JSON_DEPTH = 16
MAX_ITEMS = 10_000
MAX_POSITION = 2**63 - 2
CLAIM_PREFIX = "sys:"
_MOST_FIELDS = 100


def without_nulls(value: Any) -> Any:
    """Drops null fields. Keeps at most 100, enough to hold an unknown one, since reporting millions takes gigabytes."""
    if not isinstance(value, dict):
        return value
    given = {name: field for name, field in value.items() if field is not None}
    return given if len(given) <= _MOST_FIELDS else dict(islice(given.items(), _MOST_FIELDS))


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _not_blank(text: str) -> str:
    if not text or text.isspace():
        raise ValueError("cannot be blank")
    return text


def _name(text: str) -> str:
    if text.isascii() and text.isprintable() and 0 < len(text) <= MAX_NAME and not text.isspace():
        return text
    name = composed(_not_blank(text), MAX_NAME)
    if len(name) > MAX_NAME:
        raise ValueError(f"has {len(name)} characters; the most is {MAX_NAME}")
    if not name.isprintable() and CONTROL_CHARACTER.search(name):
        raise ValueError("holds a control character")
    return name


def _account(name: str) -> str:
    if name != name.strip():
        raise ValueError("cannot begin or end with a space")
    return name


def _memory_id(text: str) -> str:
    if text.startswith(CLAIM_PREFIX):
        raise ValueError(f"cannot begin with {CLAIM_PREFIX}, which is reserved for claims")
    return _name(text)


def _claim_id(name: str) -> str:
    if not name.startswith(CLAIM_PREFIX):
        raise ValueError(f"must begin with {CLAIM_PREFIX}")
    return name


def _statement(text: str) -> str:
    text = _not_blank(text).strip()
    if len(text) > MAX_TEXT:
        raise ValueError(f"has {len(text):,} characters; the most is {MAX_TEXT:,}")
    if len(text) > MAX_GRAPHEMES:
        import regex

        if next(islice(regex.finditer(r"\X", text), MAX_GRAPHEMES, None), None):
            raise ValueError(f"has more than {MAX_GRAPHEMES:,} grapheme clusters")
    return text


def _time_text(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime) else value


def _position_or_time(value: Any) -> int | str:
    if type(value) is int and 0 <= value <= MAX_POSITION:
        return value
    if isinstance(value, str | datetime):
        return rfc_3339(_time_text(value))
    raise ValueError("should be a whole number from 0, or an RFC 3339 time")


def _require_few_levels_and_values(value: Any) -> None:
    """Checks the size before encoding, since orjson reserves 200 bytes a value and crashes if it cannot."""
    level, values = [value], 0
    for _ in range(MAX_JSON_DEPTH + 1):
        if not (level := [each for each in level if isinstance(each, (dict, list))]):
            return
        if (values := values + sum(map(len, level))) > MAX_JSON_BYTES:
            raise ValueError(f"is over {values:,} bytes of JSON; the most is {MAX_JSON_BYTES:,}")
        level = [inner for each in level for inner in (each.values() if isinstance(each, dict) else each)]
    raise ValueError(f"is nested more than {MAX_JSON_DEPTH} deep")


def _exact_json(value: Any) -> Any:
    """A private copy of the value, if it would come back from storage unchanged."""
    if value:
        _require_few_levels_and_values(value)
    try:
        encoded = orjson.dumps(value)
    except orjson.JSONEncodeError as error:
        raise ValueError(f"cannot be stored exactly as JSON: {error}") from None
    if len(encoded) > MAX_JSON_BYTES:
        raise ValueError(f"is {len(encoded):,} bytes of JSON; the most is {MAX_JSON_BYTES:,}")
    copy = orjson.loads(encoded)
    if copy != value:
        raise ValueError("holds a value that JSON cannot give back exactly, such as NaN, a tuple or a date")
    return copy


def _no_authority(metadata: dict[str, Any]) -> dict[str, Any]:
    if "edited_by" in metadata:
        raise ValueError("cannot hold the key edited_by; only a correction confers that authority")
    return metadata


def distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError("names the same id twice")
    return names


ANY_CASE = BeforeValidator(_lower)
NULL_IS_ABSENT = BeforeValidator(without_nulls)
NO_AUTHORITY = AfterValidator(_no_authority)

# A length bound also makes pydantic refuse a lone surrogate.
AnyText = Annotated[str, StringConstraints(strict=True, max_length=MAX_TEXT)]
Text = Annotated[AnyText, AfterValidator(_not_blank)]
Statement = Annotated[str, StringConstraints(strict=True, max_length=16 * 2**20), AfterValidator(_statement)]

_Unnormalised = Annotated[str, StringConstraints(strict=True, max_length=UNNORMALISED_LENGTH)]
Scope = Annotated[_Unnormalised, AfterValidator(parse_scope)]
Name = Annotated[_Unnormalised, AfterValidator(_name)]
Account = Annotated[Name, AfterValidator(_account)]
MemoryId = Annotated[_Unnormalised, AfterValidator(_memory_id)]
ClaimId = Annotated[Name, AfterValidator(_claim_id)]
Names = Annotated[list[Name], Field(max_length=MAX_ITEMS, fail_fast=True), AfterValidator(distinct)]

Flag = Annotated[bool, Strict()]
Count = Annotated[int, Field(strict=True, ge=0, le=MAX_POSITION)]
Ordinal = Annotated[int, Field(strict=True, ge=0, le=2**32 - 1)]
Salience = Annotated[float, Field(strict=True, ge=0, le=1, allow_inf_nan=False)]
Time = Annotated[AnyText, AfterValidator(rfc_3339), BeforeValidator(_time_text)]
Moment = Annotated[int | str | datetime, PlainValidator(_position_or_time, json_schema_input_type=Count | str)]

Json = Annotated[Any, AfterValidator(_exact_json)]
JsonObject = Annotated[dict[str, Any], AfterValidator(_exact_json)]
Metadata = Annotated[JsonObject, NO_AUTHORITY]
Labels = Annotated[dict[AnyText, AnyText], Field(fail_fast=True), AfterValidator(_exact_json)]

LayerName = Literal["semantic", "episodic", "procedural", "prospective", "working"]
MemoryStatus = Literal[
    "published", "draft", "approved", "rejected", "reverted", "retired", "superseded", "expired", "stale"
]
ClaimStatus = Literal["candidate", "admitted", "rejected", "suspended", "superseded", "retracted", "promoted"]
Layer = Annotated[LayerName, ANY_CASE]
Bucket = Annotated[Literal["learned", "user"], ANY_CASE]
RoleName = Annotated[Role, ANY_CASE]
