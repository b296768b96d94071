"""`memory-ledger serve`: the HTTP service."""

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ledger.domain.errors import LedgerError
from ledger.doors.cli.session import PROGRAM, needs_extra, options
from ledger.doors.cli.subcommands import subcommand
from ledger.doors.cli.terminal import warn

if TYPE_CHECKING:
    from ledger.api.ledger import Ledger
    from ledger.doors.http.sign_on import SignOn

_CLIENT_SECRET = "MEMORY_LEDGER_OIDC_CLIENT_SECRET"


@subcommand("Servers", "serve --port 8765", "serve --ledger eu=eu.db --ledger us=us.db --access-log")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="With 0, any free port.")
@click.option("--ledger", "hosted", multiple=True, metavar="NAME=DB", help="Serve DB under /NAME/, in place of --db.")
@click.option(
    "--key",
    type=Path,
    metavar="FILE",
    help="Publish checkpoints signed with this key. With --ledger, a folder that has NAME.key for each.",
)
@click.option(
    "--journal",
    type=Path,
    metavar="FILE",
    help="Keep the journal of erasures, which a restore repeats, in this file. With --ledger, a folder for them.",
)
@click.option(
    "--rate-limit",
    type=click.IntRange(0, 10**9),
    default=1_000,
    show_default=True,
    help="Requests a second for each token, or 0 for no limit.",
)
@click.option(
    "--max-connections",
    type=click.IntRange(1),
    help="The most connections to one PostgreSQL server, for all ledgers together. By default, 16.",
)
@click.option("--access-log", is_flag=True, help="Print a line of JSON for each request, with no content.")
@click.option("--open-metrics", is_flag=True, help="Serve /metrics with no token.")
@click.option("--allow-origin", "allowed_origins", multiple=True, metavar="URL", help="Let its pages call /mcp.")
@click.option("--allow-erase", is_flag=True, help="Offer models delete_record over MCP.")
@click.option("--oidc-issuer", metavar="URL", help="The OpenID Connect provider, for single sign-on.")
@click.option("--oidc-audience", metavar="TEXT", help="Take the issuer's JWTs for this audience as bearer tokens.")
@click.option("--oidc-client-id", metavar="TEXT", help=f"Sign in to the console. A secret goes in {_CLIENT_SECRET}.")
@click.option("--oidc-claim", metavar="NAME", help="The claim that names the account. By default, sub.")
def serve(
    host: str,
    port: int,
    hosted: tuple[str, ...],
    key: Path | None,
    journal: Path | None,
    access_log: bool,
    **chosen: Any,
) -> None:
    """Serve the ledger over HTTP, to holders of its tokens."""
    if not host.strip():
        # To the operating system it means every address, which an unset variable must never ask for.
        raise click.BadParameter("cannot be blank", param_hint="--host")
    if options.account is not None:
        raise click.UsageError("--as has no meaning here: each request's token decides the account")
    with needs_extra("server"):
        from ledger.doors.http import Settings, create_app, host_many
        from ledger.doors.http.server import Server, log_requests
    from ledger.doors.tracing import export_spans
    from ledger.log.pool import limit_connections
    from ledger.maintenance.checkpoints import signing_key

    if most := chosen.pop("max_connections"):
        limit_connections(most)
    sign_on = _sign_on(*(chosen.pop(f"oidc_{name}") for name in ("issuer", "audience", "client_id", "claim")))
    settings = Settings(sign_on=sign_on, **chosen)
    locations = _locations(hosted) or {"": options.db}
    keys = {name: _file_for(name, key, "key") for name in locations if key}
    if len({signing_key(file).name for file in keys.values()}) < len(keys):
        raise click.BadParameter("each ledger needs a key with a name of its own", param_hint="--key")
    export_spans()
    with ExitStack() as opened:
        ledgers = {name: opened.enter_context(_open(name, db)) for name, db in locations.items()}
        for name, ledger in ledgers.items():
            if journal:
                opened.enter_context(ledger.keeping_journal(_file_for(name, journal, "erasures")))
            opened.enter_context(ledger.embedding_in_background())
        with needs_extra("server"):
            apps = {name: create_app(each, replace(settings, key=keys.get(name))) for name, each in ledgers.items()}
        server = Server(host_many(apps) if hosted else apps[""], host, port)
        server.take_over_process()
        if access_log:
            log_requests()
        for name, ledger in ledgers.items():
            url = f"{server.url}/{name}".rstrip("/")
            warn(f"Serving {ledger.engine.database.location} on {url} (console: {url}/console/)")
            if not sign_on and all(token.expired for token in ledger.tokens().items):
                warn(f"No one can call it yet. Run: {PROGRAM} token create ACCOUNT --scope SCOPE")
        if not server.is_local:
            warn("Tokens and memories travel in the clear: put a proxy that speaks TLS in front of this address.")
        server.run()


def _locations(hosted: tuple[str, ...]) -> dict[str, str | None]:
    from ledger.doors.http.app import check_ledger_name

    if hosted and options.db:
        raise click.UsageError("give either --db or --ledger")
    locations: dict[str, str | None] = {}
    for name, _, db in (each.partition("=") for each in hosted):
        # No message quotes the value, which may hold a password.
        if not db.strip() or check_ledger_name(name) in locations:
            raise click.BadParameter("should be NAME=DB, with each name given once", param_hint="--ledger")
        locations[name] = db
    return locations


def _file_for(name: str, path: Path, suffix: str) -> Path:
    """An option names a file for a lone ledger, and a folder for named ones."""
    return path / f"{name}.{suffix}" if name else path


def _open(name: str, db: str | None) -> "Ledger":
    from ledger.api.ledger import Ledger

    try:
        return Ledger.open(db)
    except LedgerError as error:
        error.path = name or error.path
        raise


def _sign_on(issuer: str | None, audience: str | None, client_id: str | None, claim: str | None) -> "SignOn | None":
    if issuer is None:
        if audience or client_id or claim:
            raise click.UsageError("the --oidc options need --oidc-issuer")
        return None
    with needs_extra("server"):
        from ledger.doors.http.sign_on import SignOn

    secret = os.environ.get(_CLIENT_SECRET)
    return SignOn(issuer, audience=audience, client_id=client_id, client_secret=secret, claim=claim or "sub")
