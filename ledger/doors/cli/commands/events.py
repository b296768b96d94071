"""Commands that follow the log, and describe its events."""

import os
import signal
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import click
import orjson

from ledger.domain.errors import Invalid, NotFound
from ledger.domain.events import EVENT_TYPES
from ledger.doors.cli.layout import table
from ledger.doors.cli.session import needs_extra, open_ledger, options
from ledger.doors.cli.subcommands import subcommand
from ledger.doors.cli.terminal import answer, print_json, warn, write_json
from ledger.doors.wording import counted
from ledger.engine.engine import Engine
from ledger.maintenance.feed import cloud_event, ledger_urn
from ledger.maintenance.schemas import event_schema

_TAIL_EVENTS = 10
_SECRET = "MEMORY_LEDGER_WEBHOOK_SECRET"
_PRETTY = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE


@subcommand(
    "Audit", "tail", "tail acme --after 0 --type claim.admitted", "tail --consumer billing --format cloudevents"
)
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
def tail(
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
            last = ledger.log(scope, types=types, actor=actor, reverse=True, limit=_TAIL_EVENTS)
            after = last.items[-1].position - 1 if last.items else last.position
        assert isinstance(ledger.backend, Engine)
        source = ledger_urn(ledger.backend)
        with ledger.subscribe(scope, after=after, consumer=consumer, types=types, actor=actor, follow=follow) as feed:
            for event in feed:
                print_json(cloud_event(event, source) if form == "cloudevents" else event)


@subcommand("Servers", "forward https://example.com/hook --secret-file webhook.secret --type claim.challenged")
@click.argument("url", help="Where to post each event.")
@click.option("--secret-file", type=Path, metavar="FILE", help=f"Holds the signing secret. By default, {_SECRET}.")
@click.option("--consumer", metavar="NAME", help="Saves its place under this name. By default, one made from the URL.")
@click.option("--scope", default="/", help="Only events here and below, and the erasures above.")
@click.option("--type", "types", multiple=True, help="Only this type of event. Repeatable.")
@click.option("--content", is_flag=True, help="Send texts and names too. The ledger cannot erase that copy.")
@click.option("--after", type=click.IntRange(0), help="Where a new consumer begins. By default, the start of the log.")
@click.option("--once", is_flag=True, help="Stop on reaching the end of the log.")
def forward(url: str, secret_file: Path | None, after: int | None, once: bool, **selection: Any) -> None:
    """Post events to a webhook, in order and at least once.

    Each is a CloudEvent, signed as Standard Webhooks describes. A failed post is repeated, with a growing pause.
    """
    with needs_extra("server"):
        from ledger.api.addresses import is_private
        from ledger.doors.webhooks import Forwarder, Receiver
    from ledger.maintenance.audit_files import read_text, tidy

    secrets = (tidy(read_text(secret_file)) if secret_file else os.environ.get(_SECRET, "")).split()
    if not (secrets or secret_file):
        raise click.UsageError(f"give --secret-file or set {_SECRET}; `openssl rand -base64 32` makes a secret")
    with closing(Receiver(url, secrets)) as receiver, open_ledger() as ledger:
        forwarder = Forwarder(ledger, receiver, on_failure=warn, **selection)
        warn(f"Forwarding to {receiver.origin}, as the consumer {forwarder.consumer}")
        if not is_private(receiver.address):
            warn("Events travel in the clear: use an https address.")
        if once:
            delivered = forwarder.run(after=after, follow=False)
            answer({"consumer": forwarder.consumer, "delivered": delivered}, f"Events delivered: {delivered:,}")
            return
        # Leaving by an exception saves the consumer's place.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            forwarder.run(after=after)


@subcommand("Audit", "schemas", "schemas claim.admitted", "schemas --out schemas")
@click.argument("event_type", required=False, metavar="[TYPE]", help="Print this type's schema.")
@click.option("--out", type=Path, metavar="DIR", help="Write a file for each type here.")
def schemas(event_type: str | None, out: Path | None) -> None:
    """List the types of event, or give their JSON Schemas."""
    if event_type is not None and event_type.lower() not in EVENT_TYPES:
        raise Invalid(f"should be one of {', '.join(sorted(EVENT_TYPES))}", "type")
    found = {name: event_schema(name) for name in ([event_type.lower()] if event_type else sorted(EVENT_TYPES))}
    if out:
        out.mkdir(parents=True, exist_ok=True)
        for name, schema in found.items():
            (out / f"{name}.json").write_bytes(orjson.dumps(schema, option=_PRETTY))
        answer({"written": len(found)}, f"Wrote {counted(len(found), 'schema')} to {out}.")
    elif event_type:
        write_json(orjson.dumps(found[event_type.lower()], option=_PRETTY))
    elif options.json:
        print_json(found)
    else:
        table(["type", "meaning"], [[name, each["description"].partition("\n")[0]] for name, each in found.items()])
