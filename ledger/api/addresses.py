"""The addresses of other servers, and the HTTP client that calls one."""

import re
import ssl
from typing import Any

import httpx

from ledger.domain.errors import Invalid

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def parse_address(url: str, field: str = "url", *, plain: bool = True) -> httpx.URL:
    """Check an http or https address. A `plain` one has no user name and no query. No error quotes the address."""
    malformed = Invalid("should be a server's address, such as https://example.com or http://127.0.0.1:8765", field)
    try:
        address = httpx.URL(url)
    except (httpx.InvalidURL, TypeError):
        raise malformed from None
    if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65535:
        raise malformed
    if plain and (address.userinfo or address.query or address.fragment):
        raise malformed
    return address


def is_loopback(address: httpx.URL) -> bool:
    return address.host in _LOOPBACK


def is_private(address: httpx.URL) -> bool:
    """Say whether traffic to the address is encrypted or stays on this machine."""
    return address.scheme == "https" or is_loopback(address)


def client_for(address: httpx.URL, **options: Any) -> httpx.Client:
    """Make a client for one server. The client follows no redirect."""
    return httpx.Client(
        # Loading the trusted certificates takes longer than many calls, and plain HTTP has no use for them.
        verify=httpx.create_ssl_context() if address.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        # A secret meant for this machine must not go to a proxy that the environment names.
        trust_env=not is_loopback(address),
        **options,
    )


def retry_after(reply: httpx.Response) -> int | None:
    """Return the seconds that a reply asks its client to wait, at least one, or None if it names none."""
    seconds = reply.headers.get("retry-after", "")
    return max(int(seconds), 1) if re.fullmatch(r"[0-9]{1,9}", seconds) else None
