"""Builds a subcommand from an operation in the catalogue."""

import shlex
from collections.abc import Callable, Iterator
from typing import Any

import click

from ledger.doors.cli.arguments import Argument, arguments_of
from ledger.doors.cli.renderings import show
from ledger.doors.cli.results import Json
from ledger.doors.cli.session import open_handle, options
from ledger.doors.cli.subcommands import Subcommand
from ledger.doors.cli.terminal import print_json
from ledger.engine.operation import Operation
from ledger.operations.families import find

# Only these can store something in an empty ledger. For any other, a missing ledger means a mistyped --db.
_CREATE_A_LEDGER = {"remember", "stage", "correction", "append_transcript", "propose", "grant"}

Perform = Callable[[type[Operation], Json], None]


def command_for(name: str, run: Perform | None = None) -> Subcommand | None:
    """Return the operation's command, if there is such an operation. `run` takes the place of `perform`."""
    if not (found := find(name)):
        return None
    operation, heading = found
    arguments = arguments_of(operation)
    command = click.Command(
        name,
        params=[parameter for argument in arguments for parameter in _parameters(argument)],
        callback=lambda **typed: (run or perform)(operation, _fields(arguments, typed)),
        help=operation.__doc__,
    )
    example = operation.example
    words = [word for each in arguments if each.name in example for word in each.words(example[each.name])]
    return Subcommand(command, heading, [shlex.join([name.replace("_", "-"), *words])])


def customised(name: str, run: Perform) -> Subcommand:
    """Return the command of an operation that is run in its own way."""
    found = command_for(name, run)
    assert found, name
    return found


def _parameters(argument: Argument) -> Iterator[click.Parameter]:
    """Yield a field's parameters. A positional field is also an option, for text that begins with a dash."""
    flag = argument.flag
    if argument.kind == "flag" and argument.field.default is not False:
        flag += "/--no" + flag[1:]
    yield click.Option(
        [flag, f"named_{argument.name}"],
        is_flag=argument.kind == "flag" or None,
        multiple=argument.kind == "texts",
        default=None,
        metavar=argument.metavar,
        help=argument.help,
        hidden=argument.positional,
    )
    if argument.positional:
        metavar = argument.metavar if argument.field.is_required() else f"[{argument.metavar}]"
        yield click.Argument([f"word_{argument.name}"], required=False, metavar=metavar, help=argument.help)


def _fields(arguments: list[Argument], typed: dict[str, Any]) -> Json:
    words = [word for each in arguments if (word := typed.get(f"word_{each.name}")) is not None]
    fields = {}
    for argument in arguments:
        value = typed[f"named_{argument.name}"]
        if value is None and argument.positional and words:
            value = words.pop(0)
        if value not in (None, ()):
            fields[argument.name] = argument.read(value)
        elif argument.field.is_required():
            raise click.UsageError(f"{argument.metavar if argument.positional else argument.flag} is missing")
    if words:
        raise click.UsageError(f"{words[0][:100]!r} is one argument too many")
    return fields


def perform(operation: type[Operation], fields: Json) -> None:
    """Run the operation on the ledger of --db, and print its result."""
    request = operation.parse(fields)
    with open_handle(create=operation.op in _CREATE_A_LEDGER) as handle:
        result = handle.perform(request).model_dump()
        if options.json:
            print_json(result)
        else:
            show(operation.op, result, fields)
