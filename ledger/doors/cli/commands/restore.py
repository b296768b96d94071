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
EXAMPLES = ["restore nightly.jsonl --erasures erasures.jsonl --db restored.db"]


@click.command()
@click.argument("file", type=Path, help="A file from backup.")
@click.option("--erasures", type=Path, metavar="FILE", help="A file from list-erasures, to repeat those made since.")
def command(file: Path, erasures: Path | None) -> None:
    """Make a ledger from a backup, on either database.

    --db must hold no ledger, or an empty one. A damaged backup is refused, and leaves nothing behind.
    """
    from ledger.maintenance.restore import restore

    if options.account not in (None, OWNER):
        raise Forbidden(f"this needs direct access to the database, as {OWNER}")
    with progress_bar("Restoring") as progress:
        result = restore(options.db, file, erasures=erasures, progress=progress)
    if options.json:
        print_json(result)
        return
    say(f"Restored {counted(result.size, 'event')}; their root is {result.root}")
    if erasures:
        say(f"Repeated {counted(result.erasures, 'erasure')} made since the backup.")
    else:
        warn("Without --erasures, anything that was erased after this backup is back.")
    if not result.complete:
        warn("Erased bytes may still be in the database's files; run `memory-ledger scrub`.")
