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
@click.option("--print-config", is_flag=True, help="Print the block for an MCP client's settings, and stop.")
def command(scope: str, print_config: bool) -> None:
    """Give a model memory tools over MCP, as a writer confined to one scope.

    It acts as an account of that scope's own, or as the one that --as names, which gets a writer grant the first time.
    """
    import asyncio

    from ledger.api.ledger import Ledger
    from ledger.doors.mcp.config import client_config
    from ledger.operations.rights.enrolment import check_agent, enrol

    asked = check_agent(scope, options.account)
    with needs_extra("mcp"):
        from ledger.doors.mcp.server import serve_stdio
    if print_config:
        print(json.dumps(client_config(options.db, asked), indent=2))
        return
    with Ledger.open(options.db) as ledger:
        caller = enrol(ledger.engine, scope, options.account, kind="mcp")
        warn(f"Serving MCP on standard input for {caller.within}, as the account {caller.account}.")
        # The SDK reads its input in a thread that an interrupt cannot cancel. Every write that was answered is durable.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        asyncio.run(serve_stdio(ledger.backend, caller))
