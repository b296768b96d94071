"""Tables and cards. On a terminal they wrap to its width; in a pipe a row is one line, for grep."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ledger.doors.cli.terminal import Styled, console, plain, rich_text, say, status

# A column of cells no wider than this is never wrapped, and padding in a pipe stops here.
_NARROW = 24
_MOST_PADDING = 60


def is_empty(value: object) -> bool:
    return value is None or value in ("", [], {})


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A cell is any JSON value, or `Styled`. Columns that are empty throughout are left out."""
    columns = [
        (Styled(heading.upper(), "bold"), *cells)
        for heading, *cells in zip(headings, *rows, strict=True)
        if any(map(plain, cells))
    ]
    grid(list(zip(*columns, strict=True)))


def card(rows: Iterable[tuple[str, object]]) -> None:
    """Labelled values, less the empty ones."""
    grid([(Styled(label, "dim"), value) for label, value in rows if not is_empty(value)])


def fields(values: Mapping[str, Any]) -> None:
    """A JSON object as a card."""
    card((name.replace("_", " "), cell(name, value)) for name, value in values.items())


def cell(name: str, value: object) -> object:
    """A field's value as people read it."""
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
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    if sys.stdout.isatty():
        _draw(rows, widths, indent)
        return
    for line in lines:
        padded = (text.ljust(min(width, _MOST_PADDING)) for text, width in zip(line, widths, strict=True))
        print(" " * indent + "  ".join(padded).rstrip())


def _draw(rows: Sequence[Sequence[object]], widths: list[int], indent: int) -> None:
    from rich.padding import Padding
    from rich.table import Table

    screen = console(sys.stdout)
    # Narrow columns stay whole only while that leaves the others room to wrap in.
    roomy = sum(min(width, _NARROW) + 2 for width in widths) + indent <= screen.width
    drawn = Table.grid(padding=(0, 2))
    for width in widths:
        drawn.add_column(overflow="fold", no_wrap=width <= (_NARROW if roomy else _NARROW // 2))
    for row in rows:
        drawn.add_row(*map(rich_text, row))
    screen.print(Padding(drawn, (0, 0, 0, indent), expand=False))
