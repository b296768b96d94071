"""A ledger that a server holds, behind the same handle as one that is opened directly."""

import ssl
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from ledger.domain.errors import ERRORS, Forbidden, Invalid, LedgerError, Unavailable
from ledger.domain.roles import Caller
from ledger.engine.commit_queue import Request
from ledger.engine.operation import MAX_BATCH, MAX_OPERATION_BYTES, Operation, Result
from ledger.log.database import BUSY_SECONDS
from ledger.operations.rights.tokens import TOKEN_FORM

try:
    import httpx
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError("Ledger.connect needs: pip install 'memory-ledger[server]'", name=missing.name) from None

# Long enough for the server to say itself that storage is busy.
_TIMEOUT = httpx.Timeout(4 * BUSY_SECONDS, connect=10)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_BATCH_BYTES = MAX_OPERATION_BYTES // 2

# No account has this name, so no `as_account` can be mistaken for it.
TOKEN_HOLDER = Caller(account="")


class Remote:
    """Safe across threads. It connects on the first call, and never repeats one by itself."""

    def __init__(self, url: str, token: str) -> None:
        address = _address(url)
        if not isinstance(token, str) or not TOKEN_FORM.fullmatch(token := token.strip()):
            raise Forbidden("this is not a token; `memory-ledger token create` prints one", "token")
        self.location = str(address).rstrip("/")
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            timeout=_TIMEOUT,
            # Loading the trusted certificates takes longer than many calls, and plain HTTP has no use for them.
            verify=address.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            # A proxy that the environment names has no business with a token meant for this machine.
            trust_env=address.host not in _LOOPBACK,
        )

    def close(self) -> None:
        self._client.close()

    def perform(self, caller: Caller, operation: Operation) -> Result:
        if caller != TOKEN_HOLDER:
            raise Forbidden("over HTTP the token decides the account; connect with that account's token", "as")
        reply = self._post(operation.op, _encode(operation), writes=operation.writes)
        return operation.result_type().model_validate_json(reply.content)

    def perform_many(self, requests: Sequence[Request], *, keep_going: bool) -> Iterator[Result | LedgerError]:
        """Consecutive writes travel together, and share a commit."""
        for together, run in groupby(requests, lambda request: request[1].writes and request[0] == TOKEN_HOLDER):
            outcomes = self._write(run, keep_going) if together else map(self._attempt, run)  # noqa: B031
            for outcome in outcomes:
                yield outcome
                if not keep_going and isinstance(outcome, LedgerError):
                    return

    def _attempt(self, request: Request) -> Result | LedgerError:
        try:
            return self.perform(*request)
        except LedgerError as error:
            return error

    def _write(self, run: Iterable[Request], keep_going: bool) -> Iterator[Result | LedgerError]:
        for batch in _batches(operation for _, operation in run):
            if len(batch) == 1:
                yield self._attempt((TOKEN_HOLDER, batch[0][0]))
                continue
            requests = b",".join(body for _, body in batch)
            body = b'{"keep_going":%b,"requests":[%b]}' % (b"true" if keep_going else b"false", requests)
            try:
                outcomes = self._post("apply", body, writes=True).json()["outcomes"]
            except LedgerError as error:
                yield from [error] * len(batch)
                continue
            for (operation, _), outcome in zip(batch, outcomes, strict=keep_going):
                if outcome["ok"]:
                    yield operation.result_type().model_validate(outcome["result"])
                else:
                    yield ERRORS[outcome["error"]["code"]](outcome["error"]["message"], outcome["error"]["path"])

    def _post(self, op: str, body: bytes, *, writes: bool) -> httpx.Response:
        if self._client.is_closed:
            raise Unavailable(f"this handle on {self.location} is closed")
        try:
            reply = self._client.post(f"{self.location}/v1/{op}", content=body)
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


def _address(url: str) -> httpx.URL:
    malformed = Invalid("should be a server's address, such as http://127.0.0.1:8765", "url")
    try:
        address = httpx.URL(url)
    except (httpx.InvalidURL, TypeError):
        raise malformed from None
    if address.scheme not in ("http", "https") or not address.host or address.userinfo or address.query:
        raise malformed
    return address


def _encode(operation: Operation) -> bytes:
    # Validation spelt out every default, which could take a call that fits past the limit.
    return operation.model_dump_json(exclude_defaults=True).encode()


def _batches(operations: Iterable[Operation]) -> Iterator[list[tuple[Operation, bytes]]]:
    """Runs that each fit one request, with every operation's JSON as the pipe takes it."""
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
