"""Chooses a reader by the format's name."""

from collections.abc import Iterator, Mapping
from datetime import UTC
from importlib import import_module
from itertools import chain, islice
from typing import Literal, TypedDict, Unpack, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ledger.domain.errors import Invalid
from ledger.domain.scopes import parse_scope
from ledger.maintenance.importing.source import Row, Source
from ledger.maintenance.progress import Progress, silent

Format = Literal["mem0", "langgraph", "mcp-memory", "letta", "markdown", "csv", "dump"]
FORMATS: tuple[str, ...] = get_args(Format)


class ReadOptions(TypedDict, total=False):
    timezone: str | None
    time_format: str | None
    encoding: str | None
    columns: Mapping[str, str] | None
    progress: Progress


_FORMATS_THAT_TAKE = {
    "timezone": ("csv", "markdown", "mem0"),
    "time_format": ("csv",),
    "encoding": ("csv", "markdown"),
    "columns": ("csv",),
}


def read_rows(format: str, location: str, scope: str, **options: Unpack[ReadOptions]) -> Iterator[Row]:
    """Return the source's rows. A source that cannot be read at all raises here, before anything is written."""
    if (format := format.lower().replace("_", "-")) not in FORMATS:
        raise Invalid(f"should be one of {', '.join(FORMATS)}", "format")
    for name, value in options.items():
        if value and name != "progress" and format not in _FORMATS_THAT_TAKE.get(name, ()):
            raise Invalid(f"is not an option of the format {format}", name)
    source = _source(location, scope, options)
    if source.is_url and format != "langgraph":
        raise Invalid(f"should be a file for the format {format}", "source")
    rows = import_module(f"{__package__}.{format.replace('-', '_')}").read(source)
    try:
        if not source.is_url:
            source.path.stat()
        return chain(list(islice(rows, 1)), rows)
    except OSError as error:
        raise Invalid(f"{location}: {error.strerror}", "source") from None


def _source(location: str, scope: str, options: ReadOptions) -> Source:
    zone, encoding = options.get("timezone"), options.get("encoding") or "utf-8-sig"
    try:
        scope = parse_scope(scope)
    except ValueError as error:
        raise Invalid(str(error), "scope") from None
    try:
        "".encode(encoding)
    except LookupError:
        raise Invalid(f"{encoding!r:.100} is not an encoding, such as cp1252 or utf-16", "encoding") from None
    try:
        tzinfo = ZoneInfo(zone) if zone else UTC
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Invalid(f"{zone!r:.100} is not a time zone, such as Europe/Lisbon", "timezone") from None
    columns, progress = options.get("columns") or {}, options.get("progress", silent)
    return Source(location, scope, tzinfo, options.get("time_format"), encoding, columns, progress)
