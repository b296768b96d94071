"""Templates, and the filters that word values for people. Everything is escaped, and nothing is ever marked safe."""

import re
import zlib
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import orjson
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.requests import Request

from ledger.domain.scopes import lineage
from ledger.doors.console.differences import marked_words
from ledger.doors.console.wording import event_summary, memory_stream
from ledger.doors.wording import counted

STATIC = Path(__file__).with_name("static")

_WEB_ADDRESS = re.compile(r"https?://[^\s/\\][^\s\\]*", re.IGNORECASE | re.ASCII)
# Joiners, direction marks and the common variation selectors are left alone: ordinary writing and emoji need them.
_UNSEEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u206f\ufeff\U000e0000-\U000e01ef]+"
)
_SPANS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))


def is_web_address(text: str | None) -> bool:
    return text is not None and text.isprintable() and _WEB_ADDRESS.fullmatch(text) is not None


def when(stamp: str, pattern: str = "%b %Y, %H:%M") -> str:
    moment = datetime.fromisoformat(stamp)
    return f"{moment.day} {moment:{pattern}}"


def age(stamp: str, now: str | None) -> str:
    seconds = (
        (datetime.fromisoformat(now) if now else datetime.now(UTC)) - datetime.fromisoformat(stamp)
    ).total_seconds()
    return next((counted(int(seconds // span), unit) for unit, span in _SPANS if seconds >= span), "under a minute")


def _spell_out(run: re.Match[str]) -> str:
    """Tag characters mirror ASCII, and a model reads them as that."""
    spelt = (chr(code - 0xE0000) if 0xE0020 <= code < 0xE007F else f"‹U+{code:04X}›" for code in map(ord, run[0]))
    return f"⟦hidden: {''.join(spelt)}⟧"


def legible(text: str) -> str:
    """Spells out what a browser would hide or reorder, so that a steward judges the text that an agent will get."""
    return _UNSEEN.sub(_spell_out, text)


def clip(text: str, most: int) -> str:
    return legible(text if len(text) <= most else text[:most].rstrip() + "…")


def as_json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (age, as_json, clip, counted, event_summary, legible, lineage, memory_stream, when)
    environment.filters.update({each.__name__: each for each in filters}, number="{:,}".format)
    environment.tests["web_address"] = is_web_address
    edition = zlib.crc32(b"".join(file.read_bytes() for file in sorted(STATIC.iterdir())))
    environment.globals.update(marked_words=marked_words, edition=f"{edition:x}")
    return environment


def compile_templates() -> None:
    """Spares each page's first visitor the wait."""
    for name in _environment().list_templates():
        _environment().get_template(name)


def render(request: Request, template: str, /, **values: Any) -> str:
    return _environment().get_template(template).render(base=request.scope.get("root_path", ""), **values)
