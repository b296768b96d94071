"""The console for one person on their own machine."""

import secrets

from starlette.applications import Starlette
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.routing import Mount
from starlette.types import ASGIApp

from ledger.api.ledger import Ledger
from ledger.doors.console.app import create_console
from ledger.doors.console.sessions import LinkGate

LOOPBACK = "127.0.0.1"


def local_console(ledger: Ledger) -> tuple[ASGIApp, str]:
    """An app to serve on loopback, and the path of the link that signs in, once, as the handle's account."""
    gate = LinkGate(ledger.caller)
    # Browsers send a host's cookies to all its ports. Under a path that no other local server knows, ours stays here.
    base = "/" + secrets.token_hex(8)
    app = Starlette(routes=[Mount(base, create_console(ledger, gate))])
    # A page elsewhere can point its own name at loopback, but its requests then carry that name as their Host.
    guarded = TrustedHostMiddleware(app, allowed_hosts=[LOOPBACK, "localhost"], www_redirect=False)
    return guarded, f"{base}/sign-in?code={gate.code}"
