"""Reads a spreadsheet's rows: a text column, optional id, scope and time columns, and any others as metadata."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TextIO
from unicodedata import normalize

from ledger.domain.errors import Invalid
from ledger.engine.operation import MAX_OPERATION_BYTES
from ledger.maintenance.importing.source import Json, Row, Source, memory

# Each field, with the headings that mean it. The first that the file has is used.
HEADINGS = {
    "text": ("text", "memory", "content", "note"),
    "id": ("id",),
    "scope": ("scope",),
    "time": ("time", "occurred_at", "created_at", "timestamp", "date"),
}
_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 20


def read(source: Source) -> Iterator[Row]:
    if unknown := source.columns.keys() - HEADINGS.keys():
        raise Invalid(f"{min(unknown)!r} should be one of {', '.join(HEADINGS)}", "columns")
    # The default is below a memory's own limit in bytes, and is one setting for the whole process.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_OPERATION_BYTES))
    try:
        with source.path.open(encoding=source.encoding, newline=None) as file:
            yield from _rows(source, file)
    except UnicodeError:
        raise source.undecodable() from None
    except csv.Error as error:
        raise Invalid(f"{source.location} has a broken header: {error}", "source") from None


def _rows(source: Source, file: TextIO) -> Iterator[Row]:
    title_lines, delimiter = _find_header(source, file)
    file.seek(0)
    reader = csv.reader(islice(file, title_lines, None), delimiter=delimiter, strict=True, skipinitialspace=True)
    table, size = _Table(source, next(reader)), source.path.stat().st_size
    while True:
        line = title_lines + reader.line_num + 1
        if line % 1_000 == 0:
            source.progress(file.buffer.tell(), size)
        try:
            if (cells := next(reader, None)) is None:
                return
            if "".join(cells).strip() and cells != table.header:
                yield line, table.memory(cells)
        except csv.Error as error:
            yield line, Invalid(f"a quote is misplaced or not closed, by line {title_lines + reader.line_num}: {error}")
        except Invalid as error:
            yield line, error


def _find_header(source: Source, file: TextIO) -> tuple[int, str]:
    """Return how many lines come before the header, and the delimiter under which that line names the text column."""
    wanted = _headings(source, "text")
    for number, line in enumerate(islice(file, _MOST_TITLE_ROWS)):
        for delimiter in _DELIMITERS:
            if not wanted.keys().isdisjoint(
                map(_plain, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
            ):
                return number, delimiter
    advice = "" if "text" in source.columns else "; name the text column with `columns` (--column text=HEADING)"
    raise Invalid(f"{source.location} has no column headed {' or '.join(wanted)}{advice}", "source")


def _plain(heading: str) -> str:
    return "_".join(heading.lower().split())


def _headings(source: Source, name: str) -> dict[str, None]:
    return dict.fromkeys([_plain(source.columns[name])] if name in source.columns else HEADINGS[name])


class _Table:
    def __init__(self, source: Source, header: list[str]) -> None:
        self.header = header
        self._source = source
        plain = [_plain(heading) for heading in header]
        if repeated := [heading for heading, count in Counter(filter(None, plain)).items() if count > 1]:
            raise Invalid(f"{source.location} has two columns headed {repeated[0]!r:.100}", "source")
        self._fields: dict[str, int] = {}
        for name in HEADINGS:
            if found := [plain.index(heading) for heading in _headings(source, name) if heading in plain]:
                self._fields[name] = found[0]
            elif name in source.columns:
                raise Invalid(f"{source.location} has no column headed {source.columns[name]!r}", "columns")
        others = [at for at in range(len(header)) if at not in self._fields.values()]
        self._others = [(at, header[at].strip() or f"column {at + 1}") for at in others]

    def memory(self, cells: list[str]) -> Json:
        cells = [cell.strip() for cell in cells] + [""] * (len(self.header) - len(cells))
        if any(cells[len(self.header) :]):
            raise Invalid(
                f"has {len(cells)} cells under {len(self.header)} headings; quote text that holds a delimiter"
            )
        given = {name: cells[at] for name, at in self._fields.items()}
        return memory(
            self._scope(given.get("scope")),
            given.get("id"),
            given["text"],
            {heading: cells[at] for at, heading in self._others if cells[at]},
            origin="csv",
            occurred_at=self._time(given.get("time")),
        )

    def _time(self, given: str | None) -> str | None:
        try:
            return self._source.time(given, "time")
        except Invalid as error:
            raise Invalid(f"{error.message}; give its form as `time_format` (--time-format)", "time") from None

    def _scope(self, given: str | None) -> str:
        if not given:
            return self._source.scope
        segments = normalize("NFC", given).split("/")
        # What is no path, such as a URL, is one name.
        return self._source.below(*([given] if {"", ".", ".."}.intersection(segments) else segments))
