"""Namespaces as scopes, and keys as ids. An ordinary name is kept as it is; distinct names stay distinct."""

import re
from functools import lru_cache
from hashlib import sha256
from unicodedata import is_normalized

from langgraph.store.base import InvalidNamespaceError
from pydantic import TypeAdapter, ValidationError

from ledger.domain.fields import MemoryId
from ledger.domain.scopes import CONTROL_CHARACTER, ROOT, parse_scope

Namespace = tuple[str, ...]

# LangGraph allows no period in a label, so periods are free to mark an escape: `a/b` becomes `a.2f.b`.
_ESCAPE = re.compile(r"\.([0-9a-f]{1,5}|10[0-9a-f]{4})\.")
_UNFIT = re.compile(rf"{CONTROL_CHARACTER.pattern}|[/\ud800-\udfff]|\A\s|\s\Z")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_HASHED_KEY = "langgraph:"
_ID = TypeAdapter(MemoryId)


def _escape(match: re.Match[str]) -> str:
    return f".{ord(match[0]):x}."


def _segment(label: str) -> str:
    segment = _UNFIT.sub(_escape, label)
    return segment if is_normalized("NFC", segment) else _NOT_ASCII.sub(_escape, segment)


def _label(segment: str) -> str:
    """A scope that was made through another door may hold periods of its own."""
    label = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), segment)
    return label if _segment(label) == segment else segment


@lru_cache(maxsize=4096)
def scope_of(base: str, namespace: Namespace) -> str:
    segments = [*([] if base == ROOT else [base]), *map(_segment, namespace)]
    try:
        return parse_scope("/".join(segments) or ROOT)
    except ValueError as error:
        raise InvalidNamespaceError(f"The namespace {namespace!r:.200} does not fit a scope: it {error}.") from None


@lru_cache(maxsize=4096)
def namespace_of(base: str, path: str) -> Namespace:
    below = path if base == ROOT else path[len(base) + 1 :]
    return tuple(map(_label, below.split("/"))) if below else ()


def id_of(key: str) -> str:
    """A key that is no valid id, or that the ledger would normalise, is known by its hash."""
    try:
        if _ID.validate_python(key) == key and not key.startswith(_HASHED_KEY):
            return key
    except ValidationError:
        pass
    return _HASHED_KEY + sha256(key.encode(errors="surrogatepass")).hexdigest()
