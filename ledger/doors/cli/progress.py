"""Progress bars."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ledger.doors.cli.terminal import console

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY_SECONDS = 0.25


class Bar:
    """A callback for `(done, total)`, where a total of 0 is unknown. Work that ends quickly draws nothing."""

    def __init__(self, label: str, shown: bool) -> None:
        self._label = label
        self._shown = shown
        self._drawn: Progress | None = None
        self._hidden_at = time.monotonic()

    def __call__(self, done: int, total: int) -> None:
        if self._drawn:
            self._drawn.update(self._drawn.task_ids[0], completed=done, total=total or None)
        elif self._shown and time.monotonic() - self._hidden_at > _DELAY_SECONDS:
            from rich.progress import Progress

            self._drawn = Progress(
                console=console(sys.stderr), transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self._drawn.add_task(self._label, completed=done, total=total or None)
            self._drawn.start()

    def hide(self) -> None:
        """Remove the bar so that a line can be printed. A later report draws the bar again."""
        if self._drawn:
            self._drawn.stop()
        self._drawn, self._hidden_at = None, time.monotonic()


@contextmanager
def progress_bar(label: str, *, shown: bool = True) -> Iterator[Bar]:
    """Yield a bar that is drawn on standard error, if that is a terminal."""
    bar = Bar(label, shown and sys.stderr.isatty())
    try:
        yield bar
    finally:
        bar.hide()
