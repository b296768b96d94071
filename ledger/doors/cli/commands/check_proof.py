"""`memory-ledger check-proof`."""

from pathlib import Path

import click

from ledger.doors.cli.layout import fields
from ledger.doors.cli.session import options
from ledger.doors.cli.terminal import Styled, print_json, say
from ledger.doors.wording import counted

GROUP = "Integrity"
EXAMPLES = ["check-proof event-7.tlog-proof --key ledger.key.pub"]


@click.command()
@click.argument("file", type=Path, help="A proof from prove.")
@click.option("--key", required=True, help="The ledger's public key, or a file that holds it.")
@click.option("--after", type=Path, metavar="FILE", help="The earlier checkpoint, for a proof that the log only grew.")
def command(file: Path, key: str, after: Path | None) -> None:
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
