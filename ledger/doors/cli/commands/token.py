"""`memory-ledger token`: who may call the HTTP service."""

import shlex
import sys
from typing import TYPE_CHECKING

import click

from ledger.domain.errors import Forbidden
from ledger.doors.cli.layout import table
from ledger.doors.cli.session import PROGRAM, open_ledger, options
from ledger.doors.cli.subcommands import Subcommand
from ledger.doors.cli.terminal import Styled, answer, print_json, say, warn

if TYPE_CHECKING:
    from ledger.api.ledger import Ledger
    from ledger.operations.rights.token_operations import NewToken


@click.group()
def _token() -> None:
    """Create, list and revoke the tokens that the HTTP service accepts."""


@_token.command()
@click.argument("account", help="The account that the token acts as.")
@click.option("--scope", required=True, help="Confines the account's rights to this subtree and what it inherits.")
@click.option("--expires", help="A span such as 12h or 90d, or an RFC 3339 time. By default, never.")
def create(account: str, scope: str, expires: str | None) -> None:
    """Print a new token, once."""
    with open_ledger(create=True) as ledger:
        made = ledger.create_token(account, scope=scope, expires=expires)
        answer(made, made.token)
        if not _has_a_role(ledger, made):
            grant = shlex.join([PROGRAM, "grant", made.scope, "--account", made.account, "--role", "writer"])
            reach = "can read only /metrics" if made.scope == "/" else "can do nothing"
            warn(f"{made.account} has no role there yet, so the token {reach}. To give one: {grant}")


def _has_a_role(ledger: "Ledger", token: "NewToken") -> bool:
    try:
        ledger.as_account(token.account).position(token.scope)
    except Forbidden:
        return False
    return True


@_token.command("list")
@click.option("--scope", default="/", help="Only those here and below.")
def list_tokens(scope: str) -> None:
    """List the tokens that have not been revoked."""
    with open_ledger() as ledger:
        tokens = ledger.tokens(scope)
    if options.json:
        print_json(tokens)
    elif not tokens.items:
        say("No tokens.")
    else:
        rows = (
            (each.id, each.account, each.scope, _time(each.issued), _time(each.expires), _state(each.expired))
            for each in tokens.items
        )
        table(["id", "account", "scope", "issued", "expires", "state"], rows)


def _time(stamp: str | None) -> str:
    return f"{stamp[:19]}Z" if stamp else "never"


def _state(expired: bool) -> Styled:
    return Styled("expired", "dim") if expired else Styled("active", "green")


@_token.command()
@click.argument("token", help="Its id in `token list`, the token itself, or - to read it from input.")
@click.option("--scope", default="/", help="With --as, a scope that holds it and that the account administers.")
def revoke(token: str, scope: str) -> None:
    """End a token. Every server refuses its next request."""
    given = (sys.stdin.readline(1_000) if token == "-" else token).strip()
    with open_ledger() as ledger:
        result = ledger.revoke_token(int(given) if given.isdecimal() and len(given) < 19 else given, scope=scope)
    answer(result, f"Revoked, at position {result.position}.")


token = Subcommand(_token, "Servers", ["token create support-bot --scope acme --expires 90d", "token list"])
