"""`memory-ledger demo`."""

import shlex
import tempfile
from contextlib import closing, nullcontext, redirect_stdout
from io import StringIO
from pathlib import Path

import click

from ledger.api.ledger import Ledger
from ledger.domain.errors import Conflict
from ledger.doors.cli.layout import heading
from ledger.doors.cli.session import PROGRAM, options
from ledger.doors.cli.subcommands import subcommand
from ledger.doors.cli.terminal import Styled, print_json, say
from ledger.log.schema import locate


@subcommand("Start here", "demo", "demo --db demo.db")
def demo() -> None:
    """Watch a short story play out in a new ledger, then explore it.

    The ledger is made in a new temporary folder, or at --db if there is none there yet. MEMORY_LEDGER_DB is not used.
    """
    from ledger.doors.cli.demo.story import Story

    db = str(Path(tempfile.mkdtemp(prefix="ledger-")) / "demo.db") if options.db is None else options.db
    with closing(locate(db)) as database:
        if database.holds_ledger():
            raise Conflict(f"there is already a ledger at {database.location}; name a new one, or leave out --db")
        # Unlike the URL, the location holds no password.
        location = database.location
    with Ledger.open(db) as ledger, redirect_stdout(StringIO()) if options.json else nullcontext():
        story = Story(ledger)
        verified = story.tell()
        heading("Now explore it")
        # Not an exported variable, which would send the user's own programs to this ledger too.
        for command in story.things_to_try():
            say("  ", Styled(f"{PROGRAM} --db {shlex.quote(location)} {command}", "cyan"))
    if options.json:
        print_json({"db": location, "verified": verified})
    raise click.exceptions.Exit(0 if verified else 1)
