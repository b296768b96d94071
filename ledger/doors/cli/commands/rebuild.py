"""`memory-ledger rebuild`."""

import click

from ledger.doors.cli.commands.project import load_projection
from ledger.doors.cli.progress import progress_bar
from ledger.doors.cli.session import open_ledger, options
from ledger.doors.cli.terminal import print_json, say
from ledger.doors.wording import counted

GROUP = "Upkeep"
EXAMPLES = ["rebuild", "rebuild status graph"]


@click.command()
@click.argument(
    "names", nargs=-1, metavar="[NAME]...", help="Built-in read models, or MODULE:CLASS. By default, all built-ins."
)
def command(names: tuple[str, ...]) -> None:
    """Rebuild read models from the log alone, while the ledger is in use."""
    wanted = [load_projection(name) if ":" in name else name for name in names]
    with open_ledger() as ledger, progress_bar("Rebuilding") as progress:
        rebuilt = ledger.rebuild(*wanted, progress=progress)
    if options.json:
        print_json(rebuilt)
    else:
        say(f"Rebuilt {', '.join(rebuilt.projections)} from {counted(rebuilt.position, 'event')}.")
