"""`memory-ledger witness`."""

import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ledger.domain.errors import Unavailable
from ledger.doors.cli.failures import error_answer, error_line, report
from ledger.doors.cli.session import needs_extra, options
from ledger.doors.cli.subcommands import subcommand
from ledger.doors.cli.terminal import answer, print_json, say, warn

if TYPE_CHECKING:
    from ledger.doors.witness import Observation, Tampering

_NO_VERDICT = 3


@subcommand("Integrity", "witness https://memory.example.com --key ledger.key.pub --state witness.checkpoint --follow")
@click.argument("url", help="The address of a ledger that is served with --key.")
@click.option("--key", required=True, metavar="KEY", help="The ledger's public key, or a file that holds it.")
@click.option("--state", type=Path, required=True, metavar="FILE", help="Where to keep the latest checkpoint.")
@click.option("--follow", "-f", is_flag=True, help="Keep watching, also through an outage.")
@click.option(
    "--every",
    type=click.FloatRange(0.1, 86_400),
    default=10,
    show_default=True,
    metavar="SECONDS",
    help="The pause between checks.",
)
def witness(url: str, key: str, state: Path, follow: bool, every: float) -> None:
    """Check from elsewhere that a served log only grows.

    It needs no database and no token. It exits with 1 and prints the evidence if the log was rolled back or rewritten,
    and with 3 if the server gave no checkpoint.
    """
    with needs_extra("server"):
        from ledger.doors.witness import Tampering, Witness

    with closing(Witness(url, key=key, state=state)) as witness:
        shown = None
        while True:
            try:
                if (seen := witness.check()).size != shown:
                    _show(seen)
                    shown = seen.size
            except Tampering as tampering:
                _show_evidence(tampering)
                raise click.exceptions.Exit(1) from None
            except Unavailable as error:
                report(error)
                if not follow:
                    raise click.exceptions.Exit(_NO_VERDICT) from None
                shown = None
            if not follow:
                return
            time.sleep(every)


def _show(seen: "Observation") -> None:
    answer(
        {"ok": True, **seen._asdict()},
        f"Kept a first checkpoint, of {seen.size:,} events. Later checks compare with it."
        if seen.previous_size is None
        else f"The log only grew: from {seen.previous_size:,} events to {seen.size:,}.",
    )


def _show_evidence(tampering: "Tampering") -> None:
    warn(*error_line(tampering))
    if options.json:
        print_json(error_answer(tampering) | {"kept": tampering.kept, "served": tampering.served})
        return
    for heading, text in (("The witness kept:", tampering.kept), ("The server answered:", tampering.served)):
        for line in [heading, *text.split("\n")] if text else ():
            say(line)
