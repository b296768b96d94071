"""`memory-ledger tail`."""

from enum import StrEnum
from typing import Annotated

import typer

from ledger.domain.errors import Invalid, NotFound
from ledger.doors.cli.session import open_ledger
from ledger.doors.cli.terminal import print_json
from ledger.engine.engine import Engine
from ledger.maintenance.feed import cloud_event, ledger_urn

GROUP = "Audit"
EXAMPLES = ["tail", "tail acme --after 0 --type claim.admitted", "tail --consumer billing --format cloudevents"]
app = typer.Typer()

_LAST = 10


class Format(StrEnum):
    JSON = "json"
    CLOUDEVENTS = "cloudevents"


@app.command()
def tail(
    scope: Annotated[str, typer.Argument(help="Only events here and below.")] = "/",
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing new events.")] = False,
    after: Annotated[int | None, typer.Option(help="Begin after this position; 0 is the start.")] = None,
    consumer: Annotated[str | None, typer.Option(help="Begin where this name left off, and save its place.")] = None,
    types: Annotated[list[str] | None, typer.Option("--type", help="Only this type of event. Repeatable.")] = None,
    actor: Annotated[str | None, typer.Option(help="Only what this account did.")] = None,
    form: Annotated[Format, typer.Option("--format", case_sensitive=False, help="Of each line.")] = Format.JSON,
    drop: Annotated[bool, typer.Option("--drop", help="Only forget the consumer's saved place.")] = False,
) -> None:
    """Print events as lines of JSON: the last ten, or all from a position or a consumer's saved one."""
    with open_ledger() as ledger:
        if drop:
            if consumer is None:
                raise Invalid("is required with --drop", "consumer")
            if not ledger.drop_consumer(consumer):
                raise NotFound(f"there is no consumer {consumer!r}")
            return
        if after is None and consumer is None:
            last = ledger.log(scope, types=types, actor=actor, reverse=True, limit=_LAST)
            after = last.items[-1].position - 1 if last.items else last.position
        assert isinstance(ledger.backend, Engine)
        source = ledger_urn(ledger.backend)
        with ledger.subscribe(scope, after=after, consumer=consumer, types=types, actor=actor, follow=follow) as feed:
            for event in feed:
                print_json(cloud_event(event, source) if form is Format.CLOUDEVENTS else event)
