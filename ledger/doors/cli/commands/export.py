"""`memory-ledger export`."""

import click

from ledger.domain.errors import NotFound
from ledger.doors.cli.progress import progress_bar
from ledger.doors.cli.session import needs_extra, open_ledger, options
from ledger.doors.cli.terminal import print_json, say
from ledger.doors.wording import counted

GROUP = "Upkeep"
EXAMPLES = ["export warehouse", "export private-warehouse --content"]


@click.command()
@click.argument("folder", metavar="DIR", help="Made if need be. Later exports add to it.")
@click.option("--content", is_flag=True, help="Include names and text, now and from now on.")
@click.option("--drop", is_flag=True, help="Stop naming this folder in status and in erasures, once it is deleted.")
def command(folder: str, content: bool, drop: bool) -> None:
    """Write the log as Parquet, for DuckDB, Polars or Spark."""
    if drop:
        _drop(folder)
        return
    with open_ledger() as ledger, needs_extra("analytics"), progress_bar("Exporting") as progress:
        done = ledger.export(folder, content=content, progress=progress)
    if options.json:
        print_json(done)
        return
    holding = "with names and text" if done.content else "without names or text"
    say(f"Added {counted(done.events, 'event')} to {folder}, {holding}. It reaches position {done.position}.")
    if done.files_rewritten:
        say(f"Cleared what has been erased from {counted(done.files_rewritten, 'file')}.")


def _drop(folder: str) -> None:
    with open_ledger() as ledger:
        if not ledger.drop_export(folder):
            raise NotFound(f"the ledger knows of no export with content in {folder}")
    if options.json:
        print_json({"folder": folder, "dropped": True})
    else:
        say(f"The ledger no longer tracks {folder}. No file was deleted.")
