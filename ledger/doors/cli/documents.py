"""Output that another command reads back byte for byte: a checkpoint, a proof or a list of erasures."""

import sys
from pathlib import Path

import click

from ledger.doors.cli.session import options
from ledger.doors.cli.terminal import print_json, say

out_option = click.option("--out", type=Path, metavar="FILE", help="Write to this file, whole or not at all.")


def emit(text: str, name: str, out: Path | None) -> None:
    from ledger.maintenance.audit_files import written

    if out:
        with written(out) as file:
            file.write(text.encode())
    if options.json:
        print_json({name: text})
    elif out:
        say(f"Wrote the {name} to {out}")
    elif sys.stdout.isatty():
        for line in text.splitlines():
            say(line)
    else:
        sys.stdout.buffer.write(text.encode())
