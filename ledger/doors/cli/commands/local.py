"""Servers for one person on this machine: the console, and MCP on standard input."""

import json
import signal
import sys
import threading
from pathlib import Path

import click

from ledger.domain.errors import Unavailable
from ledger.doors.cli.session import needs_extra, open_ledger, options
from ledger.doors.cli.subcommands import subcommand
from ledger.doors.cli.terminal import print_json, warn

USUAL_PORT = 8766


@subcommand("Servers", "console", "console --key ledger.key --port 9000 --no-open")
@click.option(
    "--port", type=click.IntRange(0, 65535), help=f"By default {USUAL_PORT} or, if that is taken, any free port."
)
@click.option(
    "--key", type=click.Path(path_type=Path), metavar="FILE", help="A signing key, with which receipts offer proofs."
)
@click.option(
    "--open/--no-open", "open_browser", default=True, help="Open the link in a browser, if the output is a terminal."
)
def console(port: int | None, key: Path | None, open_browser: bool) -> None:
    """Review, repair and administer in a browser. It listens on loopback, and prints a link that signs in once."""
    with needs_extra("server"):
        from ledger.doors.console.local import LOOPBACK, local_console
        from ledger.doors.http.server import Listener

    with open_ledger() as ledger:
        # An account with no role anywhere is told so here, and not in the browser.
        ledger.standing("/")

        def listen(port: int) -> tuple[Listener, str]:
            site, path = local_console(ledger, port, key)
            return Listener(site, LOOPBACK, port), path

        try:
            server, path = listen(USUAL_PORT if port is None else port)
        except Unavailable:
            if port is not None:
                raise
            server, path = listen(0)
        server.take_over_process()
        if options.json:
            print_json({"url": server.url + path})
        else:
            # Unwrapped, so that a terminal sees one link.
            print(server.url + path)
            warn(f"That link signs in once, as {ledger.caller.account}. Ctrl-C stops the console.")
        sys.stdout.flush()
        if open_browser and sys.stdout.isatty():
            threading.Thread(target=click.launch, args=[server.url + path], daemon=True).start()
        server.run()


@subcommand("Servers", "mcp --scope acme/alice --print-config")
@click.option("--scope", required=True, help="The model's own scope. It can write there and below.")
@click.option("--allow-erase", is_flag=True, help="Also give the model delete_record, which cannot be undone.")
@click.option("--run", metavar="LABEL", help="The run that labels the model's calls. By default, a new one each start.")
@click.option("--print-config", is_flag=True, help="Print the block for an MCP client's settings, and stop.")
def mcp(scope: str, allow_erase: bool, run: str | None, print_config: bool) -> None:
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
