"""`memory-ledger project`: running a user's own projection."""

import sys
import threading
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ledger.domain.errors import Invalid, NotFound
from ledger.doors.cli.progress import progress_bar
from ledger.doors.cli.session import open_ledger, options
from ledger.doors.cli.terminal import print_json, say

if TYPE_CHECKING:
    from projections.base import Projection

GROUP = "Upkeep"
EXAMPLES = ["project tags:Tags --follow", "project tags --drop"]


def load_projection(reference: str) -> "Projection":
    """Imports `MODULE:CLASS`, from the current folder or any installed package."""
    from ledger.maintenance.enrolment import checked

    module, _, name = reference.partition(":")
    module = module.removesuffix(".py")
    if not all(part.isidentifier() for part in (*module.split("."), name)):
        raise Invalid(f"{reference!r} should be MODULE:CLASS, as in tags:Tags or myapp.models:Tags", "projection")
    sys.path.insert(0, str(Path.cwd()))
    try:
        found = getattr(import_module(module), name, None)
    except ModuleNotFoundError as missing:
        raise Invalid(f"cannot import {module}: there is no module {missing.name}", "projection") from None
    if found is None:
        raise Invalid(f"{module} has no {name}", "projection")
    return checked(found)


@click.command()
@click.argument("projection", help="MODULE:CLASS, or with --drop its name.")
@click.option("--follow", "-f", is_flag=True, help="Keep folding new events.")
@click.option("--drop", is_flag=True, help="Drop its tables and its position.")
def command(projection: str, follow: bool, drop: bool) -> None:
    """Bring a projection of your own up to date."""
    if drop:
        _drop(load_projection(projection).name if ":" in projection else projection)
        return
    loaded = load_projection(projection)
    with open_ledger() as ledger, progress_bar(loaded.name) as progress:
        position = ledger.project(loaded, until=threading.Event() if follow else None, progress=progress)
    if options.json:
        print_json({"projection": loaded.name, "position": position})
    else:
        say(f"{loaded.name} is up to date, at position {position}.")


def _drop(name: str) -> None:
    with open_ledger() as ledger:
        if not ledger.drop_projection(name):
            raise NotFound(f"there is no projection {name!r}")
    if options.json:
        print_json({"projection": name, "dropped": True})
    else:
        say(f"Dropped {name}.")
