"""Finds a subcommand: in its own module, or else in the catalogue of operations."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from keyword import iskeyword
from typing import NamedTuple

import click

from ledger.doors.cli.session import PROGRAM, options

GROUPS = (
    "Start here",
    "Memories",
    "Recall",
    "Repair",
    "Staging",
    "Procedures",
    "Claims",
    "Stewardship",
    "Record graph",
    "Rights",
    "Policy",
    "Erasure",
    "Audit",
    "Integrity",
    "Upkeep",
    "Servers",
)


MODULES = {
    "demo": ("demo",),
    "applying": ("apply", "record"),
    "transfer": ("import", "dump", "export"),
    "guided": ("revert", "set_policy"),
    "backups": ("verify", "backup", "restore", "list_erasures"),
    "proofs": ("make_key", "checkpoint", "prove", "check_proof"),
    "witness": ("witness",),
    "upkeep": ("status", "scrub", "rebuild", "project", "embed"),
    "serve": ("serve",),
    "token": ("token",),
    "local": ("console", "mcp"),
    "events": ("tail", "forward", "schemas"),
}
"""The commands of each module in `commands`, so that running one imports no other module."""
_MODULE_OF = {name: module for module, names in MODULES.items() for name in names}


class Subcommand(NamedTuple):
    command: click.Command
    group: str
    """Its heading in `--help`."""
    examples: list[str]

    @property
    def name(self) -> str:
        return str(self.command.name)

    @property
    def summary(self) -> str:
        return self.command.get_short_help_str(limit=200)


def subcommand(group: str, *examples: str) -> Callable[[Callable[..., None]], Subcommand]:
    """Decorate a function as `click.command` does. An example is what follows the program's name."""
    return lambda function: Subcommand(click.command(function), group, list(examples))


def names() -> list[str]:
    from ledger.operations.catalogue import OPERATIONS

    return [name.replace("_", "-") for name in dict.fromkeys([*OPERATIONS, *_MODULE_OF])]


def grouped() -> dict[str, list[Subcommand]]:
    """Return every subcommand, under its heading."""
    groups: dict[str, list[Subcommand]] = {group: [] for group in GROUPS}
    for found in filter(None, map(find, names())):
        groups.setdefault(found.group, []).append(found)
    return {group: members for group, members in groups.items() if members}


def find(typed: str) -> Subcommand | None:
    """Return the subcommand of that name, in any letter case and with dashes or underscores."""
    return _build(typed.lower().replace("-", "_"))


@cache
def _build(name: str) -> Subcommand | None:
    if module := _MODULE_OF.get(name):
        found = getattr(import_module(f"{__package__}.commands.{module}"), name + "_" * iskeyword(name))
    else:
        from ledger.doors.cli import operations

        if not (found := operations.command_for(name)):
            return None
    command, group, examples = found
    command.name = name.replace("_", "-")
    examples = [f"{PROGRAM} {example}" for example in examples]
    for each in with_subcommands(command):
        taken = {flag for parameter in each.params for flag in parameter.opts}
        each.params += [shared for shared in shared_options() if taken.isdisjoint(shared.opts)]
        own = [example for example in examples if f"{command.name} {each.name}" in example] or examples
        # Click does not rewrap a paragraph that begins with \b, so an example can be copied.
        each.epilog = "\n  ".join(["\b\nExamples:" if len(own) > 1 else "\b\nExample:", *own])
    return Subcommand(command, group, examples)


def with_subcommands(command: click.Command) -> Iterator[click.Command]:
    yield command
    if isinstance(command, click.Group):
        for inner in command.commands.values():
            yield from with_subcommands(inner)


def shared_options() -> list[click.Parameter]:
    """Return the options of every command. They are stored in `session.options`, not passed to the command."""
    option = partial(click.Option, expose_value=False, is_eager=True, callback=_store)
    default_db = "By default MEMORY_LEDGER_DB, else memory-ledger.db."
    return [
        option(["--db", "shared_db"], metavar="DB", help=f"A SQLite path or postgresql:// URL. {default_db}"),
        option(["--as", "shared_account"], metavar="ACCOUNT", help="Act as this account. By default owner."),
        option(["--json", "shared_json"], is_flag=True, help="Print JSON, for programs."),
    ]


def _store(context: click.Context, parameter: click.Parameter, value: object) -> None:
    # A group and its subcommand both take these options, and neither may undo what the other was given.
    if value is not None and value is not False:
        setattr(options, str(parameter.name).removeprefix("shared_"), value)
