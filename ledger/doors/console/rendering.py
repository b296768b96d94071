"""Templates, and the filters that word values for people. Everything is escaped, and nothing is ever marked safe."""

import re
import zlib
from datetime import UTC, datetime
from functools import cache
from operator import contains
from pathlib import Path
from typing import Any, get_args

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic import BaseModel
from starlette.requests import Request

from ledger.domain.fields import LayerName
from ledger.domain.scopes import lineage
from ledger.doors.console.addresses import is_pseudonym, target
from ledger.doors.console.differences import as_json, changed_fields, folded, marked_words
from ledger.doors.console.event_lines import event_summary, has_receipt, memory_stream
from ledger.doors.console.forms import checksum, fingerprint, naming
from ledger.doors.console.legibility import clip, distinct, legible, typeable
from ledger.doors.console.messages import plain
from ledger.doors.console.sections import SECTIONS, TRAVELLING
from ledger.doors.wording import counted

STATIC = Path(__file__).with_name("static")

_WEB_ADDRESS = re.compile(r"https?://[^\s/\\][^\s\\]*", re.IGNORECASE | re.ASCII)
_SPANS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))


def is_web_address(text: str | None) -> bool:
    return text is not None and text.isprintable() and _WEB_ADDRESS.fullmatch(text) is not None


def when(stamp: str, pattern: str = "%b %Y, %H:%M:%S") -> str:
    """Word a time that the ledger stamped, which is in UTC."""
    moment = datetime.fromisoformat(stamp)
    return f"{moment.day} {moment:{pattern}}"


def age(stamp: str, now: datetime | None) -> str:
    seconds = ((now or datetime.now(UTC)) - datetime.fromisoformat(stamp)).total_seconds()
    return next((counted(int(seconds // span), unit) for unit, span in _SPANS if seconds >= span), "under a minute")


def counts(result: BaseModel) -> dict[str, int]:
    """Pick out the fields of a result that count something."""
    return {name: value for name, value in result if type(value) is int and name != "position"}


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
    for_text = (as_json, checksum, clip, distinct, folded, legible, typeable)
    for_values = (age, counted, counts, event_summary, fingerprint, lineage, memory_stream, naming, plain, when)
    environment.filters.update({each.__name__: each for each in (*for_text, *for_values)}, number="{:,}".format)
    environment.tests.update(
        web_address=is_web_address, pseudonym=is_pseudonym, receipted=has_receipt, holding=contains
    )
    edition = zlib.crc32(b"".join(file.read_bytes() for file in sorted(STATIC.iterdir())))
    environment.globals.update(
        marked_words=marked_words,
        changed_fields=changed_fields,
        target=target,
        edition=f"{edition:x}",
        LAYERS=get_args(LayerName),
        SECTIONS=SECTIONS,
        TRAVELLING=TRAVELLING,
    )
    # Every template has these macros without importing them. Each file can use those before it.
    environment.globals["icon"] = vars(environment.get_template("icons.html").module)["icon"]
    for name in ("parts", "fields", "forms"):
        environment.globals[name] = environment.get_template(f"{name}.html").module
    return environment


def compile_templates() -> None:
    """Compile every template now, so that no page's first visitor waits for it."""
    for name in _environment().list_templates():
        _environment().get_template(name)


def render(request: Request, template: str, /, **values: Any) -> str:
    return _environment().get_template(template).render(base=request.scope.get("root_path", ""), **values)
