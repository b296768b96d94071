"""`memory-ledger check-proof`."""

from pathlib import Path
from typing import Annotated

import typer

from ledger.doors.cli.layout import fields
from ledger.doors.cli.session import options
from ledger.doors.cli.terminal import Styled, print_json, say
from ledger.doors.wording import counted

GROUP = "Integrity"
EXAMPLES = ["check-proof event-7.tlog-proof --key ledger.key.pub"]
app = typer.Typer()


@app.command()
def check_proof(
    file: Annotated[Path, typer.Argument(help="A proof from prove.")],
    key: Annotated[str, typer.Option(help="The ledger's public key, or a file that holds it.")],
    after: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The earlier checkpoint, for a proof that the log only grew.")
    ] = None,
) -> None:
    """Check a proof, with no database."""
    from ledger.maintenance import proofs
    from ledger.maintenance.audit_files import read_text

    proven = proofs.check_proof(read_text(file), key, after=read_text(after) if after else None)
    if options.json:
        print_json({"ok": True, **proven.model_dump()})
        return
    signed = f"the {counted(proven.size, 'event')} that {proven.origin} signed"
    if proven.envelope is None:
        say(Styled("Proved: ", "bold green"), f"{signed} begin with the earlier checkpoint's {proven.extends:,}")
    else:
        say(Styled("Proved: ", "bold green"), f"this is one of {signed}")
        fields(proven.envelope | {"content": proven.content})
