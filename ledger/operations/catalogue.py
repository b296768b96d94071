"""The one catalogue of operations, from which every door is driven."""

from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from ledger.domain.errors import Invalid, first_fault
from ledger.domain.fields import Account, Scope
from ledger.domain.roles import Caller
from ledger.operations.audit.events import EventMethods
from ledger.operations.audit.methods import AuditMethods
from ledger.operations.base import Operation
from ledger.operations.claims import ClaimMethods
from ledger.operations.erasing import ErasingMethods
from ledger.operations.memories import MemoryMethods
from ledger.operations.methods import OPERATIONS, named
from ledger.operations.procedures import ProcedureMethods
from ledger.operations.recall.retrieval import RecallMethods
from ledger.operations.records.graph import GraphMethods
from ledger.operations.records.record import RecordMethods
from ledger.operations.reviews import ReviewMethods
from ledger.operations.rights.grants import GrantMethods
from ledger.operations.staging import StagingMethods
from ledger.operations.stewardship.browsing import StewardshipMethods
from ledger.operations.stewardship.stats import StatsMethods
from ledger.operations.transcripts import TranscriptMethods

__all__ = ["OPERATIONS", "Catalogue", "acting_as", "confined_to", "named", "parse_request"]


class Catalogue(
    MemoryMethods,
    RecallMethods,
    StagingMethods,
    ProcedureMethods,
    TranscriptMethods,
    ClaimMethods,
    ReviewMethods,
    RecordMethods,
    GraphMethods,
    GrantMethods,
    ErasingMethods,
    EventMethods,
    AuditMethods,
    StewardshipMethods,
    StatsMethods,
):
    """One typed method for each operation."""


_ACCOUNT = TypeAdapter(Account, config=ConfigDict(defer_build=True))
_SCOPE = TypeAdapter(Scope, config=ConfigDict(defer_build=True))


def _validated(adapter: TypeAdapter[str], value: object, field: str) -> str:
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        raise Invalid(first_fault(error).message, field) from None


def acting_as(caller: Caller, account: object) -> Caller:
    return caller._replace(account=_validated(_ACCOUNT, account, "as"))


def confined_to(caller: Caller, scope: object) -> Caller:
    return caller._replace(within=_validated(_SCOPE, scope, "scope"))


def parse_request(caller: Caller, request: Any) -> tuple[Caller, Operation]:
    """Reads the pipe's form of a call: an object with `op`, the fields, and perhaps `as`."""
    if not isinstance(request, dict):
        raise Invalid("an operation is a JSON object")
    fields = dict(request)
    operation = named(fields.pop("op", None))
    if (account := fields.pop("as", None)) is not None:
        caller = acting_as(caller, account)
    return caller, operation.parse(fields)
