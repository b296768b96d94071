"""`memory-ledger verify`."""

from pathlib import Path

import click

from ledger.doors.cli.progress import progress_bar
from ledger.doors.cli.session import open_ledger, options
from ledger.doors.cli.terminal import Styled, print_json, say
from ledger.doors.wording import counted

GROUP = "Integrity"
EXAMPLES = ["verify", "verify --checkpoint monday.checkpoint --key ledger.key.pub"]


@click.command()
@click.option(
    "--checkpoint", type=Path, metavar="FILE", help="An earlier checkpoint, which exposes a cut or rewritten log."
)
@click.option("--key", help="The checkpoint's public key, or a file that holds it.")
def command(checkpoint: Path | None, key: str | None) -> None:
    """Check every hash, erasure, role and read model.

    It reads one snapshot, and holds up no writer. A fault gives exit status 1, and names the first bad position or read
    model.
    """
    from ledger.maintenance.audit_files import read_text

    text = None if checkpoint is None else read_text(checkpoint)
    with open_ledger() as ledger, progress_bar("Verifying") as progress:
        result = ledger.verify(checkpoint=text, key=key, progress=progress)
    if options.json:
        print_json(result)
    elif result.ok:
        say(Styled("Verified", "bold green"), f" {counted(result.size, 'event')}; the root is {result.root}")
        if checkpoint:
            say("The log holds all that the checkpoint covers, unchanged.")
    else:
        say(Styled("Failed: ", "bold red"), result.fault)
        if result.bad_read_model:
            say(f"The log itself is sound, so `memory-ledger rebuild {result.bad_read_model}` mends this.")
    if not result.ok:
        raise click.exceptions.Exit(1)
