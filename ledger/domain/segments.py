"""Turns any name, such as a user id from another system, into one segment of a scope."""

import re
from functools import lru_cache
from unicodedata import is_normalized

from ledger.domain.errors import Invalid
from ledger.domain.scopes import CONTROL_CHARACTER, MAX_SEGMENT

_UNFIT = re.compile(rf"{CONTROL_CHARACTER.pattern}|[%/]|\A\s|\s\Z|\A\.\.?\Z")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


@lru_cache(maxsize=4096)
def scope_segment(name: str) -> str:
    """Escape a name as one scope segment. Distinct names stay distinct, and `urllib.parse.unquote` reverses it.

    Only `%` and what a segment cannot hold are escaped. Raises `Invalid` if the name is empty or too long.

        >>> f"acme/{scope_segment('https://example.org/ann')}"
        'acme/https:%2F%2Fexample.org%2Fann'
    """
    if not name or re.search("[\ud800-\udfff]", name):
        raise Invalid("a name that is empty, or holds a lone surrogate, cannot be a scope's segment")
    segment = _UNFIT.sub(_percent_encoded, name[: MAX_SEGMENT + 1])
    # Scopes are normalised, which would merge two names that differ only in their Unicode form.
    if not is_normalized("NFC", segment):
        segment = _NOT_ASCII.sub(_percent_encoded, segment)
    if len(segment) > MAX_SEGMENT:
        raise Invalid(f"{name[:40]!r}... is too long for a scope's segment, which holds {MAX_SEGMENT} characters")
    return segment


def _percent_encoded(found: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in found[0].encode())
