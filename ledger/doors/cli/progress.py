"""Progress bars, for a person who is watching."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ledger.doors.cli.terminal import console
from ledger.maintenance.progress import Progress, silent


@contextmanager
def progress_bar(label: str, *, shown: bool = True) -> Iterator[Progress]:
    """Gives a `report(done, total)`, where a total of 0 is unknown. Drawn on standard error, if that is a terminal."""
    if not shown or not sys.stderr.isatty():
        yield silent
        return
    from rich import progress

    columns = (progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn())
    with progress.Progress(
        label, *columns, console=console(sys.stderr), transient=True, redirect_stdout=False, redirect_stderr=False
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
