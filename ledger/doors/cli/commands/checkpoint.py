"""`memory-ledger checkpoint`."""

from pathlib import Path

import click

from ledger.doors.cli.documents import emit, out_option
from ledger.doors.cli.session import open_ledger

GROUP = "Integrity"
EXAMPLES = ["checkpoint --key ledger.key --out monday.checkpoint"]


@click.command()
@click.option("--key", type=Path, required=True, metavar="FILE", help="The signing key, from make-key.")
@click.option("--after", type=Path, metavar="FILE", help="Refuse unless the log extends this earlier checkpoint.")
@out_option
def command(key: Path, after: Path | None, out: Path | None) -> None:
    """Sign the log's size and root.

    Keep the checkpoint out of reach of whoever can change the database. An existing --out file is replaced only if it
    is an earlier checkpoint that the log extends.
    """
    from ledger.maintenance.audit_files import read_text, refuse_to_replace_other
    from ledger.maintenance.checkpoints import signing_key

    earlier = [read_text(after)] if after else []
    if out and out.is_file() and out.stat().st_size:
        refuse_to_replace_other(out, signing_key(key).name.encode(), "a checkpoint signed with this key")
        earlier.append(read_text(out))
    with open_ledger() as ledger:
        notes = [ledger.checkpoint(key, after=each) for each in earlier] or [ledger.checkpoint(key)]
    emit(notes[-1], "checkpoint", out)
