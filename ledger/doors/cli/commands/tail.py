"""`memory-ledger tail`."""

import click

from ledger.domain.errors import Invalid, NotFound
from ledger.doors.cli.session import open_ledger
from ledger.doors.cli.terminal import print_json
from ledger.engine.engine import Engine
from ledger.maintenance.feed import cloud_event, ledger_urn

GROUP = "Audit"
EXAMPLES = ["tail", "tail acme --after 0 --type claim.admitted", "tail --consumer billing --format cloudevents"]

_LAST = 10


@click.command()
@click.argument("scope", default="/", help="Only events here and below.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing new events.")
@click.option("--after", type=int, help="Begin after this position; 0 is the start.")
@click.option("--consumer", help="Begin where this name left off, and save its place.")
@click.option("--type", "typed_types", multiple=True, help="Only this type of event. Repeatable.")
@click.option("--actor", help="Only what this account did.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", "cloudevents"], case_sensitive=False),
    default="json",
    show_default=True,
    help="Of each line.",
)
@click.option("--drop", is_flag=True, help="Only forget the consumer's saved place.")
def command(
    scope: str,
    follow: bool,
    after: int | None,
    consumer: str | None,
    typed_types: tuple[str, ...],
    actor: str | None,
    form: str,
    drop: bool,
) -> None:
    """Print events as lines of JSON: the last ten, or all from a position or a consumer's saved one."""
    types = list(typed_types) or None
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
                print_json(cloud_event(event, source) if form == "cloudevents" else event)
