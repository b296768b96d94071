"""Cuts a stream into JSON values as it arrives, holding at most one of them in memory.

It takes JSON Lines, an array, or objects that span lines. It only finds where each value ends: `decoding` reads it.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Generator, Iterator
from io import BufferedIOBase

from ledger.domain.errors import Invalid
from ledger.doors.decoding import too_large
from ledger.engine.operation import MAX_OPERATION_BYTES

# The line on which a value begins, and its bytes or why it cannot be read.
Piece = tuple[int, bytes | Invalid]

_CHUNK_BYTES = 2**20
_DEEPEST = 1_000

_BLANK = re.compile(rb"(?:[ \t\r\n]++|\xef\xbb\xbf)*+")
_BLANK_OR_COMMA = re.compile(rb"(?:[ \t\r\n,]++|\xef\xbb\xbf)*+")
_LINE_END = re.compile(rb"[\r\n]")
_NEXT_OBJECT = re.compile(rb"[\r\n]\{")
_IN_STRING = re.compile(rb'(?:[^"\\\n]++|\\.)*+')
# Before Python 3.11.5, a possessive repeat keeps what a failed last alternative consumed. `(?!)` consumes nothing.
_TO_BRACKET = re.compile(rb'(?:[^"{}\[\]]++|"%b"|(?!))*+' % _IN_STRING.pattern)
_TO_COMMA = re.compile(rb'[^"{}\[\],]*+')


class Splitter:
    """Iterating yields pieces, and None before each read, when it might have to wait for input.

    In a `dialogue` the writer waits for each answer. If it begins with one object to a line, it is held to that, so
    that an unfinished line is answered and not waited on.
    """

    def __init__(self, stream: BufferedIOBase, *, dialogue: bool = False) -> None:
        self._stream = stream
        self._dialogue = dialogue
        self._buffer = bytearray()
        self._line = 1
        self._ended = False
        self._read = 0

    @property
    def consumed(self) -> int:
        return self._read - len(self._buffer)

    def __iter__(self) -> Iterator[Piece | None]:
        buffer = self._buffer
        yield from self._more()
        if buffer.startswith((b"\xff\xfe", b"\xfe\xff")) or 0 in buffer[:2]:
            yield 1, Invalid("the input is UTF-16 or UTF-32; save it as UTF-8")
            return
        by_line = None
        while (yield from self._skip(_BLANK if by_line else _BLANK_OR_COMMA)):
            if not by_line and buffer.startswith(b"["):
                by_line = False
                if not (yield from self._array()):
                    return
                continue
            spanned = yield from self._object(by_line=bool(by_line))
            if by_line is None:
                by_line = self._dialogue and not spanned
            yield from self._whole_lines()

    def _whole_lines(self) -> Iterator[Piece]:
        """The path of a bulk load: the lines after this one that have arrived, while each looks like one object."""
        buffer = self._buffer
        start = 2 if buffer.startswith(b"\r\n") else 1 if buffer.startswith(b"\n") else 0
        while start and (end := buffer.find(b"\n", start, MAX_OPERATION_BYTES)) > 0:
            line = buffer[start:end].removesuffix(b"\r")
            if line[:1] != b"{" or line[-1:] != b"}" or b"\r" in line:
                return
            # The line's end stays, as it does after any other value.
            del buffer[:end]
            self._line, start = self._line + 1, 1
            yield self._line, bytes(line)

    def _more(self) -> Generator[None, None, bool]:
        if not self._ended:
            yield None
            chunk = self._stream.read1(_CHUNK_BYTES)
            self._buffer += chunk
            self._read += len(chunk)
            self._ended = not chunk
        return not self._ended

    def _drop(self, length: int) -> None:
        self._line += self._buffer.count(b"\n", 0, length)
        del self._buffer[:length]

    def _take(self, length: int) -> Piece:
        piece = self._line, bytes(self._buffer[:length]) if length <= MAX_OPERATION_BYTES else too_large()
        self._drop(length)
        return piece

    def _end_of(self, pattern: re.Pattern[bytes], start: int = 0) -> int:
        match = pattern.match(self._buffer, start)
        return match.end() if match else start

    def _skip(self, gap: re.Pattern[bytes]) -> Generator[None, None, bool]:
        """Whether anything follows the gap."""
        while True:
            self._drop(self._end_of(gap))
            if not BOM_UTF8.startswith(self._buffer):
                return True
            if not (yield from self._more()):
                return bool(self._buffer)

    def _skip_until(self, mark: re.Pattern[bytes]) -> Iterator[None]:
        while not (found := mark.search(self._buffer)):
            self._drop(max(len(self._buffer) - 1, 0))
            if not (yield from self._more()):
                self._buffer.clear()
                return
        self._drop(found.start())

    def _object(self, *, by_line: bool) -> Generator[Piece | None, None, bool]:
        """One value outside an array. Returns whether it went on past its first line."""
        buffer, searched = self._buffer, 0
        while not (found := _LINE_END.search(buffer, searched)):
            searched = len(buffer)
            if searched > MAX_OPERATION_BYTES:
                yield self._line, too_large()
                yield from self._skip_until(_LINE_END)
                return False
            if not (yield from self._more()):
                break
        end = found.start() if found else len(buffer)
        if by_line or not buffer.startswith(b"{") or not buffer[:end].rstrip().endswith((b"{", b"[", b",")):
            yield self._take(end)
            return False
        end, closed = yield from self._measure()
        if closed:
            yield self._take(end)
            return True
        # What follows a broken object is not lost with it.
        following = _NEXT_OBJECT.search(buffer, 0, end + 1)
        yield self._take(following.start() if following else end)
        if not buffer.startswith(b"{"):
            yield from self._skip_until(_NEXT_OBJECT)
        return True

    def _array(self) -> Generator[Piece | None, None, bool]:
        """Each item in turn. False if the array is so broken that its next item cannot be found."""
        opened = self._line
        self._drop(1)
        while (yield from self._skip(_BLANK_OR_COMMA)):
            if self._buffer.startswith(b"]"):
                self._drop(1)
                return True
            line = self._line
            end, closed = yield from self._measure(in_array=True)
            if not closed:
                fault = "is not closed: a quote or a bracket is missing" if end else "is not JSON"
                yield line, Invalid(f"this item {fault}, so the rest of the array was not read")
                return False
            if end:
                yield self._take(end)
        yield self._line, Invalid(f"the array that opens on line {opened} is never closed")
        return False

    def _measure(self, *, in_array: bool = False) -> Generator[Piece | None, None, tuple[int, bool]]:
        """Where the value at the front of the buffer ends, and whether it closed there or broke off.

        An array's item that passes the size limit is refused here and now, and then dropped as it is read.
        """
        buffer, at, depth, quoted, refused = self._buffer, 0, 0, False, False
        while depth <= _DEEPEST:
            at = self._end_of(_IN_STRING if quoted else _TO_BRACKET if depth else _TO_COMMA, at)
            if at == len(buffer) or (quoted and at == len(buffer) - 1 and buffer.endswith(b"\\")):
                if refused or at > MAX_OPERATION_BYTES:
                    if not in_array:
                        return at, False
                    if not refused:
                        yield self._line, too_large()
                    self._drop(at)
                    at, refused = 0, True
                if not (yield from self._more()):
                    return at, False
                continue
            mark = buffer[at : at + 1]
            if mark == b'"':
                quoted = not quoted
            elif quoted or (mark == b"{" and depth and self._begins_anew(at)):
                return at, False
            elif mark in b"{[":
                depth += 1
            elif depth:
                depth -= 1
            elif not at and not refused:
                return at, False
            else:
                break
            at += 1
            if not depth and not quoted:
                break
        if refused:
            self._drop(at)
        return 0 if refused else at, not depth

    def _begins_anew(self, at: int) -> bool:
        """Whether this brace begins a line, where the object before it had no place for another."""
        before = self._buffer[max(at - 80, 0) : at]
        return before.endswith(b"\n") and before.rstrip().endswith((b"}", b"]", b'"'))
