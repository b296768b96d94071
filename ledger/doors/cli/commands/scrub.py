"""`memory-ledger scrub`."""

import click

from ledger.doors.cli.session import open_ledger, options
from ledger.doors.cli.terminal import print_json, say, warn
from ledger.doors.wording import counted

GROUP = "Upkeep"
EXAMPLES = ["scrub"]


@click.command()
def command() -> None:
    """Complete every pending erasure now. Exits with 1 if one is left."""
    with open_ledger() as ledger:
        before = ledger.status(retention=False).pending_scrubs
        complete = ledger.scrub()
        after = ledger.status(retention=False)
    if options.json:
        print_json({"position": after.position, "complete": complete, "pending": after.pending_scrubs})
    elif complete:
        say(f"Completed {counted(before, 'erasure')}." if before else "No erasure is pending.")
    if not complete:
        cause = "a long read is in the way"
        if after.scrubs_wait_for:
            cause = f"these projections must catch up, or be dropped: {', '.join(after.scrubs_wait_for)}"
        warn(f"{counted(after.pending_scrubs, 'erasure')} still pending; {cause}")
        raise click.exceptions.Exit(1)
