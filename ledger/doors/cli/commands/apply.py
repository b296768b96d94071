"""`memory-ledger apply`."""

import click

from ledger.doors.cli.pipe import file_argument, keep_going_option, run_file

GROUP = "Start here"
EXAMPLES = ["apply operations.jsonl", "apply - --json --keep-going < operations.jsonl"]


@click.command()
@file_argument
@keep_going_option
def command(file: str, keep_going: bool) -> None:
    """Run a file of operations, or a stream of them.

    Each is a JSON object with `op`, `scope`, that operation's fields and perhaps `as`, an account. Each succeeds or
    fails alone. With --json, each is answered by one line as soon as it is durable. The exit status is 1 if any failed.
    """
    run_file(file, keep_going=keep_going)
