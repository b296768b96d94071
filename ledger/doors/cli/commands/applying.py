"""Commands that run a file of operations."""

from typing import Any

import click

from ledger.domain.errors import Invalid
from ledger.domain.roles import Caller
from ledger.doors.cli.pipe import file_argument, keep_going_option, run_file
from ledger.doors.cli.subcommands import subcommand
from ledger.engine.callers import confined_to


@subcommand("Start here", "apply operations.jsonl", "apply - --json --keep-going < operations.jsonl")
@file_argument
@keep_going_option
def apply(file: str, keep_going: bool) -> None:
    """Run a file of operations, or a stream of them.

    Each is a JSON object with `op`, `scope`, that operation's fields and perhaps `as`, an account. Each succeeds or
    fails alone. With --json, each is answered by one line as soon as it is durable. The exit status is 1 if any failed.
    """
    run_file(file, keep_going=keep_going)


@subcommand("Record graph", "record acme request.json")
@click.argument("scope", help="The scope that every request is stored in.")
@file_argument
@keep_going_option
def record(scope: str, file: str, keep_going: bool) -> None:
    """Store a file of record requests: entries with their relations and evidence.

    Each request is a JSON object with `about`, `idempotency_key`, and any of `dimensions`, `entries`, `relations`,
    `evidence` and `provenance`. They are answered as by `apply`.
    """
    # A bad scope is the command line's fault, so it is not reported against a line of the file.
    confined_to(Caller(), scope)
    given = {"op": "record", "scope": scope, "as": None}

    def complete(request: Any) -> dict[str, Any] | Invalid:
        if not isinstance(request, dict):
            return Invalid("a record request is a JSON object")
        for field, value in given.items():
            if request.get(field) not in (None, value):
                return Invalid("comes from the command line, not from a request; `apply` runs whole operations", field)
        return request | given

    run_file(file, keep_going=keep_going, complete=complete)
