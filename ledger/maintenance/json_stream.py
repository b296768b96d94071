"""Reads JSON values from a stream as they arrive, in bounded memory: JSON Lines, arrays, or objects that span lines.

The streaming parsers, such as ijson, give no line numbers, stop at the first broken item and accept a repeated key.
"""

import json
import re
from collections.abc import Collection, Generator, Iterator
from io import BufferedIOBase, IncrementalNewlineDecoder
from typing import Any

from ledger.domain.errors import Invalid
from ledger.engine.operation import MAX_OPERATION_BYTES
from ledger.maintenance.decoding import Unreadable, decode, too_large

Item = tuple[int, Any]
"""A value with the line on which it begins, or an `Invalid` with the line of the fault."""

_CHUNK_BYTES = 2**20
_WRAPPER_OPENING = 4_096
_BOM = "\xef\xbb\xbf"
_BLANK = re.compile(f"(?:[ \t\n]|{_BOM})*")
_BLANK_OR_COMMA = re.compile(f"(?:[ \t\n,]|{_BOM})*")
_BETWEEN_MEMBERS = re.compile("[ \t\n,:]*")
_FIRST_ARRAY = re.compile(r'\{(?:"(?:[^"\\]|\\.)*"|[^"{}\[])*?"(\w+)"\s*:\s*\[')
_NEXT_ITEM = re.compile(r"[ \t\n]*,[ \t\n]*(?=\{)")
_UNFINISHED_NUMBER = re.compile(r"[0-9](\.|[eE][+-]?)?")
_MARK = re.compile(r'\\.?|["\[\]{},\n]', re.DOTALL)
_raw_decode = json.JSONDecoder(parse_int=str).raw_decode


