"""Tables and cards. On a terminal they wrap to its width; in a pipe a row is one line, for grep."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from operator import not_
from typing import Any

from ledger.doors.cli.terminal import Styled, console, plain, rich_text, say, status

_NARROWEST_PROSE = 24
_WIDEST_NAME = 60


def is_empty(value: object) -> bool:
    return value is None or value in ("", [], {})


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table without its empty columns. A cell is any JSON value, or `Styled`."""
    columns = [
        (Styled(heading.upper(), "bold"), *cells)
        for heading, *cells in zip(headings, *rows, strict=True)
        if any(map(plain, cells))
    ]
    grid(list(zip(*columns, strict=True)))


def card(rows: Iterable[tuple[str, object]]) -> None:
    """Print labelled values, leaving out the empty ones."""
    grid([(Styled(label, "dim"), value) for label, value in rows if not is_empty(value)])


def fields(values: Mapping[str, Any]) -> None:
    """Print a JSON object as a card."""
    card((name.replace("_", " "), cell(name, value)) for name, value in values.items())


def cell(name: str, value: object) -> object:
    """Return a field's value in its readable form."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if is_empty(value):
        return None
    if isinstance(value, str):
        return status(value) if name in ("status", "verdict") else Styled(value, multiline=name in ("text", "ground"))
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return ", ".join(value)
    return value


def heading(title: str) -> None:
    say()
    say(Styled(title, "bold"))


def grid(rows: Sequence[Sequence[object]], indent: int = 0) -> None:
    if not rows:
        return
    lines = [[plain(value).replace("\n", "\\n") for value in row] for row in rows]
    columns = list(zip(*lines, strict=True))
    widths = [max(map(len, column)) for column in columns]
    if not sys.stdout.isatty():
        for line in lines:
            padded = (text.ljust(min(width, _WIDEST_NAME)) for text, width in zip(line, widths, strict=True))
            print(" " * indent + "  ".join(padded).rstrip())
        return
    wraps = [any(map(_is_prose, column)) for column in columns]
    needed = indent + sum((_NARROWEST_PROSE if wrap else width) + 2 for width, wrap in zip(widths, wraps, strict=True))
    if needed - 2 <= console(sys.stdout).width:
        _side_by_side(rows, wraps, indent)
    else:
        _stacked(rows, wraps, widths, indent)


def _is_prose(text: str) -> bool:
    """Return whether the text may wrap. Names are kept whole, so that they can be copied."""
    return len(text) > _WIDEST_NAME or (len(text) > _NARROWEST_PROSE and " " in text.strip())


def _side_by_side(rows: Sequence[Sequence[object]], wraps: list[bool], indent: int) -> None:
    from rich.padding import Padding
    from rich.table import Table

    drawn = Table.grid(padding=(0, 2))
    for wrap in wraps:
        drawn.add_column(overflow="fold", no_wrap=not wrap)
    for row in rows:
        drawn.add_row(*map(rich_text, row))
    console(sys.stdout).print(Padding(drawn, (0, 0, 0, indent), expand=False))


def _stacked(rows: Sequence[Sequence[object]], wraps: list[bool], widths: list[int], indent: int) -> None:
    """Print each row's names on one line and its prose below, for a screen too narrow for columns."""
    aligned = indent + sum(width + 2 for width in compress(widths, map(not_, wraps))) <= console(sys.stdout).width
    for row in rows:
        names: list[object] = []
        for value, wrap, width in zip(row, wraps, widths, strict=True):
            if not wrap:
                names += [value, " " * (2 + (width - len(plain(value)) if aligned else 0))]
        if names:
            say(" " * indent, *names[:-1])
        if prose := [[value] for value in compress(row, wraps) if plain(value)]:
            _side_by_side(prose, [True], indent + 4)
