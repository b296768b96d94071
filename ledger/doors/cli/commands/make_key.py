"""`memory-ledger make-key`."""

from pathlib import Path

import click

from ledger.domain.errors import Conflict
from ledger.doors.cli.session import options
from ledger.doors.cli.terminal import print_json, say, warn

GROUP = "Integrity"
EXAMPLES = ["make-key ledger.key --name example.org/support-memory"]


@click.command()
@click.argument("file", type=Path, help="Where to keep the signing key. The public key goes in FILE.pub.")
@click.option("--name", help="Heads each checkpoint. By default, a random one.")
def command(file: Path, name: str | None) -> None:
    """Make a key for signing one ledger's checkpoints.

    Keep it where those who can change the database cannot read it. The public key is printed.
    """
    from ledger.maintenance import checkpoints
    from ledger.maintenance.audit_files import written

    public_file = Path(f"{file}.pub")
    if public_file.exists():
        raise Conflict(f"{public_file} already exists")
    public = checkpoints.make_key(file, name)
    with written(public_file, replace=False, mode=0o644) as output:
        output.write(f"{public}\n".encode())
    if options.json:
        print_json({"public_key": public, "key_file": str(file), "public_key_file": str(public_file)})
    else:
        say(public)
        warn(f"Keep {file} secret, and give {public_file} to whoever checks the ledger.")
