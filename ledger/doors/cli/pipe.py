"""Runs a stream of operations. Those that have arrived share a commit, and are answered before the next read."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from io import BufferedIOBase
from pathlib import Path
from typing import Any, cast

import click

from ledger.api.ledger import REQUESTS_PER_COMMIT, Ledger
from ledger.domain.errors import Invalid, LedgerError
from ledger.doors.cli.answers import Answers, JsonAnswers, ReadableAnswers
from ledger.doors.cli.progress import progress_bar
from ledger.doors.cli.session import open_ledger, options
from ledger.engine.operation import Write
from ledger.maintenance.json_stream import JsonStream
from ledger.operations.catalogue import OPERATIONS

file_argument = click.argument(
    "file", help="JSON Lines, a JSON array or pretty-printed objects, in UTF-8; - is standard input."
)
keep_going_option = click.option(
    "--keep-going", is_flag=True, help="Go on after an error, instead of stopping at the first."
)

Complete = Callable[[Any], Any]
Batch = tuple[list[int], list[Any]]


def run_file(file: str, *, keep_going: bool, complete: Complete | None = None) -> None:
    """Exit with 1 if any operation failed. `complete` turns each value of the file into an operation or an error."""
    with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as stream:
        found = os.fstat(stream.fileno())
        on_disk = stat.S_ISREG(found.st_mode)
        values = JsonStream(cast(BufferedIOBase, stream), dialogue=options.json and not on_disk)
        watched = not stream.isatty() and not (options.json and (sys.stdout.isatty() or not on_disk))
        with open_ledger(create=True) as ledger, progress_bar("Applying", shown=watched) as bar:
            name = "" if file == "-" else file
            answers = JsonAnswers() if options.json else ReadableAnswers(name, bar, each=stream.isatty())
            try:
                for batch in _batches(values, complete):
                    _run(ledger, batch, answers, keep_going)
                    if answers.failed and not keep_going:
                        break
                    bar(values.consumed, found.st_size if on_disk else 0)
            except KeyboardInterrupt:
                answers.interrupted()
                raise
            answers.finish(stopped=not keep_going)
    raise click.exceptions.Exit(1 if answers.failed else 0)


def _run(ledger: Ledger, batch: Batch, answers: Answers, keep_going: bool) -> None:
    lines, requests = batch
    unread = isinstance(requests[0], LedgerError)
    answers.give(lines, requests, requests if unread else ledger.apply(requests, keep_going=keep_going))


def _batches(values: JsonStream, complete: Complete | None) -> Iterator[Batch]:
    """Yield requests with their line numbers. A request that could not be read is its error, in a batch of its own."""
    writes = {name for name, operation in OPERATIONS.items() if issubclass(operation, Write)}
    lines: list[int] = []
    requests: list[Any] = []
    for item in values:
        fault = None
        if item:
            line, request = item
            if complete and not isinstance(request, Invalid):
                request = complete(request)
            if isinstance(request, Invalid):
                fault = [line], [request]
            else:
                lines.append(line)
                requests.append(request)
                # A read ends a commit anyway, and its result may be too large to hold thousands of.
                op = request.get("op") if isinstance(request, dict) else None
                if isinstance(op, str) and op.lower() in writes and len(lines) < REQUESTS_PER_COMMIT:
                    continue
        if lines:
            yield lines, requests
            lines, requests = [], []
        if fault:
            yield fault
    if lines:
        yield lines, requests
