"""`memory-ledger prove`."""

from pathlib import Path

import click

from ledger.doors.cli.documents import emit, out_option
from ledger.doors.cli.session import open_ledger

GROUP = "Integrity"
EXAMPLES = [
    "prove 7 --key ledger.key --out event-7.tlog-proof",
    "prove --after monday.checkpoint --checkpoint friday.checkpoint",
]


@click.command()
@click.argument("position", type=int, required=False, help="The event, such as the position of an erasure.")
@click.option("--checkpoint", type=Path, metavar="FILE", help="The checkpoint to prove against.")
@click.option("--key", type=Path, metavar="FILE", help="Or a signing key, to sign a new one.")
@click.option("--content", is_flag=True, help="Also disclose the event's content.")
@click.option(
    "--after",
    type=Path,
    metavar="FILE",
    help="In place of an event, prove that the log only grew since this checkpoint.",
)
@out_option
def command(
    position: int | None, checkpoint: Path | None, key: Path | None, content: bool, after: Path | None, out: Path | None
) -> None:
    """Write a proof that an event is in the log, or that the log only grew.

    An outsider checks it with check-proof, and needs only the public key.
    """
    from ledger.maintenance.audit_files import read_text, refuse_to_replace_other

    if (position is None) == (after is None) or (content and after):
        raise click.UsageError("give either a POSITION, perhaps with --content, or --after")
    if (checkpoint is None) == (key is None):
        raise click.UsageError("give either --checkpoint, or --key to sign a new one")
    if out:
        refuse_to_replace_other(out, b"old " if after else b"c2sp.org/tlog-proof@", "a proof of this sort")
    earlier = read_text(after) if after else None
    with open_ledger() as ledger:
        note = ledger.checkpoint(key, after=earlier) if key else read_text(checkpoint or "")
        if earlier is None:
            proof = ledger.prove(position or 0, note, content=content)
        else:
            proof = ledger.prove_extension(earlier, note)
    emit(proof, "proof", out)
