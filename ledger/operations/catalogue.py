"""The one catalogue of operations, from which every door is driven."""

from typing import Any

from ledger.domain.errors import Invalid
from ledger.domain.roles import Caller
from ledger.engine.callers import acting_as
from ledger.engine.operation import Operation
from ledger.operations.audit.events import EventMethods
from ledger.operations.audit.methods import AuditMethods
from ledger.operations.claims import ClaimMethods
from ledger.operations.dump import DumpMethods
from ledger.operations.erasing import ErasingMethods
from ledger.operations.families import each_operation
from ledger.operations.forgetting import ForgettingMethods
from ledger.operations.hiding import HidingMethods
from ledger.operations.inventory import InventoryMethods
from ledger.operations.memories import MemoryMethods
from ledger.operations.policy import PolicyMethods
from ledger.operations.procedures import ProcedureMethods
from ledger.operations.recall.retrieval import RecallMethods
from ledger.operations.records.graph import GraphMethods
from ledger.operations.records.record import RecordMethods
from ledger.operations.repair.revert import RepairMethods
from ledger.operations.retention.sweep import RetentionMethods
from ledger.operations.reviews import ReviewMethods
from ledger.operations.rights.grants import GrantMethods
from ledger.operations.staging import StagingMethods
from ledger.operations.stewardship.browsing import StewardshipMethods
from ledger.operations.stewardship.stats import StatsMethods
from ledger.operations.transcripts import TranscriptMethods


class Catalogue(
    MemoryMethods,
    InventoryMethods,
    RecallMethods,
    StagingMethods,
    ProcedureMethods,
    TranscriptMethods,
    ClaimMethods,
    ReviewMethods,
    RecordMethods,
    GraphMethods,
    GrantMethods,
    HidingMethods,
    RepairMethods,
    PolicyMethods,
    RetentionMethods,
    ErasingMethods,
    ForgettingMethods,
    DumpMethods,
    EventMethods,
    AuditMethods,
    StewardshipMethods,
    StatsMethods,
):
    """One typed method for each operation."""


OPERATIONS = {operation.op: operation for operation, _ in each_operation()}


def named(op: object) -> type[Operation]:
    if isinstance(op, str) and (operation := OPERATIONS.get(op) or OPERATIONS.get(op.lower())):
        return operation
    if op is None:
        raise Invalid("is required", "op")
    from difflib import get_close_matches

    hint = "".join(f"; did you mean {name}?" for name in get_close_matches(str(op)[:100], OPERATIONS, 1))
    raise Invalid(f"{str(op)[:100]!r} is not an operation{hint}", "op")


def parse_request(caller: Caller, request: Any) -> tuple[Caller, Operation]:
    """Reads the pipe's form of a call: an object with `op`, the fields, and perhaps `as`."""
    if not isinstance(request, dict):
        raise Invalid("an operation is a JSON object")
    fields = dict(request)
    operation = named(fields.pop("op", None))
    if (account := fields.pop("as", None)) is not None:
        caller = acting_as(caller, account)
    return caller, operation.parse(fields)
