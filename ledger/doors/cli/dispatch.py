"""From the words of a command line to an exit status."""

import io
import os
import sys
from collections.abc import Sequence
from itertools import islice

_HELP = ("--help", "-h", "help")
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def run(arguments: Sequence[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    return status


def _split(arguments: Sequence[str]) -> tuple[list[str], str | None, list[str]]:
    """The options before the subcommand, its name, and what follows it."""
    leading, words = [], iter(arguments)
    for word in words:
        if word in _HELP:
            leading.append("--help")
        elif word.startswith("-"):
            leading += [word, *islice(words, word in ("--db", "--as"))]
        else:
            return leading, word, list(words)
    return leading, None, []


def _version() -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version("memory-ledger")
    except PackageNotFoundError:
        return "(run from source, not installed)"


def _dispatch(arguments: Sequence[str]) -> int:
    leading, name, rest = _split(arguments)
    if "--version" in leading:
        print("memory-ledger", _version())
        return 0

    from ledger.doors.cli import failures, subcommands
    from ledger.doors.cli.session import PROGRAM, options

    options.reset()
    if name is None:
        from ledger.doors.cli.overview import print_overview

        if leading and "--help" not in leading:
            return failures.misused("a command is needed", PROGRAM)
        print_overview()
        return 0
    if (found := subcommands.find(name)) is None:
        return failures.unknown_command(name, subcommands.names())
    path = f"{PROGRAM} {found.name}"
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 120}
    try:
        with found.command.make_context(path, [*leading, *rest], **settings) as context:
            found.command.invoke(context)
    except failures.EXPECTED as error:
        return failures.report(error, path)
    return 0
