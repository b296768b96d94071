"""One turn of an agent: all that it writes is published together, or not at all."""

import secrets
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ledger.domain.errors import Conflict, Invalid, LedgerError
from ledger.domain.fields import MAX_ITEMS
from ledger.domain.scopes import lineage
from ledger.engine.methods import Awaited, RestartableMethod
from ledger.operations.staging import Corrected, Correction, Stage, Staged

if TYPE_CHECKING:
    from ledger.api.ledger import Ledger


class _TurnMethods:
    @RestartableMethod
    def stage(self: Any, records: Sequence[Mapping[str, Any]], *, scope: str | None = None) -> Staged:
        """Stage memories in the turn's scope, or in one below it.

        turn.stage([{"text": "Bob asked about night trains"}], scope="acme/bob/chat-1")
        """
        staged: Staged = self._write(Stage, scope, {"records": records})
        return staged

    @RestartableMethod
    def remember(self: Any, /, **fields: Any) -> str:
        """Stage one memory, given the fields of `remember`, and return its id.

        turn.remember(text="Bob likes the window seat")
        """
        return str(self.stage([fields]).ids[0])

    @RestartableMethod
    def correction(
        self: Any, *, id: str, text: str, fields: dict[str, Any], salience: float | None = None
    ) -> Corrected:
        """Stage a person's own correction of their profile.

        turn.correction(id="correction:city", text="I live in Porto", fields={"city": "Porto"})
        """
        corrected: Corrected = self._write(
            Correction, None, {"id": id, "text": text, "fields": fields, "salience": salience}
        )
        return corrected


class Turn(_TurnMethods):
    """Notes the position when it begins, so that nothing it writes can undo a later `forget`."""

    def __init__(self, ledger: "Ledger", scope: str) -> None:
        start = ledger.position(scope)
        self.scope, self.since = scope, start.position
        self.batch = f"turn-{secrets.token_hex(12)}"
        self.run = start.run or self.batch
        self._ledger = ledger.run(self.run)
        self._open = True
        self._staged = False
        self._first_staged: dict[str, int] = {}
        # A cancelled task's write may still be running in its thread. The turn ends only after that write.
        self._one_at_a_time = threading.Lock()

    def _write(self, operation: type[Stage | Correction], scope: str | None, fields: dict[str, Any]) -> Any:
        write = operation.parse(fields | {"scope": scope or self.scope, "batch": self.batch, "since": self.since})
        if scope is not None and self.scope not in lineage(scope):
            raise Invalid(f"is outside the turn's scope, {self.scope!r}", "scope")
        with self._one_at_a_time:
            if not self._open:
                raise Conflict("this turn has ended")
            self._staged = True
            result = self._ledger.perform(write)
            # A discard takes all of a scope's batch, so the first write to each scope stands for the rest.
            self._first_staged.setdefault(write.scope, result.position)
            return result

    def publish(self) -> None:
        with self._one_at_a_time:
            self._open = False
            if self._staged:
                staged_at = list(self._first_staged.values())[:MAX_ITEMS]
                self._ledger.publish(self.scope, batch=self.batch, since=self.since, staged_at=staged_at)

    def discard(self) -> None:
        # The error that ended the turn matters more. What cannot be dropped now stays unseen, and `batches` lists it.
        with self._one_at_a_time, suppress(LedgerError):
            self._open = False
            if self._staged:
                self._ledger.discard(self.scope, batch=self.batch)


class AsyncTurn(_TurnMethods, Awaited):
    def __init__(self, blocking: Turn) -> None:
        self.blocking = blocking
        self.scope, self.since, self.batch, self.run = blocking.scope, blocking.since, blocking.batch, blocking.run
