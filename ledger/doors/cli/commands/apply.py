"""`memory-ledger apply`: the pipe."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from ledger.domain.errors import LedgerError
from ledger.doors.cli.failures import error_answer
from ledger.doors.cli.session import open_ledger
from ledger.doors.cli.terminal import print_json

GROUP = "Start here"
EXAMPLES = ["apply operations.jsonl"]
app = typer.Typer()


@app.command()
def apply(file: str, keep_going: Annotated[bool, typer.Option("--keep-going")] = False) -> None:
    """Run a file of operations."""
    failed = False
    with open_ledger(create=True) as ledger, sys.stdin if file == "-" else Path(file).open() as lines:
        for line in lines:
            (outcome,) = ledger.apply([json.loads(line)])
            if isinstance(outcome, LedgerError):
                print_json(error_answer(outcome))
                failed = True
                if not keep_going:
                    break
            else:
                print_json({"ok": True, "result": outcome})
    raise typer.Exit(failed)
