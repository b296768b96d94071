"""Commands that keep a ledger's files and read models in order."""

import sys
import threading
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ledger.domain.errors import Invalid, NotFound
from ledger.doors.cli.layout import card, heading, table
from ledger.doors.cli.progress import progress_bar
from ledger.doors.cli.session import open_ledger, options
from ledger.doors.cli.subcommands import subcommand
from ledger.doors.cli.terminal import Styled, answer, print_json, say, warn
from ledger.doors.wording import counted

if TYPE_CHECKING:
    from projections.base import Projection

_STATE_STYLES = {"current": "green", "failed": "red", "stalled": "red"}
_MODEL_HELP = (
    "english, multilingual, a Hugging Face name, or a folder with tokenizer.json and model.onnx. "
    "By default the ledger's own, else english."
)
_RERANK_HELP = "Have a cross-encoder reorder the best matches, which is slower and more exact."
_FLOOR_HELP = "The cosine below which two texts count as unrelated. A new model starts at 0.25, multilingual at 0.3."


@subcommand("Upkeep", "status")
def status() -> None:
    """Show the ledger's size, its unfinished erasures, what is due for a sweep, and what lags the log."""
    with open_ledger() as ledger:
        found = ledger.status()
    if options.json:
        print_json(found)
        return
    journal, due = found.journal, found.retention
    waiting = f", waiting for {', '.join(found.scrubs_wait_for)}" if found.scrubs_wait_for else ""
    card(
        [
            ("ledger", found.location + (" (replica)" if found.replica else "")),
            ("format", found.format),
            ("size", f"{found.size_bytes / 2**20:,.1f} MiB"),
            ("events", f"{found.position:,}"),
            ("last event", found.last_event_time),
            ("pending scrubs", f"{found.pending_scrubs:,}{waiting}"),
            (
                "journal",
                journal and journal.name + (f" (lacks {counted(journal.lag, 'event')})" if journal.lag else ""),
            ),
            (
                "due for a sweep",
                due and f"{counted(due.memories, 'memory', 'memories')}, {counted(due.messages, 'message')}",
            ),
            (
                "legal holds",
                f"{', '.join(due.holds)}; keeping {due.held:,} that are due" if due and due.holds else None,
            ),
        ]
    )
    if found.stale_exports:
        heading("Exports that may still hold erased text")
        table(["folder", "erasures since"], [[each.folder, each.erasures] for each in found.stale_exports])
        say("Run `export DIR` to clear one, or `export DIR --drop` if it has been deleted.")
    heading("Projections")
    table(
        ["name", "version", "position", "lag", "state", "failure"],
        [
            [
                each.name,
                each.version,
                each.position,
                each.lag,
                Styled(each.state, _STATE_STYLES.get(each.state, "yellow")),
                each.failure and f"{each.failure} at position {each.position + 1}",
            ]
            for each in found.projections
        ],
    )
    if found.consumers:
        heading("Consumers")
        table(["name", "position", "lag"], [[each.name, each.position, each.lag] for each in found.consumers])


@subcommand("Upkeep", "scrub")
def scrub() -> None:
    """Complete every pending erasure now. Exits with 1 if one is left."""
    with open_ledger() as ledger:
        before = ledger.status(retention=False).pending_scrubs
        complete = ledger.scrub()
        after = ledger.status(retention=False)
    if options.json:
        print_json({"position": after.position, "complete": complete, "pending": after.pending_scrubs})
    elif complete:
        say(f"Completed {counted(before, 'erasure')}." if before else "No erasure is pending.")
    if not complete:
        cause = "a long read is in the way"
        if after.scrubs_wait_for:
            cause = f"these projections must catch up, or be dropped: {', '.join(after.scrubs_wait_for)}"
        warn(f"{counted(after.pending_scrubs, 'erasure')} still pending; {cause}")
        raise click.exceptions.Exit(1)


@subcommand("Upkeep", "rebuild", "rebuild status graph")
@click.argument(
    "names", nargs=-1, metavar="[NAME]...", help="Built-in read models, or MODULE:CLASS. By default, all built-ins."
)
def rebuild(names: tuple[str, ...]) -> None:
    """Rebuild read models from the log alone, while the ledger is in use."""
    wanted = [_load_projection(name) if ":" in name else name for name in names]
    with open_ledger() as ledger, progress_bar("Rebuilding") as progress:
        rebuilt = ledger.rebuild(*wanted, progress=progress)
    answer(rebuilt, f"Rebuilt {', '.join(rebuilt.projections)} from {counted(rebuilt.position, 'event')}.")


def _load_projection(reference: str) -> "Projection":
    """Import `MODULE:CLASS`, from the current folder or any installed package."""
    from ledger.maintenance.projection_checks import checked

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


@subcommand("Upkeep", "project tags:Tags --follow", "project tags --drop")
@click.argument("projection", help="MODULE:CLASS, or with --drop its name.")
@click.option("--follow", "-f", is_flag=True, help="Keep folding new events.")
@click.option("--drop", is_flag=True, help="Drop its tables and its position.")
def project(projection: str, follow: bool, drop: bool) -> None:
    """Bring a projection of your own up to date."""
    if drop:
        _drop_projection(_load_projection(projection).name if ":" in projection else projection)
        return
    loaded = _load_projection(projection)
    with open_ledger() as ledger, progress_bar(loaded.name) as progress:
        position = ledger.project(loaded, until=threading.Event() if follow else None, progress=progress)
    answer({"projection": loaded.name, "position": position}, f"{loaded.name} is up to date, at position {position}.")


def _drop_projection(name: str) -> None:
    with open_ledger() as ledger:
        if not ledger.drop_projection(name):
            raise NotFound(f"there is no projection {name!r}")
    answer({"projection": name, "dropped": True}, f"Dropped {name}.")


@subcommand("Recall", "embed", "embed --model multilingual", "embed --rerank", "embed --off")
@click.option("--model", help=_MODEL_HELP)
@click.option("--floor", type=float, help=_FLOOR_HELP)
@click.option("--rerank/--no-rerank", default=None, help=_RERANK_HELP)
@click.option("--reranker", help="The cross-encoder's Hugging Face name or folder, if not the default one.")
@click.option("--off", is_flag=True, help="Go back to words alone, and erase every vector.")
def embed(model: str | None, floor: float | None, rerank: bool | None, reranker: str | None, off: bool) -> None:
    """Turn on recall by meaning, and give existing memories their vectors."""
    if off and any(option is not None for option in (model, floor, rerank, reranker)):
        raise Invalid("--off takes no other option")
    if rerank is False and reranker is not None:
        raise Invalid("--no-rerank contradicts --reranker")
    with open_ledger(create=not off) as ledger:
        if off:
            ledger.stop_embedding()
            answer({"model": None, "embedded": 0}, "Recall is by words alone.")
            return
        with progress_bar("Embedding") as report:
            done = ledger.embed(model, floor=floor, reranker=rerank if reranker is None else reranker, progress=report)
    models = " and ".join(filter(None, (done.model, done.reranker)))
    answer(done, f"Recall by meaning is on, with {models}. Memories embedded: {done.embedded:,}.")
