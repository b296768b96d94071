"""Builds one subcommand, from its own module or else from the catalogue."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperGroup

from ledger.doors.cli.discovery import module_named, module_names
from ledger.doors.cli.help import paragraphs, write_help
from ledger.doors.cli.session import PROGRAM, options


class Subcommand(NamedTuple):
    name: str
    command: Any
    """The Click command. Typer keeps that class private."""
    group: str
    examples: list[str]

    @property
    def summary(self) -> str:
        return paragraphs(self.command)[0]


def names() -> list[str]:
    from ledger.operations.catalogue import OPERATIONS

    return [name.replace("_", "-") for name in dict.fromkeys([*OPERATIONS, *module_names("commands")])]


def find(typed: str) -> Subcommand | None:
    name = typed.lower().replace("-", "_")
    if module := module_named("commands", name):
        app, group, examples = module.app, getattr(module, "GROUP", "Other"), getattr(module, "EXAMPLES", [])
    else:
        from ledger.doors.cli import operations

        if not (found := operations.command_for(name)):
            return None
        app, group, examples = found
    # Completion would add its two options to every command.
    app._add_completion = False
    command = typer.main.get_command(app)
    examples = [f"{PROGRAM} {example.removeprefix(PROGRAM).lstrip()}" for example in examples]
    for each in with_subcommands(command):
        taken = {flag for parameter in each.params for flag in parameter.opts}
        each.params += [shared for shared in shared_options() if taken.isdisjoint(shared.opts)]
        each.format_help = partial(write_help, each, examples)
    return Subcommand(name.replace("_", "-"), command, group, examples)


def with_subcommands(command: Any) -> Iterator[Any]:
    yield command
    if isinstance(command, TyperGroup):
        for inner in command.commands.values():
            yield from with_subcommands(inner)


def shared_options() -> list[Any]:
    def declared(
        db: Annotated[
            str | None,
            typer.Option(
                "--db",
                metavar="DB",
                help="A SQLite path or postgresql:// URL. By default MEMORY_LEDGER_DB, else memory-ledger.db.",
            ),
        ] = None,
        account: Annotated[
            str | None, typer.Option("--as", metavar="ACCOUNT", help="Act as this account. By default owner.")
        ] = None,
        json: Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")] = False,
    ) -> None: ...

    app = typer.Typer(add_completion=False)
    app.command()(declared)
    parameters = typer.main.get_command(app).params
    for parameter in parameters:
        parameter.expose_value, parameter.is_eager, parameter.callback = False, True, partial(_note, parameter.name)
        # The parser keeps values by name, so this must be one that no command's own parameter can have.
        parameter.name = f"shared {parameter.name}"
    return parameters


def _note(option: Any, context: object, parameter: object, value: object) -> None:
    # A group and its subcommand both take these options, and neither may undo what the other was given.
    if value is not None and value is not False:
        setattr(options, option, value)
