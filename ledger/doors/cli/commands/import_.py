"""`memory-ledger import`."""

import shlex
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import click

from ledger.domain.errors import NotFound
from ledger.domain.roles import Caller
from ledger.doors.cli.progress import progress_bar
from ledger.doors.cli.session import PROGRAM, open_handle, options
from ledger.doors.cli.terminal import Styled, print_json, say, warn
from ledger.doors.wording import counted

if TYPE_CHECKING:
    from ledger.maintenance.importing.loader import Failure, Imported

GROUP = "Start here"
EXAMPLES = [
    "import mem0 memories.json --scope acme",
    "import csv notes.csv --scope acme --column text=Remark --dry-run",
]


@click.command()
@click.argument("format", help="mem0, langgraph, mcp-memory, letta, markdown, csv or dump.")
@click.argument("source", help="A file; for markdown also a folder, and for langgraph also a postgresql:// URL.")
@click.option("--scope", required=True, help="Where it goes. Users, agents and namespaces become scopes below it.")
@click.option("--dry-run", is_flag=True, help="Count and check the rows, and write nothing.")
@click.option("--run", help="The label of the import's writes. By default, a new one.")
@click.option("--since", type=int, default=0, metavar="N", help="Import again what was erased up to this position.")
@click.option("--timezone", metavar="ZONE", help="The zone of times that have no offset. By default UTC.")
@click.option(
    "--time-format", metavar="FORMAT", help="How csv times are written, such as %d/%m/%Y. By default ISO 8601."
)
@click.option("--encoding", help="Of a csv or markdown file, such as cp1252. By default UTF-8.")
@click.option("--column", multiple=True, metavar="FIELD=HEADING", help="The csv column for text, id, scope or time.")
def command(
    format: str,
    source: str,
    scope: str,
    dry_run: bool,
    run: str | None,
    since: int,
    column: tuple[str, ...],
    **how: Any,
) -> None:
    """Import memories from mem0, LangGraph, Letta, notes, a spreadsheet and more.

    A second import adds nothing, and brings back nothing that was erased. An import is one run, which `revert` takes
    back. Each row that cannot be imported is reported, and then the exit status is 1.
    """
    from ledger.maintenance.importing.formats import read_rows
    from ledger.maintenance.importing.loader import Loader, new_run
    from ledger.maintenance.importing.targets import DryRun, Target

    if not all("=" in each for each in column):
        raise click.BadParameter("should be FIELD=HEADING, such as text=Remark", param_hint="--column")
    columns = {field.lower(): heading for field, _, heading in (each.partition("=") for each in column)}
    run = run or new_run(format)

    def report(failure: "Failure") -> None:
        bar.hide()
        warn(Styled("error: ", "bold red"), f"{failure.place}: {failure.message}", Styled(f" ({failure.code})", "dim"))

    with progress_bar("Checking" if dry_run else "Importing") as bar, ExitStack() as stack:
        # A source that cannot be read creates no ledger, and nor does a dry run.
        rows = read_rows(format, source, scope, columns=columns, progress=bar, **how)
        try:
            handle = stack.enter_context(open_handle(create=not dry_run))
            target = (DryRun if dry_run else Target)(handle.backend, handle.caller)
        except NotFound:
            if not dry_run:
                raise
            target = DryRun(None, Caller())
        try:
            done = Loader(target, run, since, report).load(rows)
        except KeyboardInterrupt:
            bar.hide()
            warn(f"Interrupted. Import again to go on; what was written is the run {run}.")
            raise
    if options.json:
        print_json(done)
    else:
        _summarise(done, scope, dry_run)
    if done.failed:
        raise click.exceptions.Exit(1)


def _summarise(done: "Imported", scope: str, dry_run: bool) -> None:
    counts = f"{counted(done.imported, 'row')} into {scope}; {done.skipped:,} skipped, {done.failed:,} failed."
    say(f"Would import {counts} Nothing was changed." if dry_run else f"Imported {counts}")
    if done.erased:
        say(f"{done.erased:,} of the skipped rows, or their scopes, have been erased; only --since brings those back.")
    if done.imported and not dry_run:
        say("To take it back: ", shlex.join([PROGRAM, "revert", scope, "Undo the import", "--runs", done.run]))
