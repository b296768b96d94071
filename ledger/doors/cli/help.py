"""A command's `--help`, in plain text so that its examples can be copied."""

import inspect
from typing import Any

from typer.core import TyperArgument, TyperGroup


def label(parameter: Any) -> str:
    """A parameter as it is typed."""
    if isinstance(parameter, TyperArgument):
        word = (parameter.name or "").upper() + ("" if parameter.nargs == 1 else "...")
        return parameter.metavar or (word if parameter.required else f"[{word}]")
    flags = ", ".join([*sorted(parameter.opts, key=len), *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {parameter.metavar or parameter.name.rstrip('_').upper()}"


def description(parameter: Any) -> str:
    default = parameter.default
    stated = isinstance(default, str | int | float) and not isinstance(default, bool) and default != ""
    required = parameter.required and not isinstance(parameter, TyperArgument)
    notes = (parameter.help, stated and parameter.show_default and f"Default: {default}.", required and "Required.")
    return " ".join(note for note in notes if note)


def usage(command: Any) -> str:
    words = [label(each) for each in command.params if isinstance(each, TyperArgument)]
    return " ".join(["COMMAND"] if isinstance(command, TyperGroup) else words)


def paragraphs(command: Any) -> list[str]:
    return [" ".join(text.split()) for text in inspect.cleandoc(command.help or "").split("\n\n")]


def write_help(command: Any, examples: list[str], context: Any, page: Any) -> None:
    page.write_usage(context.command_path, f"{usage(command)} [OPTIONS]".lstrip())
    page.write_paragraph()
    page.write_text("\n\n".join(paragraphs(command)))
    shown = [each for each in command.params if not each.hidden]
    inner = command.commands if isinstance(command, TyperGroup) else {}
    sections = {
        "Commands": [(name, paragraphs(each)[0]) for name, each in inner.items()],
        "Arguments": [(label(each), description(each)) for each in shown if isinstance(each, TyperArgument)],
        "Options": [(label(each), description(each)) for each in shown if not isinstance(each, TyperArgument)],
    }
    for title, rows in sections.items():
        if rows:
            with page.section(title):
                page.write_dl(rows)
    own = [example for example in examples if context.command_path in example] or examples
    if own:
        with page.section("Example" if len(own) == 1 else "Examples"):
            page.write("".join(f"  {example}\n" for example in own))
