"""`memory-ledger backup`."""

from pathlib import Path

import click

from ledger.doors.cli.progress import progress_bar
from ledger.doors.cli.session import open_ledger, options
from ledger.doors.cli.terminal import print_json, say
from ledger.doors.wording import counted

GROUP = "Integrity"
EXAMPLES = ["backup nightly.jsonl"]


@click.command()
@click.argument("file", type=Path, help="A new file, or an earlier backup to replace.")
def command(file: Path) -> None:
    """Write the whole log to a file, while others go on writing.

    The file holds every memory and the ledger's secret, so only its owner can read it.
    """
    if str(file) == "-":
        raise click.UsageError("a backup goes to a file, so that it is private and appears only when whole")
    with open_ledger() as ledger, progress_bar("Backing up") as progress:
        result = ledger.backup(file, progress=progress)
    if options.json:
        print_json(result)
    else:
        say(f"Backed up {counted(result.size, 'event')} to {file}; the root is {result.root}")
        if result.journal:
            say(f"A restore also reads {result.journal}, for what is erased or revoked from now on.")
        else:
            say("This ledger keeps no journal, so a restore needs --erasures: the ledger itself, or a fresh list.")
