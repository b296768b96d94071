"""Single sign-on: an OpenID Connect provider says who is calling. Rights still come from grants alone."""

import hashlib
import hmac
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx
import jwt

from ledger.domain.errors import Forbidden, Invalid
from ledger.domain.roles import Caller
from ledger.doors.http.provider import Provider
from ledger.engine.callers import acting_as
from ledger.operations.rights.tokens import SIGNED_ON_PREFIX

# Public-key algorithms only: with a shared secret, whoever can verify a token can also forge one.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
# How far the provider's clock may run ahead. Expiry gets no such allowance.
_CLOCK_SKEW_SECONDS = 60
_CAUSES: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "has expired",
    jwt.ImmatureSignatureError: "is not valid yet",
    jwt.InvalidAudienceError: "is meant for another audience",
    jwt.InvalidIssuerError: "comes from another issuer",
    jwt.InvalidAlgorithmError: "is not signed with a public-key algorithm that its key allows",
    jwt.InvalidSignatureError: "is not signed by a key of the issuer",
    jwt.MissingRequiredClaimError: "lacks one of the claims iss, aud, exp and sub",
}


class Identity(NamedTuple):
    """Who the provider says is calling, until when, and the JWT that says so."""

    account: str
    expires: datetime
    token: str


class SignOn:
    """One issuer. Bearer JWTs need an `audience`, and the console needs a `client_id`. Every method may block.

    SignOn("https://login.example.com", audience="memory-ledger").verify_bearer(token).account
    """

    def __init__(
        self,
        issuer: str,
        *,
        audience: str | None = None,
        client_id: str | None = None,
        client_secret: str | None = None,
        claim: str = "sub",
    ) -> None:
        if not (audience or client_id):
            raise Invalid("sign-on needs an audience, for bearer tokens, or a client id, for the console")
        self.issuer = issuer
        self.audience = audience
        self.client_id = client_id
        self._client_secret = client_secret
        self._claim = claim
        self._provider = Provider(issuer)
        # A subject is unique only within its issuer, so the account's name holds both.
        self.account_prefix = f"{SIGNED_ON_PREFIX}{issuer.partition('://')[2].rstrip('/')}#"

    def verify_bearer(self, token: str) -> Identity:
        """Check a JWT that was sent to the API. Raises Forbidden, or Unavailable if the keys cannot be had."""
        if not self.audience:
            raise Forbidden("this server takes no JWTs as bearer tokens")
        return self._identity(token, self._claims(token, self.audience))

    def verify_id_token(self, token: str, nonce: str | None = None) -> Identity:
        """Check an ID token that was issued to the console."""
        claims = self._claims(token, self.client_id or "")
        if claims.get("azp", self.client_id) != self.client_id:
            raise Forbidden("this ID token was issued to another client")
        if nonce is not None and claims.get("nonce") != nonce:
            raise Forbidden("this ID token belongs to another sign-in")
        return self._identity(token, claims)

    def begin(self, redirect_uri: str) -> tuple[str, str]:
        """Start the authorisation code flow. Return where to send the browser, and a secret to keep for `finish`."""
        state, nonce, verifier = (secrets.token_urlsafe(32) for _ in range(3))
        parameters = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": redirect_uri,
            "scope": {"sub": "openid", "email": "openid email"}.get(self._claim, "openid profile"),
            "state": state,
            "nonce": nonce,
            "code_challenge": urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("="),
            "code_challenge_method": "S256",
        }
        url = httpx.URL(self._provider.metadata().authorization_endpoint).copy_merge_params(parameters)
        return str(url), " ".join([state, nonce, verifier, redirect_uri])

    def finish(self, pending: str, answer: Mapping[str, str]) -> Identity:
        """Complete the flow, given the secret from `begin` and the query with which the browser came back."""
        state, nonce, verifier, redirect_uri = pending.split(" ", 3)
        if not hmac.compare_digest(answer.get("state", "").encode(), state.encode()):
            raise Forbidden("this answer belongs to another sign-in; start again")
        if answer.get("iss", self.issuer) != self.issuer:
            raise Forbidden("this answer comes from another issuer")
        if "code" not in answer:
            raise Forbidden(f"the provider did not sign you in ({answer.get('error', 'no code')[:100]})")
        form = {
            "grant_type": "authorization_code",
            "code": answer["code"],
            "redirect_uri": redirect_uri,
            "code_verifier": verifier,
        }
        client_id = self.client_id or ""
        if self._client_secret:
            # RFC 6749 section 2.3.1 has both parts percent-encoded.
            token = self._provider.id_token(form, (quote(client_id, ""), quote(self._client_secret, "")))
        else:
            token = self._provider.id_token(form | {"client_id": client_id}, None)
        return self.verify_id_token(token, nonce)

    def _claims(self, token: str, audience: str) -> dict[str, Any]:
        try:
            header = jwt.get_unverified_header(token)
            if (algorithm := header.get("alg")) not in _ALGORITHMS:
                raise jwt.InvalidAlgorithmError
            # An unknown signature may come from a key that the provider has only just begun to use.
            try:
                return self._decode(token, audience, algorithm, self._provider.keys(header.get("kid")))
            except jwt.InvalidSignatureError:
                return self._decode(token, audience, algorithm, self._provider.keys(header.get("kid"), refresh=True))
        except (jwt.PyJWTError, UnicodeError) as error:
            raise Forbidden(f"this JWT {_CAUSES.get(type(error), 'is malformed')}") from None

    def _decode(self, token: str, audience: str, algorithm: str, keys: list[dict[str, Any]]) -> dict[str, Any]:
        for key in keys:
            if key.get("alg", algorithm) != algorithm:
                continue
            try:
                return jwt.decode(
                    token,
                    jwt.PyJWK(key, algorithm),
                    algorithms=[algorithm],
                    audience=audience,
                    issuer=self.issuer,
                    leeway=_CLOCK_SKEW_SECONDS,
                    options={"require": ["iss", "aud", "exp", "sub"]},
                )
            except (jwt.InvalidSignatureError, jwt.InvalidKeyError, jwt.PyJWKError):
                continue
        raise jwt.InvalidSignatureError

    def _identity(self, token: str, claims: dict[str, Any]) -> Identity:
        try:
            expires = datetime.fromtimestamp(int(claims["exp"]), UTC)
        except (ValueError, OverflowError, OSError):
            raise Forbidden("this JWT is malformed") from None
        if expires <= datetime.now(UTC):
            raise Forbidden("this JWT has expired")
        subject = claims.get(self._claim)
        if not (isinstance(subject, str) and subject):
            raise Forbidden(f"this JWT lacks the claim {self._claim}")
        if self._claim == "email" and claims.get("email_verified") is not True:
            raise Forbidden("the provider has not verified this email address")
        account = self.account_prefix + subject
        try:
            # Normalising a name could give two subjects one account.
            if acting_as(Caller(), account).account == account:
                return Identity(account, expires, token)
        except Invalid:
            pass
        raise Forbidden(f"this JWT's {self._claim} cannot be part of an account's name")
