"""Commands that check a ledger, back it up and restore it."""

from pathlib import Path

import click

from ledger.domain.errors import Forbidden
from ledger.domain.roles import OWNER
from ledger.doors.cli.documents import emit, out_option
from ledger.doors.cli.progress import progress_bar
from ledger.doors.cli.session import open_ledger, options
from ledger.doors.cli.subcommands import subcommand
from ledger.doors.cli.terminal import Styled, answer, print_json, say, warn
from ledger.doors.wording import counted


@subcommand("Integrity", "verify", "verify --checkpoint monday.checkpoint --key ledger.key.pub")
@click.option(
    "--checkpoint", type=Path, metavar="FILE", help="An earlier checkpoint, which exposes a cut or rewritten log."
)
@click.option("--key", help="The checkpoint's public key, or a file that holds it.")
def verify(checkpoint: Path | None, key: str | None) -> None:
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


@subcommand("Integrity", "backup nightly.jsonl")
@click.argument("file", type=Path, help="A new file, or an earlier backup to replace.")
def backup(file: Path) -> None:
    """Write the whole log to a file, while others go on writing.

    The file holds every memory and the ledger's secret, so only its owner can read it.
    """
    if str(file) == "-":
        raise click.UsageError("a backup goes to a file, so that it is private and appears only when whole")
    with open_ledger() as ledger, progress_bar("Backing up") as progress:
        result = ledger.backup(file, progress=progress)
    answer(
        result,
        f"Backed up {counted(result.size, 'event')} to {file}; the root is {result.root}",
        f"A restore also reads {result.journal}, for what is erased or revoked from now on."
        if result.journal
        else "This ledger keeps no journal, so a restore needs --erasures: the ledger itself, or a fresh list.",
    )


@subcommand(
    "Integrity", "restore nightly.jsonl --db restored.db", "restore nightly.jsonl --erasures live.db --db restored.db"
)
@click.argument("file", type=Path, help="A file from backup.")
@click.option(
    "--erasures",
    metavar="SOURCE",
    help="A file from list-erasures, a journal, or the ledger itself. By default, the journal that the backup names.",
)
@click.option("--as-it-was", is_flag=True, help="Repeat nothing. All that was erased or revoked since comes back.")
def restore(file: Path, erasures: str | None, as_it_was: bool) -> None:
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


@subcommand("Integrity", "list-erasures --since 0 --out erasures.jsonl")
@click.option(
    "--since",
    type=int,
    default=0,
    show_default=True,
    metavar="POSITION",
    help="At most the size of your oldest backup.",
)
@out_option
def list_erasures(since: int, out: Path | None) -> None:
    """List the erasures, revocations, reverts and holds since a position, for restore --erasures.

    The list holds no names and no erased data. Keep a fresh one beside your backups.
    """
    from ledger.log.journal_lines import KIND
    from ledger.maintenance.audit_files import refuse_to_replace_other
    from ledger.maintenance.json_lines import opening

    if out and out.suffix == ".erasures" and out.exists():
        raise click.UsageError(f"{out} is a ledger's journal; name another file")
    if out:
        refuse_to_replace_other(out, opening(KIND), "a list of erasures")
    else:
        # It is JSON Lines as it is, and wrapping it would spoil it for restore.
        options.json = False
    with open_ledger() as ledger:
        emit(ledger.list_erasures(since), "erasures", out)
