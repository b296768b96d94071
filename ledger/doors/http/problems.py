"""Refusals as RFC 9457 problems."""

import json
from collections.abc import Mapping
from http import HTTPStatus

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from ledger.domain.errors import Conflict, Forbidden, Forgotten, Invalid, LedgerError, Limit, NotFound, Unavailable

MEDIA_TYPE = "application/problem+json"


class Unauthenticated(Forbidden):
    """The token is missing, unknown, expired or revoked."""


class TooLarge(Invalid):
    """The body is over 16 MiB, or holds over a million keys and values."""


class Stalled(Unavailable):
    """The body stopped arriving."""


class TooManyRequests(Limit):
    """The token is over its rate limit. Nothing was done, so the request can be sent again."""

    def __init__(self, message: str, retry_after: int = 1) -> None:
        super().__init__(message)
        self.retry_after = retry_after


STATUSES: dict[type[LedgerError], int] = {
    Unauthenticated: 401,
    Forbidden: 403,
    NotFound: 404,
    Stalled: 408,
    Conflict: 409,
    Forgotten: 410,
    TooLarge: 413,
    Invalid: 422,
    Limit: 429,
    Unavailable: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}


class Problem(BaseModel):
    """A refused call, as RFC 9457 describes it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause, for a person to read.")
    code: str = Field(description="invalid, forbidden, forgotten, not_found, conflict, limit, unavailable or internal.")
    path: str | None = Field(description="The field at fault, as in relations[0].why.")


def _respond(
    status: int, code: str, detail: str, path: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, code=code, path=path)
    # `json` escapes a lone surrogate, which a refusal may be quoting.
    return Response(json.dumps(vars(problem)), status, headers, MEDIA_TYPE)


def refusal(error: LedgerError) -> Response:
    status = next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES)
    headers = {"Retry-After": str(error.retry_after)} if isinstance(error, TooManyRequests) else _HEADERS.get(status)
    return _respond(status, error.code, error.message, error.path, headers)


async def on_refusal(request: Request, error: LedgerError) -> Response:
    return refusal(error)


async def on_wrong_address(prefix: str, request: Request, error: HTTPException) -> Response:
    # Never `not_found`, which a client would take to be about a memory.
    detail = f"{error.detail}; an operation is POST {prefix}/v1/{{op}}, as {prefix}/openapi.json describes"
    return _respond(error.status_code, Invalid.code, detail, headers=error.headers)


async def on_fault(request: Request, error: Exception) -> Response:
    return _respond(500, "internal", "the server failed; its log says where")
