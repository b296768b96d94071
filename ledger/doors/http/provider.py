"""Calls to an OpenID Connect provider: its metadata, its keys and its token endpoint."""

import logging
import threading
import time
from typing import Any

import httpx
from pydantic import BaseModel, ValidationError

from ledger.api.addresses import client_for, is_private, parse_address
from ledger.domain.errors import Forbidden, Invalid, Unavailable

REFRESH_SECONDS = 300.0
"""How long a withdrawn key can go on working while the provider is up."""
RETRY_SECONDS = 2.0
"""The pause after a fetch that failed or that a token caused, so that forged tokens cannot flood the provider."""
OUTAGE_SECONDS = 24 * 3600.0
"""How long the last keys are trusted while the provider is down."""
_TIMEOUT_SECONDS = 5

_log = logging.getLogger(__name__)


class Metadata(BaseModel):
    issuer: str
    jwks_uri: str
    # An issuer of workload tokens, such as Kubernetes, has neither.
    authorization_endpoint: str = ""
    token_endpoint: str = ""


class _KeySet(BaseModel):
    keys: list[dict[str, Any]]


class Provider:
    """Safe across threads. The provider is first called when it is needed, so a server starts while it is down."""

    def __init__(self, issuer: str) -> None:
        address = parse_address(issuer, "issuer")
        if not is_private(address):
            raise Invalid("should begin with https://, since its keys decide who gets in", "issuer")
        self._issuer = issuer
        self._client = client_for(address, timeout=_TIMEOUT_SECONDS)
        self._fetching = threading.Lock()
        self._metadata: Metadata | None = None
        self._keys: list[dict[str, Any]] = []
        self._fetched_at = self._paused_at = float("-inf")
        self._failure: str | None = None

    def metadata(self) -> Metadata:
        self._update(refresh=False)
        if not (self._metadata and self._metadata.authorization_endpoint and self._metadata.token_endpoint):
            raise Unavailable("the sign-on provider does not offer the authorisation code flow")
        return self._metadata

    def keys(self, key_id: str | None, *, refresh: bool = False) -> list[dict[str, Any]]:
        """List the signing keys with this id, as JWKs; with no id, all signing keys."""
        self._update(refresh=refresh)
        return [key for key in self._keys if key.get("use", "sig") == "sig" and key_id in (None, key.get("kid"))]

    def id_token(self, form: dict[str, str], login: tuple[str, str] | None) -> str:
        """Trade an authorisation code for an ID token, which is not yet verified."""
        try:
            reply = self._client.post(self.metadata().token_endpoint, data=form, auth=login or httpx.USE_CLIENT_DEFAULT)
            answer = dict(reply.json()) if reply.is_success or reply.is_client_error else None
        except (httpx.HTTPError, ValueError, TypeError):
            answer = None
        if answer is None:
            raise Unavailable("the sign-on provider did not answer; try again")
        if not isinstance(token := answer.get("id_token"), str):
            raise Forbidden(f"the provider refused the sign-in ({str(answer.get('error', 'no ID token'))[:100]})")
        return token

    def _update(self, *, refresh: bool) -> None:
        age = time.monotonic() - self._fetched_at
        must_wait = refresh or age > OUTAGE_SECONDS
        # During an outage one thread tries again, and the others answer at once.
        if (must_wait or age > REFRESH_SECONDS) and self._fetching.acquire(blocking=must_wait and not self._failure):
            try:
                now = time.monotonic()
                if now > self._paused_at + RETRY_SECONDS and (refresh or now > self._fetched_at + REFRESH_SECONDS):
                    self._fetch()
                    if refresh or self._failure:
                        self._paused_at = time.monotonic()
            finally:
                self._fetching.release()
        if must_wait and self._failure:
            raise Unavailable("the sign-on provider's keys cannot be fetched just now; the server's log has the cause")

    def _fetch(self) -> None:
        try:
            metadata = Metadata.model_validate_json(
                self._get(f"{self._issuer.rstrip('/')}/.well-known/openid-configuration")
            )
            if metadata.issuer != self._issuer:
                raise Invalid(f"it calls itself {metadata.issuer[:200]!r}, and the issuer must match exactly")
            for url in filter(None, (metadata.jwks_uri, metadata.authorization_endpoint, metadata.token_endpoint)):
                if not is_private(parse_address(url, "an endpoint", plain=False)):
                    raise Invalid("one of its endpoints does not use https")
            self._keys = _KeySet.model_validate_json(self._get(metadata.jwks_uri)).keys
            self._metadata, self._fetched_at, self._failure = metadata, time.monotonic(), None
        except (httpx.HTTPError, Invalid, ValidationError) as error:
            self._failure = "it does not answer as a provider" if isinstance(error, ValidationError) else repr(error)
            _log.warning("cannot fetch the keys of %s: %s", self._issuer, self._failure)

    def _get(self, url: str) -> bytes:
        return self._client.get(url).raise_for_status().content
