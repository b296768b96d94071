"""Commands that bring memories in, and write them out."""

import shlex
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ledger.domain.errors import NotFound
from ledger.domain.roles import Caller
from ledger.doors.cli.documents import out_option
from ledger.doors.cli.progress import progress_bar
from ledger.doors.cli.session import PROGRAM, needs_extra, open_handle, open_ledger, options
from ledger.doors.cli.subcommands import subcommand
from ledger.doors.cli.terminal import Styled, answer, print_json, say, warn, write_json
from ledger.doors.wording import counted

if TYPE_CHECKING:
    from ledger.maintenance.importing.loader import Failure, Imported


@subcommand(
    "Start here",
    "import mem0 memories.json --scope acme",
    "import csv notes.csv --scope acme --column text=Remark --dry-run",
)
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
def import_(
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


@subcommand("Audit", "dump acme/alice", "dump acme/alice --html --out alice.html", "dump --account support-bot")
@click.argument("scope", required=False, help="A path such as acme/alice. With --account, by default the root.")
@click.option("--account", help="Instead, all that this account did there and below.")
@click.option("--html", is_flag=True, help="Write one page that the person can read, in place of JSON Lines.")
@out_option
def dump(scope: str | None, account: str | None, html: bool, out: Path | None) -> None:
    """Write all that is held about a scope or an account.

    It gives every revision, hidden ones too, staging, transcripts, the record graph, what was proposed from there,
    descendants elsewhere, and when each was recalled. It names no other tenant, and needs a steward. `import dump`
    reads the JSON Lines.
    """
    from ledger.maintenance.dumping import DumpFile

    if scope is None and account is None:
        raise click.UsageError("give a SCOPE, or --account")
    watched = bool(out) or not sys.stdout.isatty()
    with open_handle(create=False) as handle, progress_bar("Dumping", shown=watched) as bar:
        dump = DumpFile(handle, "/" if scope is None else scope, account=account, html=html, progress=bar)
        if out:
            dump.save(out)
        else:
            for piece in dump:
                sys.stdout.buffer.write(piece) if html else write_json(piece)
    if not dump.count:
        warn(f"Nothing was found for {account or scope}. Check the name, its letter case, and --db.")
    if out:
        answer({"file": str(out), "items": dump.count}, f"Wrote {counted(dump.count, 'item')} to {out}.")


@subcommand("Upkeep", "export warehouse", "export private-warehouse --content")
@click.argument("folder", metavar="DIR", help="Made if need be. Later exports add to it.")
@click.option("--content", is_flag=True, help="Include names and text, now and from now on.")
@click.option("--drop", is_flag=True, help="Stop naming this folder in status and in erasures, once it is deleted.")
def export(folder: str, content: bool, drop: bool) -> None:
    """Write the log as Parquet, for DuckDB, Polars or Spark."""
    if drop:
        _drop_export(folder)
        return
    with open_ledger() as ledger, needs_extra("analytics"), progress_bar("Exporting") as progress:
        done = ledger.export(folder, content=content, progress=progress)
    holding = "with names and text" if done.content else "without names or text"
    answer(
        done,
        f"Added {counted(done.events, 'event')} to {folder}, {holding}. It reaches position {done.position}.",
        f"Cleared what has been erased from {counted(done.files_rewritten, 'file')}." if done.files_rewritten else None,
    )


def _drop_export(folder: str) -> None:
    with open_ledger() as ledger:
        if not ledger.drop_export(folder):
            raise NotFound(f"the ledger knows of no export with content in {folder}")
    answer({"folder": folder, "dropped": True}, f"The ledger no longer tracks {folder}. No file was deleted.")
