"""`memory-ledger list-erasures`."""

from pathlib import Path

import click

from ledger.doors.cli.documents import emit, out_option
from ledger.doors.cli.session import open_ledger, options

GROUP = "Integrity"
EXAMPLES = ["list-erasures --since 0 --out erasures.jsonl"]


@click.command()
@click.option(
    "--since",
    type=int,
    default=0,
    show_default=True,
    metavar="POSITION",
    help="At most the size of your oldest backup.",
)
@out_option
def command(since: int, out: Path | None) -> None:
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
