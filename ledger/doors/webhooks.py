"""Posting the log to a webhook: CloudEvents signed as Standard Webhooks, in order and at least once."""

import hashlib
import random
import time
from base64 import b64decode
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import count, islice
from typing import Any

import httpx
import orjson
from standardwebhooks import Webhook

from ledger.api.addresses import client_for, parse_address, retry_after
from ledger.api.ledger import Ledger
from ledger.domain.errors import Conflict, Invalid, Unavailable
from ledger.domain.events.erasures import ERASURES
from ledger.domain.roles import Caller
from ledger.domain.scopes import ROOT
from ledger.engine.callers import confined_to
from ledger.log import reading
from ledger.maintenance import consumers
from ledger.maintenance.feed import cloud_event, ledger_urn
from ledger.operations.audit.events import EventView
from projections import memories

FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 300.0
_TIMEOUT_SECONDS = 20
_MIN_SECRET_BYTES = 24


class Receiver:
    """The other end of a webhook. `secrets` holds one secret, or several while the receiver changes over."""

    def __init__(self, url: str, secrets: Sequence[str]) -> None:
        self.address = parse_address(url, plain=False)
        self.origin = f"{self.address.scheme}://{self.address.netloc.decode()}"
        """Fit to show. The rest of a webhook's address is often a secret."""
        self._signers = [Webhook(_key(secret)) for secret in secrets or [""]]
        self._client = client_for(self.address, timeout=_TIMEOUT_SECONDS)

    def close(self) -> None:
        self._client.close()

    def post(self, id: str, body: bytes) -> httpx.Response:
        """Sign and send one message. Raises Unavailable if there is no reply."""
        now = datetime.now(UTC)
        headers = {
            "Content-Type": "application/cloudevents+json",
            "webhook-id": id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signer.sign(id, now, body.decode()) for signer in self._signers),
        }
        try:
            with self._client.stream("POST", self.address, content=body, headers=headers) as reply:
                # Reading a short reply to its end keeps the connection open. A long one is abandoned.
                for _ in islice(reply.iter_raw(), 4):
                    pass
        except httpx.HTTPError as error:
            raise Unavailable(f"{self.origin} did not answer ({type(error).__name__}: {error})") from None
        return reply


def _key(secret: str) -> bytes:
    encoded = secret.removeprefix("whsec_")
    try:
        key = b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < _MIN_SECRET_BYTES:
        raise Invalid("should be at least 24 random bytes in base64, as from `openssl rand -base64 32`", "secret")
    return key


class Forwarder:
    """A named consumer of the log that posts each event to a receiver. It needs direct access to the database.

    Forwarder(ledger, Receiver("https://example.com/hook", [secret]), types=["claim.challenged"]).run()
    """

    def __init__(
        self,
        ledger: Ledger,
        receiver: Receiver,
        *,
        scope: str = ROOT,
        types: Sequence[str] = (),
        consumer: str | None = None,
        content: bool = False,
        on_failure: Callable[[str], object] = lambda message: None,
    ) -> None:
        self._ledger = ledger
        self._engine = ledger.engine
        self._receiver = receiver
        self._scope = self._engine.pseudonyms.scope(confined_to(Caller(), scope).within)
        self._types = sorted({name.lower() for name in types})
        self._content = content
        self._on_failure = on_failure
        self._source = ledger_urn(self._engine)
        # Two selections must not share a position, or each would skip the other's events.
        self.consumer = consumer or f"forward-{_fingerprint(receiver.address, self._scope, *self._types)[:12]}"

    def run(self, *, after: int | None = None, follow: bool = True) -> int:
        """Deliver from the saved position, and return how many were delivered. A new consumer begins `after`."""
        database, delivered = self._engine.database, 0
        with database.reading() as sql:
            is_new = self.consumer not in consumers.positions(sql)
        with self._ledger.subscribe(consumer=self.consumer, types=self._types or None, follow=follow) as feed:
            if is_new:
                if after and after > (head := self._ledger.position(ROOT).position):
                    raise Invalid(f"{after} is beyond the log, which ends at {head}", "after")
                # Saved at once, so that a receiver which never answers shows as lag.
                consumers.save_position(database, self.consumer, after or 0)
            for event in feed:
                if self._concerns(event):
                    self._deliver(event)
                    delivered += 1
        return delivered

    def _concerns(self, event: EventView) -> bool:
        scope = event.scope if event.scope.startswith(ROOT) else self._engine.pseudonyms.scope(event.scope)
        # A copy of one scope must also hear of the erasures above it, which may reach it.
        erases_from_above = event.type in ERASURES and self._scope.startswith(scope)
        return erases_from_above or scope.startswith(self._scope)

    def _deliver(self, event: EventView) -> None:
        # A restored ledger gives a position to another event, which a receiver must not drop as a repeat.
        id = f"msg_{_fingerprint(self._source, event.position, event.time)[:32]}"
        for attempt in count():
            pause = FIRST_PAUSE_SECONDS * 2 ** min(attempt, 20) * random.uniform(0.8, 1)
            try:
                reply = self._receiver.post(id, orjson.dumps(self._message(event.position)))
            except Unavailable as error:
                cause = error.message
            else:
                if reply.is_success:
                    return
                cause = f"{self._receiver.origin} answered {reply.status_code}"
                if reply.status_code == httpx.codes.GONE:
                    raise Conflict(f"{cause}, which asks for no more events; event {event.position} was not delivered")
                cause += ", a redirect, which is never followed" if reply.is_redirect else ""
                pause = max(pause, retry_after(reply) or 0)
            pause = min(pause, LONGEST_PAUSE_SECONDS)
            self._on_failure(f"Event {event.position}: {cause}. Trying again in {pause:.0f} s.")
            time.sleep(pause)

    def _message(self, position: int) -> dict[str, Any]:
        """Read the event for each attempt, so that a retry never sends what has been erased meanwhile."""
        with self._engine.database.reading() as sql:
            envelope = reading.envelopes_at(sql, [position])[position]
            is_review = envelope["type"].startswith(("claim.", "challenge."))
            claims = memories.by_streams(sql, [envelope["stream"]], position) if is_review else {}
        if self._content:
            (view,) = self._ledger.log(ROOT, after=position - 1, limit=1).items
        else:
            view = EventView.model_validate({**envelope, "content": None})
        message = cloud_event(view, self._source) | {"scopeid": envelope["scope"]}
        if claim := claims.get(envelope["stream"]):
            message["claimstatus"] = claim.status
        return message


def _fingerprint(*parts: object) -> str:
    return hashlib.sha256("\n".join(map(str, parts)).encode()).hexdigest()
