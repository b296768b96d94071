"""The operations that the service answers: the catalogue, those behind the LangGraph store, and those on tokens."""

from ledger.doors.langgraph import items
from ledger.engine.operation import Operation
from ledger.operations.catalogue import OPERATIONS, named
from ledger.operations.rights.token_operations import TOKEN_OPERATIONS

SERVED: dict[str, type[Operation]] = OPERATIONS | items.OPERATIONS | TOKEN_OPERATIONS


def served(op: object) -> type[Operation]:
    """Look up an operation. Raises Invalid, with a hint, for an unknown name."""
    return SERVED.get(str(op).lower()) or named(op)
