"""`memory-ledger forward`."""

import os
import signal
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import click

from ledger.doors.cli.session import needs_extra, open_ledger, options
from ledger.doors.cli.terminal import print_json, say, warn

GROUP = "Servers"
EXAMPLES = ["forward https://example.com/hook --secret-file webhook.secret --type claim.challenged"]

_SECRET = "MEMORY_LEDGER_WEBHOOK_SECRET"


@click.command()
@click.argument("url", help="Where to post each event.")
@click.option("--secret-file", type=Path, metavar="FILE", help=f"Holds the signing secret. By default, {_SECRET}.")
@click.option("--consumer", metavar="NAME", help="Saves its place under this name. By default, one made from the URL.")
@click.option("--scope", default="/", help="Only events here and below, and the erasures above.")
@click.option("--type", "types", multiple=True, help="Only this type of event. Repeatable.")
@click.option("--content", is_flag=True, help="Send texts and names too. The ledger cannot erase that copy.")
@click.option("--after", type=click.IntRange(0), help="Where a new consumer begins. By default, the start of the log.")
@click.option("--once", is_flag=True, help="Stop on reaching the end of the log.")
def command(url: str, secret_file: Path | None, after: int | None, once: bool, **selection: Any) -> None:
    """Post events to a webhook, in order and at least once.

    Each is a CloudEvent, signed as Standard Webhooks describes. A failed post is repeated, with a growing pause.
    """
    with needs_extra("server"):
        from ledger.api.addresses import is_private
        from ledger.doors.webhooks import Forwarder, Receiver
    from ledger.maintenance.audit_files import read_text, tidy

    secrets = (tidy(read_text(secret_file)) if secret_file else os.environ.get(_SECRET, "")).split()
    if not (secrets or secret_file):
        raise click.UsageError(f"give --secret-file or set {_SECRET}; `openssl rand -base64 32` makes a secret")
    with closing(Receiver(url, secrets)) as receiver, open_ledger() as ledger:
        forwarder = Forwarder(ledger, receiver, on_failure=warn, **selection)
        warn(f"Forwarding to {receiver.origin}, as the consumer {forwarder.consumer}")
        if not is_private(receiver.address):
            warn("Events travel in the clear: use an https address.")
        if once:
            delivered = forwarder.run(after=after, follow=False)
            if options.json:
                print_json({"consumer": forwarder.consumer, "delivered": delivered})
            else:
                say(f"Events delivered: {delivered:,}")
            return
        # Leaving by an exception saves the consumer's place.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            forwarder.run(after=after)
