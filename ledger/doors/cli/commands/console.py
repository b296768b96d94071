"""`memory-ledger console`: the steward's console, on this machine."""

import sys
import threading
from pathlib import Path

import click

from ledger.domain.errors import Unavailable
from ledger.doors.cli.session import needs_extra, open_ledger, options
from ledger.doors.cli.terminal import print_json, warn

GROUP = "Servers"
EXAMPLES = ["console", "console --key ledger.key --port 9000 --no-open"]
USUAL_PORT = 8766


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), help=f"By default {USUAL_PORT} or, if that is taken, any free port."
)
@click.option(
    "--key", type=click.Path(path_type=Path), metavar="FILE", help="A signing key, with which receipts offer proofs."
)
@click.option(
    "--open/--no-open", "open_browser", default=True, help="Open the link in a browser, if the output is a terminal."
)
def command(port: int | None, key: Path | None, open_browser: bool) -> None:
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
