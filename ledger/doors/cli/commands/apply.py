"""`memory-ledger apply`."""

import typer

from ledger.doors.cli.pipe import File, KeepGoing, run_file

GROUP = "Start here"
EXAMPLES = ["apply operations.jsonl", "apply - --json --keep-going < operations.jsonl"]
app = typer.Typer()


@app.command()
def apply(file: File, keep_going: KeepGoing = False) -> None:
    """Run a file of operations, or a stream of them.

    Each is a JSON object with `op`, `scope`, that operation's fields and perhaps `as`, an account. Each succeeds or
    fails alone. With --json, each is answered by one line as soon as it is durable. The exit status is 1 if any failed.
    """
    run_file(file, keep_going=keep_going)
