"""`memory-ledger record`. Its requests are too large to type, so it reads them from a file."""

from typing import Annotated, Any

import typer

from ledger.domain.errors import Invalid
from ledger.domain.roles import Caller
from ledger.doors.cli.pipe import File, KeepGoing, run_file
from ledger.engine.callers import confined_to

GROUP = "Record graph"
EXAMPLES = ["record acme request.json"]
app = typer.Typer()


@app.command()
def record(
    scope: Annotated[str, typer.Argument(help="The scope that every request is stored in.")],
    file: File,
    keep_going: KeepGoing = False,
) -> None:
    """Store a file of record requests: entries with their relations and evidence.

    Each request is a JSON object with `about`, `idempotency_key`, and any of `dimensions`, `entries`, `relations`,
    `evidence` and `provenance`. They are answered as by `apply`.
    """
    # A bad scope is the command line's fault, so it is not reported against a line of the file.
    confined_to(Caller(), scope)
    given = {"op": "record", "scope": scope, "as": None}

    def complete(request: Any) -> dict[str, Any]:
        if not isinstance(request, dict):
            raise Invalid("a record request is a JSON object")
        for field, value in given.items():
            if request.get(field) not in (None, value):
                raise Invalid("comes from the command line, not from a request; `apply` runs whole operations", field)
        return request | given

    run_file(file, keep_going=keep_going, complete=complete)
