"""A subcommand for each operation in the catalogue."""

import typer


def command_for(name: str) -> tuple[typer.Typer, str, list[str]] | None:
    return None
