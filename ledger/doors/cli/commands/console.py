"""`memory-ledger console`: the steward's console, on this machine."""

import sys
import threading
from typing import Annotated

import typer

from ledger.doors.cli.session import needs_extra, open_ledger, options
from ledger.doors.cli.terminal import print_json, warn

GROUP = "Servers"
EXAMPLES = ["console", "console --port 8766 --no-open"]
app = typer.Typer()


@app.command()
def console(
    port: Annotated[int, typer.Option(min=0, max=65535, help="By default, any free port.", show_default=False)] = 0,
    open_browser: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the link in a browser, if the output is a terminal.")
    ] = True,
) -> None:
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
            threading.Thread(target=typer.launch, args=[server.url + path], daemon=True).start()
        server.run()
