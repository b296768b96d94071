"""`memory-ledger restore`."""

from pathlib import Path

import click

from ledger.domain.errors import Forbidden
from ledger.domain.roles import OWNER
from ledger.doors.cli.progress import progress_bar
from ledger.doors.cli.session import options
from ledger.doors.cli.terminal import print_json, say, warn
from ledger.doors.wording import counted

GROUP = "Integrity"
EXAMPLES = ["restore nightly.jsonl --db restored.db", "restore nightly.jsonl --erasures live.db --db restored.db"]


@click.command()
@click.argument("file", type=Path, help="A file from backup.")
@click.option(
    "--erasures",
    metavar="SOURCE",
    help="A file from list-erasures, a journal, or the ledger itself. By default, the journal that the backup names.",
)
@click.option("--as-it-was", is_flag=True, help="Repeat nothing. All that was erased or revoked since comes back.")
def command(file: Path, erasures: str | None, as_it_was: bool) -> None:
    """Make a ledger from a backup, and repeat the erasures, revocations, reverts and holds made since.

    --db must hold no ledger, or an empty one. A damaged backup is refused, and leaves nothing behind.
    """
    from ledger.maintenance.restore import restore

    if options.account not in (None, OWNER):
        raise Forbidden(f"this needs direct access to the database, as {OWNER}")
    with progress_bar("Restoring") as progress:
        result = restore(options.db, file, erasures=erasures, as_it_was=as_it_was, progress=progress)
    if options.json:
        print_json(result)
        return
    say(f"Restored {counted(result.size, 'event')}; their root is {result.root}")
    if result.source:
        say(f"Went through {counted(result.erasures, 'later event')} from {result.source}.")
    else:
        warn("Anything that was erased, revoked or reverted after this backup is back.")
    say("Make a new backup before the ledger goes live.")
    if result.erasures_only:
        warn("A list from release 0.1 has no revocations: revoke again any grant or token that was revoked since.")
    if not result.complete:
        warn("Erased bytes may still be in the database's files; run `memory-ledger scrub`.")
