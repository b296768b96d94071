"""Converts between an operation's fields and command-line arguments."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from ledger.domain.errors import Invalid
from ledger.engine.operation import MAX_OPERATION_BYTES, Operation, Read
from ledger.maintenance.decoding import Unreadable, decode, too_large

Kind = Literal["flag", "integer", "number", "moment", "text", "texts", "json"]

_METAVARS = {"flag": "", "integer": "N", "number": "NUMBER", "moment": "N|TIME", "text": "TEXT", "texts": "TEXT"}
# A read's id or query is positional even where it is optional.
_SUBJECTS = ("id", "query")
# Fields that whole families share come after an operation's own.
SHARED_FIELDS = ("limit", "cursor", "as_of", "min_position", "idempotency_key", "since", "run")


class Argument(NamedTuple):
    name: str
    """The field's name in JSON."""
    kind: Kind
    choices: tuple[str, ...]
    positional: bool
    field: FieldInfo

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def metavar(self) -> str:
        return self.name.upper() if self.positional or self.choices else _METAVARS.get(self.kind, "JSON|@FILE")

    @property
    def default(self) -> Any:
        return None if self.field.is_required() or self.field.default_factory else self.field.default

    @property
    def help(self) -> str:
        notes = (
            self.field.description,
            self.choices and f"One of: {', '.join(self.choices)}.",
            self.kind == "texts" and "Repeat it, or give a JSON array.",
            self.default and f"Default: {'yes' if self.default is True else self.default}.",
            self.field.is_required() and not self.positional and "Required.",
        )
        return " ".join(note for note in notes if note)

    def read(self, typed: Any) -> Any:
        """Return the field's value. Text that does not convert is returned unchanged, for the operation to refuse."""
        if self.kind == "json":
            return _json(typed, self.name)
        if self.kind == "texts":
            return _json(typed[0], self.name) if len(typed) == 1 and typed[0].startswith(("[", "@")) else list(typed)
        if self.kind in ("integer", "moment") and re.fullmatch(r"[-+]?[0-9]{1,30}", typed):
            return int(typed)
        if self.kind == "number" and re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", typed):
            return float(typed)
        return typed

    def words(self, value: Any) -> list[str]:
        """Return the command-line words that give this value."""
        if self.kind == "flag":
            return [self.flag] if value else ["--no" + self.flag[1:]] if self.field.default is not False else []
        if self.kind == "texts" and value:
            return [word for each in value for word in (self.flag, each)]
        word = json.dumps(value, ensure_ascii=False) if self.kind in ("json", "texts") else str(value)
        return [word] if self.positional else [self.flag, word]


def arguments_of(operation: type[Operation]) -> list[Argument]:
    """Return the operation's arguments: positional ones first, in the order of its example."""
    found = []
    for attribute, field in operation.model_fields.items():
        name = field.serialization_alias or attribute
        kind, choices = _kind(field.annotation)
        subject = name in _SUBJECTS and Read in operation.__mro__
        positional = (field.is_required() or subject) and kind not in ("flag", "texts", "json")
        found.append(Argument(name, kind, choices, positional, field))
    order = list(dict.fromkeys(["scope", *operation.example, *(each.name for each in found)]))
    return sorted(
        found,
        key=lambda each: (
            not each.positional,
            not each.field.is_required(),
            each.name in SHARED_FIELDS,
            order.index(each.name),
        ),
    )


def _alternatives(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) is Annotated:
        yield from _alternatives(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _alternatives(member)
    elif annotation is not NoneType:
        yield annotation


def _kind(annotation: Any) -> tuple[Kind, tuple[str, ...]]:
    first, *others = _alternatives(annotation)
    if first is int and str in others:
        return "moment", ()
    if get_origin(first) is Literal:
        return "text", get_args(first)
    if get_origin(first) is list and (item := _kind(get_args(first)[0]))[0] == "text":
        return "texts", item[1]
    kinds: dict[Any, Kind] = {bool: "flag", int: "integer", float: "number", str: "text"}
    return kinds.get(first, "json"), ()


def _json(typed: str, field: str) -> Any:
    if not typed.startswith("@"):
        source: str | bytes = typed
    else:
        with nullcontext(sys.stdin.buffer) if typed == "@-" else Path(typed[1:]).expanduser().open("rb") as file:
            source = file.read(MAX_OPERATION_BYTES + 1).removeprefix(b"\xef\xbb\xbf")
        if len(source) > MAX_OPERATION_BYTES:
            raise too_large(field)
    try:
        return decode(source)
    except Unreadable as error:
        place = f"{typed[1:]}, line {error.lines_in + 1}: " if isinstance(source, bytes) else ""
        raise Invalid(place + error.message, field) from None
