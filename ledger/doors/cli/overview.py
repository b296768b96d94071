"""The top-level `--help`: every command, under its heading."""

from ledger.doors.cli import subcommands
from ledger.doors.cli.layout import grid, heading
from ledger.doors.cli.session import PROGRAM
from ledger.doors.cli.subcommands import Subcommand
from ledger.doors.cli.terminal import Styled, say

GROUPS = (
    "Start here",
    "Memories",
    "Recall",
    "Staging",
    "Procedures",
    "Claims",
    "Stewardship",
    "Record graph",
    "Rights",
    "Erasure",
    "Audit",
    "Integrity",
    "Upkeep",
    "Servers",
    "Other",
)


def grouped() -> dict[str, list[Subcommand]]:
    groups: dict[str, list[Subcommand]] = {group: [] for group in GROUPS}
    for found in filter(None, map(subcommands.find, subcommands.names())):
        groups.setdefault(found.group, []).append(found)
    return {group: members for group, members in groups.items() if members}


def print_overview() -> None:
    say(f"Usage: {PROGRAM} [--db DB] [--as ACCOUNT] [--json] COMMAND [ARGUMENTS]")
    say()
    say("An append-only ledger for AI agents' memory.")
    groups = grouped()
    width = max(len(member.name) for members in groups.values() for member in members)
    for group, members in groups.items():
        heading(group)
        grid([(Styled(each.name.ljust(width), "cyan"), each.summary.split(". ")[0].rstrip(".")) for each in members], 2)
    heading("Options, before or after the command")
    shared = [(f"{each.opts[0]} {each.metavar or ''}", each.help) for each in subcommands.shared_options()]
    shared += [("--help", "Show a command's arguments, with an example."), ("--version", "Show the version.")]
    grid([(Styled(flag.ljust(width), "cyan"), text) for flag, text in shared], 2)
