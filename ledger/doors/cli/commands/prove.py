"""`memory-ledger prove`."""

from pathlib import Path
from typing import Annotated

import typer

from ledger.doors.cli.documents import Out, emit
from ledger.doors.cli.session import open_ledger

GROUP = "Integrity"
EXAMPLES = [
    "prove 7 --key ledger.key --out event-7.tlog-proof",
    "prove --after monday.checkpoint --checkpoint friday.checkpoint",
]
app = typer.Typer()


@app.command()
def prove(
    position: Annotated[int | None, typer.Argument(help="The event, such as the position of an erasure.")] = None,
    checkpoint: Annotated[Path | None, typer.Option(metavar="FILE", help="The checkpoint to prove against.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="Or a signing key, to sign a new one.")] = None,
    content: Annotated[bool, typer.Option("--content", help="Also disclose the event's content.")] = False,
    after: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="In place of an event, prove that the log only grew since this checkpoint."),
    ] = None,
    out: Out = None,
) -> None:
    """Write a proof that an event is in the log, or that the log only grew.

    An outsider checks it with check-proof, and needs only the public key.
    """
    from ledger.maintenance.audit_files import read_text, refuse_to_replace_other

    if (position is None) == (after is None) or (content and after):
        raise typer.BadParameter("give either a POSITION, perhaps with --content, or --after")
    if (checkpoint is None) == (key is None):
        raise typer.BadParameter("give either --checkpoint, or --key to sign a new one")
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
