"""The console for one person on their own machine."""

import secrets
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.routing import Mount
from starlette.types import ASGIApp

from ledger.api.ledger import Ledger
from ledger.domain.roles import Caller
from ledger.doors.console.app import create_console
from ledger.doors.console.credentials import LinkCredentials, derived_key

LOOPBACK = "127.0.0.1"


def local_console(ledger: Ledger, port: int, key: Path | None = None) -> tuple[ASGIApp, str]:
    """Return an app to serve on loopback, and the path of the link that signs in, once, as the handle's account."""
    credentials, owner = LinkCredentials(ledger.caller), Ledger(ledger.backend, Caller())
    checkpoint = partial(owner.checkpoint, key) if key else None
    if checkpoint:
        # A bad key is refused now, and not at the first proof.
        checkpoint()
    # Browsers send a host's cookies to all its ports, so the path is one that no other local server can know.
    # On a fixed port it stays the same, so that addresses outlive the process. Each port has its own, so that an old
    # address never carries the cookie to whoever has since taken its port.
    base = "/" + (derived_key(owner.engine, f"console path {port}") if port else secrets.token_bytes(8))[:8].hex()
    app = Starlette(routes=[Mount(base, create_console(owner, credentials, checkpoint=checkpoint))])
    # A page elsewhere can point its own name at loopback, but its requests then carry that name as their Host.
    guarded = TrustedHostMiddleware(app, allowed_hosts=[LOOPBACK, "localhost"], www_redirect=False)
    return guarded, f"{base}/sign-in?code={credentials.code}"