class JsonStream:
    """A UTF-8 stream of JSON values. Its generators also yield None before each read, since a read may wait.

    In a `dialogue` the writer waits for each answer. If its first value is on one line then all must be, so that an
    unfinished line gets an error and is not waited on. An object that has an array under one of the `wrappers` keys
    is read a member at a time, and so may be of any size. So is each array under those keys or the keys `also`.
    """

    def __init__(
        self,
        stream: BufferedIOBase,
        *,
        dialogue: bool = False,
        wrappers: Collection[str] = (),
        also: Collection[str] = (),
    ) -> None:
        self.path: list[Any] = []
        """The keys and indexes that lead to the value last yielded."""
        self._wrappers = wrappers
        self._nesting_key: str | None = None
        self._listing_keys = {*wrappers, *also}
        self._stream = stream
        self._dialogue = dialogue
        self._newlines = IncrementalNewlineDecoder(None, translate=True)
        # One character for each byte, as Latin-1. Only `decode` reads the bytes as UTF-8.
        self._text = ""
        self._at = 0
        self._line = 1
        self._ended = False
        self._bytes_read = 0

    @property
    def consumed(self) -> int:
        """About how many bytes have been dealt with."""
        return self._bytes_read - len(self._text) + self._at

    def __iter__(self) -> Iterator[Item | None]:
        """Yield each value, and each item of a value that is an array."""
        if not (yield from self._start()):
            return
        by_line = None
        while first := (yield from self._peek(_BLANK if by_line else _BLANK_OR_COMMA)):
            if first == "[" and not by_line:
                by_line = False
                if not (yield from self._array()):
                    return
                continue
            if self._wrappers and (yield from self._is_wrapper()):
                if not (yield from self._object()):
                    return
                continue
            spanned = yield from self._value(by_line=bool(by_line))
            if by_line is None:
                by_line = self._dialogue and not spanned
            if not self._wrappers:
                yield from self._whole_lines()

    def members(self, nesting_key: str) -> Iterator[Item | None]:
        """Read the stream's one object as a wrapper, and likewise each object in its array under `nesting_key`."""
        self._nesting_key = nesting_key
        if not (yield from self._start()):
            return
        if (first := (yield from self._peek(_BLANK))) != "{":
            yield (
                self._line,
                Invalid("should be a JSON object, which begins with {" if first else "it is empty"),
            )
        elif (yield from self._object()) and (yield from self._peek(_BLANK)):
            yield self._line, Invalid("this follows the end of the object")

    def _start(self) -> Generator[Item | None, None, bool]:
        """Read the first bytes, and return whether they can be UTF-8."""
        yield from self._read()
        if is_wide := self._text.startswith(("\xff\xfe", "\xfe\xff")) or "\0" in self._text[:2]:
            yield 1, Invalid("the input is UTF-16 or UTF-32; save it as UTF-8")
        return not is_wide

    def _whole_lines(self) -> Iterator[Item]:
        """Yield the next lines that have arrived, while each is one object. This is the path of a bulk load."""
        text, at = self._text, self._at
        while text.startswith("\n{", at) and (end := text.find("\n", at + 1, at + MAX_OPERATION_BYTES)) > 0:
            try:
                value = decode(text[at:end].encode("latin-1"))
            except Unreadable:
                return
            self._at = at = end
            self._line += 1
            yield self._line, value

    def _value(self, *, by_line: bool) -> Generator[Item | None, None, bool]:
        """Yield one value outside an array, and return whether it went on past its first line."""
        while (end := self._text.find("\n", self._at)) < 0 and self._has_room and (yield from self._read()):
            pass
        line = self._text[self._at : end] if end >= 0 else self._text[self._at :]
        if by_line or not line.startswith("{") or not line.rstrip().endswith(("{", "[", ",")):
            yield self._take(self._at + len(line))
            yield from self._skip_to("\n")
            return False
        end, whole = yield from self._find_end()
        # An object at the start of a line is not lost with a broken one before it.
        following = -1 if whole else self._text.find("\n{", self._at, end + 1)
        yield self._take(following if following >= 0 else end)
        if not whole:
            yield from self._skip_to("\n{")
        return True

    def _array(self) -> Generator[Item | None, None, bool]:
        """Yield each item, and return False if the array is so broken that its next item cannot be found."""
        opened, nests = self._line, self.path == [self._nesting_key]
        self._at += 1
        self.path.append(-1)
        while first := (yield from self._peek(_BLANK_OR_COMMA)):
            if first == "]":
                self._at += 1
                self.path.pop()
                return True
            self.path[-1] += 1
            if nests and first == "{":
                if not (yield from self._object()):
                    return False
                continue
            end, whole = yield from self._find_end()
            if whole:
                yield self._take(end)
                yield from () if nests else self._whole_items()
                continue
            line, fault = self._line, self._decoded(end)
            if not (yield from self._skip_item()):
                yield line, Invalid("this item is not closed: a quote or a bracket is missing, so reading stopped")
                return False
            yield fault
        yield self._line, Invalid(f"the array that opens on line {opened} is never closed")
        return False

    def _whole_items(self) -> Iterator[Item]:
        """Yield the array's next items that have arrived, while each is an object. This is the path of a bulk load."""
        text = self._text
        while found := _NEXT_ITEM.match(text, self._at):
            self._advance(found.end())
            try:
                end = _raw_decode(text, self._at)[1]
            except (ValueError, RecursionError):
                return
            self.path[-1] += 1
            yield self._take(end)

    def _is_wrapper(self) -> Generator[None, None, bool]:
        """Return whether the next object has a wrapper's key before any other array or object."""
        while len(self._text) - self._at < _WRAPPER_OPENING and (yield from self._read()):
            pass
        found = _FIRST_ARRAY.match(self._text, self._at, self._at + _WRAPPER_OPENING)
        return bool(found and found[1] in self._wrappers)

    def _object(self) -> Generator[Item | None, None, bool]:
        """Yield an object's members, or the items of those that are listed. Return False if the object is broken."""
        opened, key = self._line, None
        self._at += 1
        while first := (yield from self._peek(_BETWEEN_MEMBERS)):
            if first == "}":
                self._at += 1
                return True
            if first == "[" and key in self._listing_keys:
                self.path.append(key)
                if not (yield from self._array()):
                    return False
            else:
                end, whole = yield from self._find_end()
                if not whole:
                    break
                line, value = self._take(end)
                if key is None:
                    if not isinstance(key := value, str):
                        break
                    continue
                self.path.append(key)
                yield line, value
            key = None
            self.path.pop()
        yield self._line, Invalid(f"the object that opens on line {opened} is broken, so reading stopped")
        return False

    def _find_end(self) -> Generator[None, None, tuple[int, bool]]:
        """Return where the next value ends and True, or the end of the line on which it breaks and False."""
        while True:
            try:
                end = _raw_decode(self._text, self._at)[1]
                # A number that ends with the text may go on.
                if self._ended or not _UNFINISHED_NUMBER.fullmatch(self._text, end - 1):
                    return end, True
            except json.JSONDecodeError as error:
                if (end := self._text.find("\n", error.pos)) >= 0:
                    return end, False
            except RecursionError:
                return len(self._text), False
            tried = len(self._text) - self._at
            if not self._has_room or self._ended:
                return len(self._text), False
            # Parsing again after every read would take quadratic time.
            while (yield from self._read()) and len(self._text) < 2 * tried:
                if self._text.rstrip().endswith(("}", "]", ",")):
                    break

    def _skip_item(self) -> Generator[None, None, bool]:
        """Pass over a broken or oversized item of an array by counting brackets, and return whether it closed."""
        depth, quoted, empty = 0, False, self._text[self._at] == "}"
        while not empty:
            end = len(self._text)
            for found in _MARK.finditer(self._text, self._at):
                if (mark := found[0]) == "\\":
                    end -= 1
                elif mark == '"':
                    quoted = not quoted
                elif quoted and mark == "\n":
                    return False
                elif not quoted and not depth and mark in ",]}":
                    self._advance(found.start())
                    return True
                elif not quoted:
                    depth += (mark in "[{") - (mark in "]}")
            self._advance(end)
            empty = not (yield from self._read())
        return False

    @property
    def _has_room(self) -> bool:
        return len(self._text) - self._at <= MAX_OPERATION_BYTES

    def _read(self) -> Generator[None, None, bool]:
        """Add what has arrived to the text, and return False at the end of the stream."""
        if not self._ended:
            yield None
            chunk = self._stream.read1(_CHUNK_BYTES)
            self._bytes_read += len(chunk)
            self._ended = not chunk
            self._text = self._text[self._at :] + self._newlines.decode(chunk.decode("latin-1"))
            self._at = 0
        return not self._ended

    def _advance(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end

    def _decoded(self, end: int) -> Item:
        if end - self._at > MAX_OPERATION_BYTES:
            return self._line, too_large()
        try:
            return self._line, decode(self._text[self._at : end].encode("latin-1"))
        except Unreadable as error:
            return self._line + error.lines_in, error

    def _take(self, end: int) -> Item:
        item = self._decoded(end)
        self._advance(end)
        return item

    def _peek(self, gap: re.Pattern[str]) -> Generator[None, None, str]:
        """Pass over a gap, and return the next character, or "" at the end of the stream."""
        while True:
            if found := gap.match(self._text, self._at):
                self._advance(found.end())
            if not _BOM.startswith(self._text[self._at : self._at + 3]) or not (yield from self._read()):
                return self._text[self._at : self._at + 1]

    def _skip_to(self, mark: str) -> Iterator[None]:
        while (found := self._text.find(mark, self._at)) < 0:
            self._advance(max(len(self._text) - len(mark) + 1, self._at))
            if not (yield from self._read()):
                found = len(self._text)
                break
        self._advance(found)
