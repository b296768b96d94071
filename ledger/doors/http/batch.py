"""`POST /v1/apply`: many writes in one request."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ledger.api.handle import parse_and_perform
from ledger.domain.errors import Invalid, LedgerError, first_fault
from ledger.domain.fields import NULL_IS_ABSENT, Flag, without_nulls
from ledger.domain.roles import Caller
from ledger.doors.http.bodies import KEY_FIELD, KEY_HEADER
from ledger.doors.http.gate import Gate
from ledger.doors.http.served import SERVED, served
from ledger.engine.commit_queue import Request
from ledger.engine.operation import MAX_BATCH, Write

BATCH = "apply"


class BatchRequest(BaseModel):
    """Run up to 1,000 writes in order, many to a commit. Each succeeds or fails alone."""

    model_config = ConfigDict(extra="forbid")

    requests: list[Annotated[dict[str, Any], NULL_IS_ABSENT]] = Field(
        max_length=MAX_BATCH, fail_fast=True, description="Each is a write's body, with its name as `op`."
    )
    keep_going: Flag = Field(default=False, description="Go on after a refusal, rather than stop at the first.")


class Refusal(BaseModel):
    code: str
    message: str
    path: str | None


class BatchOutcome(BaseModel):
    ok: bool
    result: dict[str, Any] | None
    error: Refusal | None


class BatchResult(BaseModel):
    outcomes: list[BatchOutcome] = Field(description="One for each request that was tried, in order.")


def apply_batch(gate: Gate, caller: Caller, fields: dict[str, Any], key: str | None) -> str:
    """Run a batch, and return the JSON of a `BatchResult`."""
    if key is not None:
        raise Invalid(f"{BATCH} takes no {KEY_HEADER}; give each of its requests a key", KEY_FIELD)
    batch = _parse(fields)

    def parse(request: dict[str, Any]) -> Request:
        return caller, served(request.pop("op", None)).parse(request)

    outcomes = parse_and_perform(gate.engine, parse, batch.requests, keep_going=batch.keep_going)
    encoded = (
        json.dumps({"ok": False, "result": None, "error": gate.without_location(outcome).as_json()})
        if isinstance(outcome, LedgerError)
        else f'{{"ok":true,"result":{outcome.model_dump_json()},"error":null}}'
        for outcome in outcomes
    )
    return f'{{"outcomes":[{",".join(encoded)}]}}'


def _parse(fields: dict[str, Any]) -> BatchRequest:
    try:
        batch = BatchRequest.model_validate(without_nulls(fields))
    except ValidationError as error:
        raise first_fault(error) from None
    for index, request in enumerate(batch.requests):
        if "as" in request:
            raise Invalid("is not a known field: the token decides the account", f"requests[{index}].as")
        # A thousand listings would make a reply of any size.
        if not issubclass(SERVED.get(str(request.get("op")).lower(), Write), Write):
            raise Invalid("is a read, which needs a request of its own", f"requests[{index}].op")
    return batch
