"""The top-level command, which imports a subcommand only when it is asked for."""

from textwrap import wrap

import click

from ledger.doors.cli import subcommands
from ledger.doors.cli.session import PROGRAM

MAIN_COMMANDS = ("demo", "remember", "recall", "import", "apply", "history", "revert", "forget", "console", "serve")


class Root(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return subcommands.names()

    def get_command(self, context: click.Context, name: str) -> click.Command:
        if name == "help":
            return show_help
        if found := subcommands.find(name):
            return found.command
        raise click.NoSuchCommand(name[:100], possibilities=subcommands.names(), ctx=context)

    def format_commands(self, context: click.Context, page: click.HelpFormatter) -> None:
        with page.section("Main commands"):
            page.write_dl([(each.name, each.summary) for each in filter(None, map(subcommands.find, MAIN_COMMANDS))])
        with page.section("All commands"):
            for group, members in subcommands.grouped().items():
                # Click's own wrapping would break a name at its dash.
                lines = wrap(", ".join(each.name for each in members), page.width - 16, break_on_hyphens=False)
                page.write(f"  {group:14}" + f"\n{'':16}".join(lines) + "\n")

    def format_options(self, context: click.Context, page: click.HelpFormatter) -> None:
        self.format_commands(context, page)
        click.Command.format_options(self, context, page)


def _version(context: click.Context) -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return f"{PROGRAM} {version('memory-ledger')}"
    except PackageNotFoundError:
        return f"{PROGRAM} (run from source, not installed)"


@click.group(
    cls=Root,
    params=subcommands.shared_options(),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    epilog=f"Options go before or after the command. `{PROGRAM} COMMAND --help` gives its arguments and an example.",
)
@click.custom_version_option(_version)
def root() -> None:
    """An append-only ledger for AI agents' memory."""


@click.command("help")
@click.argument("words", nargs=-1)
def show_help(words: tuple[str, ...]) -> None:
    """Show a command's help."""
    with root.make_context(PROGRAM, [*words, "--help"]) as context:
        root.invoke(context)
