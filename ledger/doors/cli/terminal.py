"""All printing, with control characters escaped so that stored text cannot control the terminal."""

import re
import sys
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

import orjson

from ledger.doors.cli.session import options

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

# DEL, C1 controls, bidirectional controls, and the line and paragraph separators. JSON escapes only the C0 controls.
_BEYOND_C0 = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
_UNSAFE_IN_JSON = f"[{_BEYOND_C0}]"
_UNSAFE = f"[\x00-\x1f\ud800-\udfff{_BEYOND_C0}]"

_STATUS_STYLES = {
    **dict.fromkeys(("published", "approved", "admitted"), "green"),
    **dict.fromkeys(("candidate", "draft", "staged", "suspended", "stale", "unsupported"), "yellow"),
    **dict.fromkeys(("rejected", "reverted"), "red"),
}


class Styled(NamedTuple):
    """Text with a Rich style, such as `bold` or `dim`. Line breaks are escaped unless `multiline` is set."""

    text: str
    style: str = ""
    multiline: bool = False


def status(word: str | None) -> Styled:
    return Styled(word or "", _STATUS_STYLES.get(word or "", "dim"))


def safe(text: str) -> str:
    """Return the text as one line, with each control character escaped."""
    return text if text.isprintable() else re.sub(_UNSAFE, lambda found: ascii(found[0])[1:-1], text)


def plain(part: object) -> str:
    """Return any value as safe text: nothing for null, and JSON for what is not a string."""
    if isinstance(part, Styled):
        if not part.multiline:
            return safe(part.text)
        return "\n".join(safe(line.expandtabs(4)) for line in re.split("\r?\n", part.text))
    if part is None:
        return ""
    return safe(part if isinstance(part, str) else orjson.dumps(part, default=str).decode())


def rich_text(*parts: object) -> "Text":
    from rich.text import Text

    return Text.assemble(*((plain(part), part.style if isinstance(part, Styled) else "") for part in parts))


@cache
def console(stream: TextIO) -> "Console":
    from rich.console import Console

    return Console(file=stream, markup=False, emoji=False, highlight=False)


def say(*parts: object, stream: TextIO | None = None) -> None:
    """Print the parts as one line, with nothing between them."""
    stream = stream or sys.stdout
    if stream.isatty() and any(isinstance(part, Styled) and part.style for part in parts):
        console(stream).print(rich_text(*parts), soft_wrap=True)
    else:
        print("".join(map(plain, parts)), file=stream, flush=True)


def warn(*parts: object) -> None:
    """Print the parts as one line on standard error."""
    say(*parts, stream=sys.stderr)


def write_json(encoded: bytes) -> None:
    """Write and flush encoded JSON. Unsafe characters become escapes, which a parser reads as the same text."""
    if not encoded.isascii() or b"\x7f" in encoded:
        encoded = re.sub(_UNSAFE_IN_JSON, lambda found: f"\\u{ord(found[0]):04x}", encoded.decode()).encode()
    sys.stdout.buffer.write(encoded)
    sys.stdout.buffer.flush()


def print_json(value: Any) -> None:
    """Print JSON values, dataclasses or pydantic models as one line."""
    write_json(orjson.dumps(value, default=lambda model: model.model_dump(), option=orjson.OPT_APPEND_NEWLINE))


def answer(result: Any, *sentences: str | None) -> None:
    """Print a command's result with `--json`, and otherwise the sentences that are not empty."""
    if options.json:
        print_json(result)
    else:
        for sentence in filter(None, sentences):
            say(sentence)
