"""`memory-ledger dump`: every page of the operation, as one file."""

import sys
from pathlib import Path

import click

from ledger.doors.cli.documents import out_option
from ledger.doors.cli.progress import progress_bar
from ledger.doors.cli.session import open_handle, options
from ledger.doors.cli.terminal import print_json, say, warn, write_json
from ledger.doors.wording import counted

GROUP = "Audit"
EXAMPLES = ["dump acme/alice", "dump acme/alice --html --out alice.html", "dump --account support-bot"]


@click.command()
@click.argument("scope", required=False, help="A path such as acme/alice. With --account, by default the root.")
@click.option("--account", help="Instead, all that this account did there and below.")
@click.option("--html", is_flag=True, help="Write one page that the person can read, in place of JSON Lines.")
@out_option
def command(scope: str | None, account: str | None, html: bool, out: Path | None) -> None:
    """Write all that is held about a scope or an account.

    It gives every revision, hidden ones too, staging, transcripts, the record graph, what was proposed from there,
    descendants elsewhere, and when each was recalled. It names no other tenant, and needs a steward. `import dump`
    reads the JSON Lines.
    """
    from ledger.maintenance.dumping import DumpFile

    if scope is None and account is None:
        raise click.UsageError("give a SCOPE, or --account")
    watched = bool(out) or not sys.stdout.isatty()
    with open_handle(create=False) as handle, progress_bar("Dumping", shown=watched) as bar:
        dump = DumpFile(handle, "/" if scope is None else scope, account=account, html=html, progress=bar)
        if out:
            dump.save(out)
        else:
            for piece in dump:
                sys.stdout.buffer.write(piece) if html else write_json(piece)
    if not dump.count:
        warn(f"Nothing was found for {account or scope}. Check the name, its letter case, and --db.")
    if out and options.json:
        print_json({"file": str(out), "items": dump.count})
    elif out:
        say(f"Wrote {counted(dump.count, 'item')} to {out}.")
