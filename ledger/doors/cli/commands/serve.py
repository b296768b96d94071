"""`memory-ledger serve`: the HTTP service."""

import click

from ledger.doors.cli.session import PROGRAM, needs_extra, open_ledger
from ledger.doors.cli.terminal import warn

GROUP = "Servers"
EXAMPLES = ["serve --port 8765"]


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="With 0, any free port.")
def command(host: str, port: int) -> None:
    """Serve the ledger over HTTP, to holders of its tokens."""
    if not host.strip():
        # To the operating system it means every address, which an unset variable must never ask for.
        raise click.BadParameter("cannot be blank", param_hint="--host")
    with needs_extra("server"):
        from ledger.doors.http.server import Server

    with open_ledger(create=True) as ledger:
        with needs_extra("server"):
            server = Server(ledger, host, port)
        server.take_over_process()
        warn(f"Serving {ledger.engine.database.location} on {server.url} (console: {server.url}/console/)")
        if not server.is_local:
            warn("Tokens and memories travel in the clear: put a proxy that speaks TLS in front of this address.")
        if all(token.expired for token in ledger.tokens().items):
            warn(f"No one can call it yet. Run: {PROGRAM} token create ACCOUNT --scope SCOPE")
        server.run()
