"""The operations that the service answers."""

from ledger.engine.operation import Operation
from ledger.operations.catalogue import OPERATIONS, named
from ledger.operations.rights.token_operations import TOKEN_OPERATIONS

SERVED: dict[str, type[Operation]] = OPERATIONS | TOKEN_OPERATIONS


def served(op: str) -> type[Operation]:
    """Look up an operation. Raises Invalid, with a hint, for an unknown name."""
    return SERVED.get(op) or named(op)
