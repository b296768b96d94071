"""A subcommand for each operation in the catalogue."""

import shlex
from inspect import Parameter, Signature
from typing import Any

import typer
from typer._click.exceptions import UsageError

from ledger.doors.cli.arguments import Argument, arguments_of
from ledger.doors.cli.results import show
from ledger.doors.cli.session import open_handle, options
from ledger.doors.cli.terminal import print_json
from ledger.engine.operation import Operation
from ledger.operations.families import find


def command_for(name: str) -> tuple[typer.Typer, str, list[str]] | None:
    """The operation's app, heading and examples, as a module in `commands` would give them."""
    if not (found := find(name)):
        return None
    operation, heading = found
    arguments = arguments_of(operation)

    def command(**typed: Any) -> None:
        _perform(operation, _fields(arguments, typed))

    parameters = [parameter for argument in arguments for parameter in _parameters(argument)]
    vars(command)["__signature__"] = Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app = typer.Typer()
    app.command(name, help=operation.__doc__)(command)
    example = operation.example
    words = [word for each in arguments if each.name in example for word in each.words(example[each.name])]
    return app, heading, [shlex.join([name.replace("_", "-"), *words])]


def _parameters(argument: Argument) -> list[Parameter]:
    """A positional field may also be given by name, which suits scripts, and text that begins with a dash."""
    flag = argument.flag
    if argument.kind == "flag" and argument.field.default is not False:
        flag += "/--no" + flag[1:]
    option = typer.Option(None, flag, metavar=argument.metavar, help=argument.help, hidden=argument.positional)
    annotation = {"flag": bool, "texts": list[str]}.get(argument.kind, str)
    parameters = [
        Parameter(f"named_{argument.name}", Parameter.KEYWORD_ONLY, default=option, annotation=annotation | None)
    ]
    if argument.positional:
        metavar = argument.metavar if argument.field.is_required() else f"[{argument.metavar}]"
        word = typer.Argument(None, metavar=metavar, help=argument.help)
        parameters.append(
            Parameter(f"word_{argument.name}", Parameter.KEYWORD_ONLY, default=word, annotation=str | None)
        )
    return parameters


def _fields(arguments: list[Argument], typed: dict[str, Any]) -> dict[str, Any]:
    words = [word for each in arguments if (word := typed.get(f"word_{each.name}")) is not None]
    fields = {}
    for argument in arguments:
        value = typed[f"named_{argument.name}"]
        if value is None and argument.positional and words:
            value = words.pop(0)
        if value is not None:
            fields[argument.name] = argument.read(value)
        elif argument.field.is_required():
            raise UsageError(f"{argument.metavar if argument.positional else argument.flag} is missing")
    if words:
        raise UsageError(f"{words[0][:100]!r} is one argument too many")
    return fields


def _perform(operation: type[Operation], fields: dict[str, Any]) -> None:
    request = operation.parse(fields)
    with open_handle(create=request.writes) as handle:
        result = handle.perform(request).model_dump()
        if options.json:
            print_json(result)
        else:
            show(operation.op, result, fields)
