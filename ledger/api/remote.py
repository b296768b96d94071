"""A ledger that a server holds, behind the same handle as one that is opened directly."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

try:
    import httpx
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError("Ledger.connect needs: pip install 'memory-ledger[server]'", name=missing.name) from None

from ledger.api.addresses import client_for, parse_address, retry_after
from ledger.api.headers import headers_of
from ledger.domain.errors import ERRORS, Forbidden, Invalid, LedgerError, Unavailable
from ledger.domain.roles import Caller
from ledger.engine.commit_queue import Request
from ledger.engine.operation import MAX_BATCH, Operation, Result
from ledger.engine.telemetry import trace_headers, traced, traced_each
from ledger.log.database import BUSY_SECONDS

# Long enough for the server to say itself that storage is busy.
_TIMEOUT = httpx.Timeout(4 * BUSY_SECONDS, connect=10)
# Under the sizes at which a server queues a body or counts its values.
_BATCH_BYTES = 900_000
_RATE_LIMIT_PATIENCE_SECONDS = 30
# One of the ledger's own tokens, or a JWT.
_TOKEN_FORM = re.compile(r"ml[tn]_[\w-]+|[\w-]+\.[\w-]+\.[\w-]+", re.ASCII)

# No account has this name, so no `as_account` can be mistaken for it.
TOKEN_HOLDER = Caller(account="")


class Remote:
    """Safe across threads. Connects on the first call, and repeats a call only to wait out the rate limit."""

    def __init__(self, url: str, token: str) -> None:
        address = parse_address(url)
        if not isinstance(token, str) or not _TOKEN_FORM.fullmatch(token := token.strip()):
            raise Forbidden("this is not a token; `memory-ledger token create` prints one", "token")
        self.location = str(address).rstrip("/")
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._client = client_for(address, headers=headers, timeout=_TIMEOUT)

    def close(self) -> None:
        self._client.close()

    def perform(self, caller: Caller, operation: Operation) -> Result:
        return traced(operation, self._perform, caller)

    def _perform(self, caller: Caller, operation: Operation) -> Result:
        reply = self._post(caller, operation.op, _encode(operation), writes=operation.writes)
        return operation.result_type().model_validate_json(reply.content)

    def perform_many(self, requests: Sequence[Request], *, keep_going: bool) -> Iterator[Result | LedgerError]:
        """Send one caller's consecutive writes together, so that they share a commit."""
        return traced_each(requests, self._perform_many(requests, keep_going))

    def _perform_many(self, requests: Sequence[Request], keep_going: bool) -> Iterator[Result | LedgerError]:
        for (caller, writes), group in groupby(requests, lambda request: (request[0], request[1].writes)):
            operations = [operation for _, operation in group]
            attempts = (self._attempt(caller, operation) for operation in operations)
            for outcome in self._write(caller, operations, keep_going) if writes else attempts:
                yield outcome
                if not keep_going and isinstance(outcome, LedgerError):
                    return

    def _attempt(self, caller: Caller, operation: Operation) -> Result | LedgerError:
        try:
            return self._perform(caller, operation)
        except LedgerError as error:
            return error

    def _write(self, caller: Caller, writes: list[Operation], keep_going: bool) -> Iterator[Result | LedgerError]:
        for batch in _batches(writes):
            if len(batch) == 1:
                yield self._attempt(caller, batch[0][0])
                continue
            requests = b",".join(body for _, body in batch)
            body = b'{"keep_going":%b,"requests":[%b]}' % (b"true" if keep_going else b"false", requests)
            try:
                outcomes = self._post(caller, "apply", body, writes=True).json()["outcomes"]
            except LedgerError as error:
                yield from [error] * len(batch)
                continue
            for (operation, _), outcome in zip(batch, outcomes, strict=keep_going):
                if outcome["ok"]:
                    yield operation.result_type().model_validate(outcome["result"])
                else:
                    yield ERRORS[outcome["error"]["code"]](outcome["error"]["message"], outcome["error"]["path"])

    def _send(self, op: str, body: bytes, headers: dict[str, str]) -> httpx.Response:
        """A 429 with `Retry-After` means that nothing was done, so any call can be sent again."""
        deadline = time.monotonic() + _RATE_LIMIT_PATIENCE_SECONDS
        while True:
            reply = self._client.post(f"{self.location}/v1/{op}", content=body, headers=headers)
            if reply.status_code != httpx.codes.TOO_MANY_REQUESTS:
                return reply
            if (wait := retry_after(reply)) is None or time.monotonic() + wait > deadline:
                return reply
            time.sleep(wait)

    def _post(self, caller: Caller, op: str, body: bytes, *, writes: bool) -> httpx.Response:
        if caller.account != TOKEN_HOLDER.account:
            raise Forbidden("over HTTP the token decides the account; connect with that account's token", "as")
        if self._client.is_closed:
            raise Unavailable(f"this handle on {self.location} is closed")
        try:
            reply = self._send(op, body, headers_of(caller) | trace_headers())
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout) as error:
            raise Unavailable(f"cannot reach {self.location}: {error}") from None
        except httpx.RequestError as error:
            doubt = "; the write may or may not be in the ledger, and a retry with the same idempotency key is safe"
            raise Unavailable(f"{self.location} did not answer ({error!r}){doubt if writes else ''}") from None
        kind = reply.headers.get("content-type", "").partition(";")[0]
        if reply.status_code == httpx.codes.OK and kind == "application/json":
            return reply
        problem: dict[str, Any] = reply.json() if kind == "application/problem+json" else {}
        if refusal := ERRORS.get(problem.get("code", "")):
            raise refusal(problem["detail"], problem["path"])
        answer = f"{self.location} answered {reply.status_code} {reply.reason_phrase}"
        if reply.is_server_error:
            raise Unavailable(answer)
        raise Invalid(f"{answer}, but not as a ledger would; check the URL", "url")


def _encode(operation: Operation) -> bytes:
    # Validation spelt out every default, which could take a call that fits past the limit.
    return operation.model_dump_json(exclude_defaults=True).encode()


def _batches(operations: Iterable[Operation]) -> Iterator[list[tuple[Operation, bytes]]]:
    """Split the operations into groups that each fit one request, and encode each operation as the pipe takes it."""
    batch: list[tuple[Operation, bytes]] = []
    size = 0
    for operation in operations:
        body = b'{"op":"%b",%b' % (operation.op.encode(), _encode(operation)[1:])
        if batch and (size + len(body) > _BATCH_BYTES or len(batch) == MAX_BATCH):
            yield batch
            batch, size = [], 0
        batch.append((operation, body))
        size += len(body)
    yield batch
