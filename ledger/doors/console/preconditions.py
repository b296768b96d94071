"""Writes that go ahead only if the ledger still matches the page that asked for them."""

from collections.abc import Callable
from functools import cache
from typing import Any

from ledger.domain.decision import Decision
from ledger.domain.errors import Conflict
from ledger.engine.call import Call
from ledger.engine.operation import Write


def changed() -> Conflict:
    return Conflict("it has changed", "unchanged_since")


@cache
def with_preconditions(operation: Any) -> type[Write]:
    """Return the same operation with two more fields. Each is run under the write lock, and may raise Conflict."""

    class Conditional(operation):  # type: ignore[misc]
        check_state: Callable[[Call], None] = lambda call: None
        check_result: Callable[[Any], None] = lambda result: None
        """Is given the result that the write would have."""

        def decide(self, call: Call) -> Decision:
            self.check_state(call)
            decision: Decision = super().decide(call)
            self.check_result(self.answer(call, decision))
            return decision

    return Conditional
