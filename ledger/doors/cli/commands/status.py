"""`memory-ledger status`."""

import click

from ledger.doors.cli.layout import card, heading, table
from ledger.doors.cli.session import open_ledger, options
from ledger.doors.cli.terminal import Styled, print_json, say
from ledger.doors.wording import counted

GROUP = "Upkeep"
EXAMPLES = ["status"]

_STYLES = {"current": "green", "failed": "red", "stalled": "red"}


@click.command()
def command() -> None:
    """Show the ledger's size, its unfinished erasures, what is due for a sweep, and what lags the log."""
    with open_ledger() as ledger:
        found = ledger.status()
    if options.json:
        print_json(found)
        return
    journal, due = found.journal, found.retention
    waiting = f", waiting for {', '.join(found.scrubs_wait_for)}" if found.scrubs_wait_for else ""
    card(
        [
            ("ledger", found.location + (" (replica)" if found.replica else "")),
            ("format", found.format),
            ("size", f"{found.size_bytes / 2**20:,.1f} MiB"),
            ("events", f"{found.position:,}"),
            ("last event", found.last_event_time),
            ("pending scrubs", f"{found.pending_scrubs:,}{waiting}"),
            (
                "journal",
                journal and journal.name + (f" (lacks {counted(journal.lag, 'event')})" if journal.lag else ""),
            ),
            (
                "due for a sweep",
                due and f"{counted(due.memories, 'memory', 'memories')}, {counted(due.messages, 'message')}",
            ),
            (
                "legal holds",
                f"{', '.join(due.holds)}; keeping {due.held:,} that are due" if due and due.holds else None,
            ),
        ]
    )
    if found.stale_exports:
        heading("Exports that may still hold erased text")
        table(["folder", "erasures since"], [[each.folder, each.erasures] for each in found.stale_exports])
        say("Run `export DIR` to clear one, or `export DIR --drop` if it has been deleted.")
    heading("Projections")
    table(
        ["name", "version", "position", "lag", "state", "failure"],
        [
            [
                each.name,
                each.version,
                each.position,
                each.lag,
                Styled(each.state, _STYLES.get(each.state, "yellow")),
                each.failure and f"{each.failure} at position {each.position + 1}",
            ]
            for each in found.projections
        ],
    )
    if found.consumers:
        heading("Consumers")
        table(["name", "position", "lag"], [[each.name, each.position, each.lag] for each in found.consumers])
