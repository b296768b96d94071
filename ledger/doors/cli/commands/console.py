"""`memory-ledger console`: the steward's console, on this machine."""

import sys
import threading

import click

from ledger.doors.cli.session import needs_extra, open_ledger, options
from ledger.doors.cli.terminal import print_json, warn

GROUP = "Servers"
EXAMPLES = ["console", "console --port 8766 --no-open"]


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, any free port.")
@click.option(
    "--open/--no-open", "open_browser", default=True, help="Open the link in a browser, if the output is a terminal."
)
def command(port: int, open_browser: bool) -> None:
    """Review, investigate and erase in a browser. It listens on loopback, and prints a link that signs in once."""
    with needs_extra("server"):
        from ledger.doors.console.local import LOOPBACK, local_console
        from ledger.doors.http.server import Listener

    with open_ledger() as ledger:
        # An account with no role anywhere is told so here, and not in the browser.
        ledger.standing("/")
        site, path = local_console(ledger)
        server = Listener(site, LOOPBACK, port)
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
