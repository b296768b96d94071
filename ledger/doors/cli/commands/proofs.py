"""Commands for signing keys, checkpoints and proofs."""

from pathlib import Path

import click

from ledger.domain.errors import Conflict
from ledger.doors.cli.documents import emit, out_option
from ledger.doors.cli.layout import fields
from ledger.doors.cli.session import open_ledger, options
from ledger.doors.cli.subcommands import subcommand
from ledger.doors.cli.terminal import Styled, answer, print_json, say, warn
from ledger.doors.wording import counted


@subcommand("Integrity", "make-key ledger.key --name example.org/support-memory")
@click.argument("file", type=Path, help="Where to keep the signing key. The public key goes in FILE.pub.")
@click.option("--name", help="Heads each checkpoint. By default, a random one.")
def make_key(file: Path, name: str | None) -> None:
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
    answer({"public_key": public, "key_file": str(file), "public_key_file": str(public_file)}, public)
    if not options.json:
        warn(f"Keep {file} secret, and give {public_file} to whoever checks the ledger.")


@subcommand("Integrity", "checkpoint --key ledger.key --out monday.checkpoint")
@click.option("--key", type=Path, required=True, metavar="FILE", help="The signing key, from make-key.")
@click.option("--after", type=Path, metavar="FILE", help="Refuse unless the log extends this earlier checkpoint.")
@out_option
def checkpoint(key: Path, after: Path | None, out: Path | None) -> None:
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


@subcommand(
    "Integrity",
    "prove 7 --key ledger.key --out event-7.tlog-proof",
    "prove --after monday.checkpoint --checkpoint friday.checkpoint",
)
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
def prove(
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


@subcommand("Integrity", "check-proof event-7.tlog-proof --key ledger.key.pub")
@click.argument("file", type=Path, help="A proof from prove.")
@click.option("--key", required=True, help="The ledger's public key, or a file that holds it.")
@click.option("--after", type=Path, metavar="FILE", help="The earlier checkpoint, for a proof that the log only grew.")
def check_proof(file: Path, key: str, after: Path | None) -> None:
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
