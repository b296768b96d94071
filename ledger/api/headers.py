"""The request headers that carry a caller's bounds. Each value is percent-encoded UTF-8."""

from collections.abc import Mapping
from urllib.parse import quote, unquote_to_bytes

from ledger.domain.errors import Invalid
from ledger.domain.roles import Caller
from ledger.operations.rights.bounds import Bounds

HEADERS = {
    "scope": "Memory-Ledger-Scope",
    "role": "Memory-Ledger-Role",
    "read_only": "Memory-Ledger-Read-Only",
    "run": "Memory-Ledger-Run",
}


def headers_of(caller: Caller) -> dict[str, str]:
    return {HEADERS[field]: "true" if value is True else quote(value) for field, value in Bounds.of(caller) if value}


def bounds_in(headers: Mapping[str, str]) -> Bounds | None:
    """Read the bounds from headers that were decoded as ASGI frameworks do: names in lower case, values as Latin-1."""
    sent = set(headers)
    given = {
        field: unquote_to_bytes(headers[name].encode("latin-1")).decode(errors="surrogateescape")
        for field, name in HEADERS.items()
        if name.lower() in sent
    }
    try:
        return Bounds.parse(**given) if given else None
    except Invalid as error:
        raise Invalid(error.message, HEADERS[error.path or ""]) from None
