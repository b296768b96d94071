"""Runs a command line, and returns its exit status."""

import io
import os
import sys
from collections.abc import Sequence

from ledger.doors.cli import failures
from ledger.doors.cli.root import root
from ledger.doors.cli.session import PROGRAM, options

_INTERRUPTED = 130
_BROKEN_PIPE = 141


def run(arguments: Sequence[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options.reset()
    try:
        status = _invoke(list(arguments) or ["--help"])
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    return status


def _invoke(arguments: list[str]) -> int:
    # Click's own `main` would give an interrupt and a broken pipe the status of a refusal.
    try:
        with root.make_context(PROGRAM, arguments) as context:
            root.invoke(context)
    except failures.EXPECTED as error:
        return failures.report(error)
    return 0
