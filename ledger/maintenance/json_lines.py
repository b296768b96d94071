"""Reading a JSON Lines file that has a header, with errors that name the line."""

import reprlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from typing import Any, BinaryIO, TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from ledger.domain.errors import Invalid, first_fault
from ledger.log.schema import FORMAT_VERSION
from ledger.maintenance.audit_files import NOT_UTF_8, StrPath

M = TypeVar("M", bound=BaseModel)

MAX_HEADER_BYTES = 2**20
# One erasure can name millions of streams.
MAX_LINE_BYTES = 128 * 2**20
_NOT_TEXT = (BOM_UTF16_BE, BOM_UTF16_LE, b"\x1f\x8b")


def opening(kind: str) -> bytes:
    """The bytes with which a file of this kind begins."""
    return orjson.dumps({"kind": kind})[:-1]


class JsonLines:
    """A byte-order mark, Windows line ends and blank lines make no difference."""

    def __init__(self, file: BinaryIO, path: StrPath) -> None:
        self._file = file
        self._path = path
        self.number = 0

    def refuse(self, reason: str, number: int | None = None) -> Invalid:
        return Invalid(f"{self._path}, line {number or self.number or 1}: {reason}")

    def header(self, kind: str, what: str, model: type[M]) -> M:
        text = self._next(MAX_HEADER_BYTES) or b""
        if text.startswith(_NOT_TEXT):
            raise self.refuse(f"it {NOT_UTF_8}")
        if b"}\r{" in text:
            raise self.refuse("its lines end in a carriage return alone; convert them to line feeds")
        try:
            header = orjson.loads(text)
        except ValueError:
            header = None
        if not isinstance(header, dict) or header.get("kind") != kind:
            raise self.refuse(f"this is not the first line of {what}" if text else f"it is empty, so it is not {what}")
        if header.get("format") not in range(1, FORMAT_VERSION + 1):
            found = reprlib.repr(header.get("format"))
            raise self.refuse(f"it is in format {found}, and this release reads format {FORMAT_VERSION}")
        return self.parse(model, header)

    def parse(self, model: type[M], value: Any) -> M:
        try:
            return model.model_validate(value)
        except ValidationError as error:
            raise self.refuse(f"it is damaged: {first_fault(error)}") from None

    def values(self, count: int, what: str) -> Iterator[Any]:
        """Exactly `count` lines, then the end of the file."""
        for done in range(count):
            if (text := self._next(MAX_LINE_BYTES)) is None:
                raise self.refuse(f"the file is cut short, after {done:,} of {count:,} {what}", self.number + 1)
            yield self._value(text)
        if self._next(MAX_LINE_BYTES) is not None:
            raise self.refuse(f"the file should end before it, after {count:,} {what}")

    def appended_values(self) -> Iterator[Any]:
        """Every line of a file that grows, less the half of a last line that a crash may have left."""
        while (text := self._next(MAX_LINE_BYTES)) is not None:
            try:
                value = self._value(text)
            except Invalid:
                if text.endswith(b"\n"):
                    raise
                return
            yield value

    def _value(self, text: bytes) -> Any:
        try:
            return orjson.loads(text)
        except ValueError:
            raise self.refuse("it is damaged or cut short: it is not JSON in UTF-8") from None

    def _next(self, limit: int) -> bytes | None:
        while text := self._file.readline(limit + 1):
            self.number += 1
            if len(text) > limit:
                raise self.refuse(f"it is longer than {limit >> 20} MiB")
            if self.number == 1:
                text = text.removeprefix(BOM_UTF8)
            if text and not text.isspace():
                return text
        return None
