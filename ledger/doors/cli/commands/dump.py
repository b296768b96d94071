"""`memory-ledger dump`: every page of the operation, as one file."""

import sys
from io import BytesIO
from pathlib import Path
from typing import Any

import click

from ledger.doors.cli.documents import out_option
from ledger.doors.cli.progress import progress_bar
from ledger.doors.cli.session import open_handle, options
from ledger.doors.cli.terminal import print_json, say, write_json
from ledger.doors.wording import counted

GROUP = "Audit"
EXAMPLES = ["dump acme/alice", "dump acme/alice --html --out alice.html", "dump --account support-bot"]


class _StandardOutput(BytesIO):
    """Passes each write on, with the characters escaped that could control a terminal."""

    def write(self, data: Any) -> int:
        write_json(data, flush=False)
        return len(data)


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
    from ledger.maintenance.dumping import write_dump, write_dump_file

    if scope is None and account is None:
        raise click.UsageError("give a SCOPE, or --account")
    scope = "/" if scope is None else scope
    with (
        open_handle(create=False) as handle,
        progress_bar("Dumping", shown=bool(out) or not sys.stdout.isatty()) as bar,
    ):
        if not out:
            write_dump(handle, scope, sys.stdout.buffer if html else _StandardOutput(), account, html, bar)
            return
        count = write_dump_file(handle, scope, out, account, html, bar)
    if options.json:
        print_json({"file": str(out), "items": count})
    else:
        say(f"Wrote {counted(count, 'item')} to {out}.")
