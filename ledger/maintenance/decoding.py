"""Decodes one JSON value that a caller wrote, and explains input that is not JSON.

orjson is not used, because it turns a big integer into a float and accepts a key that is given twice.
"""

import json
from collections import Counter
from typing import Any

from jiter import from_json

from ledger.domain.errors import Invalid


class Unreadable(Invalid):
    """Input that is not JSON. The fault is `lines_in` lines below the value's first."""

    def __init__(self, message: str, lines_in: int = 0) -> None:
        super().__init__(message)
        self.lines_in = lines_in


class TooLarge(Invalid):
    """A value that was passed over for its size."""


def too_large(field: str | None = None) -> Invalid:
    return TooLarge("an operation is at most 16 MiB of JSON", field)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise Unreadable(f"the key {name[:100]!r} is given twice in one object")
    return fields


_decode = json.JSONDecoder(object_pairs_hook=_without_repeats).decode


def decode(source: bytes | str) -> Any:
    """Return the value, or raise `Unreadable`."""
    try:
        return from_json(source if isinstance(source, bytes) else source.encode(), catch_duplicate_keys=True)
    except ValueError:
        return _decode_slowly(source)


def _decode_slowly(source: bytes | str) -> Any:
    """Use the standard parser, which locates a fault, and keeps a lone surrogate so that its field can be named."""
    try:
        return _decode(source if isinstance(source, str) else source.decode())
    except UnicodeDecodeError as error:
        lines_in = error.object.count(b"\n", 0, error.start)
        raise Unreadable(f"byte 0x{error.object[error.start]:02x} is not UTF-8; save it as UTF-8", lines_in) from None
    except json.JSONDecodeError as error:
        raise Unreadable(f"not valid JSON: {_fault(error)}", error.lineno - 1) from None
    except RecursionError:
        raise Unreadable("the JSON is nested too deeply") from None
    except ValueError:
        raise Unreadable("a number has too many digits") from None


def _fault(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos : error.pos + 20].partition("\n")[0]
    if error.msg == "Extra data":
        return f"{rest!r} follows the end of the value"
    if error.pos >= len(error.doc.rstrip()):
        return "it ends before the value does"
    words = error.msg.removesuffix(" at").removesuffix(" starting")
    return f"{words[0].lower()}{words[1:]} at {rest!r}" if rest else "a string runs past the end of its line"
