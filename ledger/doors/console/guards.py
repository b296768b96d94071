"""Security headers, and the checks on a posted form."""

import hmac
from urllib.parse import parse_qsl

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger.domain.errors import Forbidden, Invalid
from ledger.doors.console.forms import Form

# Room for the longest text, at twelve bytes a character once it is percent-encoded.
MAX_FORM_BYTES = 2 * 2**20
MAX_FORM_FIELDS = 200

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Hardened:
    """Adds the security headers. Pages are never cached, since what they show may be erased."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                # Only static files have an ETag, and their URLs change with their content.
                headers["Cache-Control"] = "max-age=86400" if "etag" in headers else "no-store"
            await send(message)

        await self.app(scope, receive, send_hardened)


def same_secret(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(), expected.encode())


def is_https(request: Request) -> bool:
    """Behind a proxy that ends TLS, only a header says so. A false one can only make the caller's cookie stricter."""
    claims = (request.url.scheme, request.headers.get("origin", ""), request.headers.get("x-forwarded-proto", ""))
    return any(claim.startswith("https") for claim in claims)


def _from_another_site(request: Request) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


async def posted_form(request: Request) -> Form:
    if _from_another_site(request):
        raise Forbidden("this form was sent from another site")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_FORM_BYTES:
            raise Invalid("a form is at most 2 MiB")
    try:
        fields = parse_qsl(body.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FORM_FIELDS)
    except ValueError:
        raise Invalid(f"a form is UTF-8, and has at most {MAX_FORM_FIELDS} fields") from None
    # Browsers send each typed line end as CRLF.
    return Form([(name, value.replace("\r\n", "\n")) for name, value in fields])
