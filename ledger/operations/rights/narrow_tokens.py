"""A narrow token is its parent and its bounds, encrypted under the ledger's secret. Nothing about it is stored.

It holds the parent itself, not the parent's id. Otherwise whoever has a backup, and so the secret, could forge one.
"""

import secrets
from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import datetime

from ledger.engine.operation import Model
from ledger.log.pseudonyms import Pseudonyms
from ledger.operations.rights.bounds import Bounds

NARROW_PREFIX = "mln_"
_NONCE_BYTES = 12


class Narrowing(Model):
    parent: str
    bounds: Bounds
    expires: datetime
    family: str
    """Shared with the tokens that are narrowed from this one, so that they share its rate limit."""


def _key(pseudonyms: Pseudonyms) -> bytes:
    # No scope's pseudonym is empty, so the log never holds this one.
    return bytes.fromhex(pseudonyms.key("", "", "narrow tokens"))


def seal(narrowing: Narrowing, pseudonyms: Pseudonyms) -> str:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    nonce, plain = secrets.token_bytes(_NONCE_BYTES), narrowing.model_dump_json(exclude_defaults=True).encode()
    sealed = nonce + AESGCM(_key(pseudonyms)).encrypt(nonce, plain, None)
    return NARROW_PREFIX + urlsafe_b64encode(sealed).decode().rstrip("=")


def unseal(token: str, pseudonyms: Pseudonyms) -> Narrowing | None:
    """Return None unless this ledger sealed the token."""
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    try:
        sealed = urlsafe_b64decode(token.removeprefix(NARROW_PREFIX) + "==")
        plain = AESGCM(_key(pseudonyms)).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        return Narrowing.model_validate_json(plain)
    except (ValueError, InvalidTag):
        return None
