"""`memory-ledger mcp`: the MCP server, on standard input and output."""

import json
import signal

import click

from ledger.doors.cli.session import needs_extra, options
from ledger.doors.cli.terminal import warn

GROUP = "Servers"
EXAMPLES = ["mcp --scope acme/alice --print-config"]


@click.command()
@click.option("--scope", required=True, help="The model's own scope. It can write there and below.")
@click.option("--allow-erase", is_flag=True, help="Also give the model delete_record, which cannot be undone.")
@click.option("--run", metavar="LABEL", help="The run that labels the model's calls. By default, a new one each start.")
@click.option("--print-config", is_flag=True, help="Print the block for an MCP client's settings, and stop.")
def command(scope: str, allow_erase: bool, run: str | None, print_config: bool) -> None:
    """Give a model memory tools over MCP, as a writer confined to one scope.

    It acts as an account of that scope's own, or as the one that --as names, which gets a writer grant the first time.
    """
    import asyncio

    from ledger.api.ledger import Ledger
    from ledger.doors.mcp.config import client_config
    from ledger.doors.tracing import export_spans
    from ledger.engine.callers import in_run
    from ledger.operations.rights.enrolment import check_agent, enrol

    asked = check_agent(scope, options.account)
    if run is not None:
        asked = in_run(asked, run)
    with needs_extra("mcp"):
        from ledger.doors.mcp.server import serve_stdio, server_for, with_run
    if print_config:
        print(json.dumps(client_config(options.db, asked, allow_erase=allow_erase), indent=2))
        return
    export_spans()
    with Ledger.open(options.db) as ledger, ledger.embedding_in_background():
        caller = with_run(enrol(ledger.engine, scope, options.account, kind="mcp")._replace(run=asked.run))
        warn(f"Serving MCP on standard input for {caller.within}, as the account {caller.account}, run {caller.run}.")
        # The SDK reads its input in a thread that an interrupt cannot cancel. Every write that was answered is durable.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        asyncio.run(serve_stdio(server_for(ledger.backend, caller, allow_erase=allow_erase)))
