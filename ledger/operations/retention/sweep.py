"""The sweep, which erases what is due in many short writes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from pydantic import Field

from ledger.domain.decision import Decision
from ledger.domain.memory import MemoryRow
from ledger.engine.call import Call
from ledger.engine.methods import method
from ledger.engine.operation import ErasureResult, Stepwise, Write
from ledger.operations.authorship import may_delete
from ledger.operations.cascade import cascade
from ledger.operations.deletion import Deletion
from ledger.operations.retention import due
from projections import memories

_MEMORIES_PER_STEP = 100
_MESSAGES_PER_STEP = 1_000


class Swept(ErasureResult):
    memories: int = 0
    messages: int = 0
    held: int = Field(default=0, description="Memories and messages that are due, and that a legal hold keeps.")


class _Step(Write):
    op = "sweep"
    needs = "admin"
    reads_subtree = True

    streams: Sequence[int] = ()
    positions: Sequence[int] = ()

    def survey(self, call: Call) -> tuple[list[MemoryRow], dict[int, str], int]:
        """The memories and the messages to erase now, and how many more a hold keeps."""
        rows = due.due_memories(call, list(memories.by_streams(call.sql, self.streams).values()))
        messages = due.due_messages(call, self.positions)
        free_rows = [row for row in rows if not call.policy(row.scope).held_by]
        free_messages = {at: scope for at, scope in messages.items() if not call.policy(scope).held_by}
        return free_rows, free_messages, len(rows) + len(messages) - len(free_rows) - len(free_messages)

    def decide(self, call: Call) -> Decision:
        rows, messages, held = self.survey(call)
        decision = call.decision(stores=False)
        deletion = Deletion(call, decision)
        for row in rows:
            deletion.memory(row.scope, row.id, row, "keep")
        deletion.treat_descendants("keep", partial(may_delete, call))
        by_scope = defaultdict(list)
        for position, scope in messages.items():
            by_scope[scope].append(position)
        for scope, positions in by_scope.items():
            deletion.events(scope, positions)
        deletion.log()
        cascade(call, decision)
        decision.outcome = {"memories": len(rows), "messages": len(messages), "held": held}
        return decision

    def answer(self, call: Call, decision: Decision) -> Swept:
        return Swept(position=decision.position, **decision.outcome)


class Sweep(Stepwise):
    """Erase what the policy keeps no longer, here and below. An open ledger also does so by itself, each hour."""

    needs = "admin"
    example = {"scope": "acme", "dry_run": True}

    def _steps(self, call: Call) -> Iterator[_Step]:
        streams, positions = due.candidates(call)
        for start in range(0, len(streams), _MEMORIES_PER_STEP):
            yield _Step(scope=self.scope, run=self.run, streams=streams[start : start + _MEMORIES_PER_STEP])
        for start in range(0, len(positions), _MESSAGES_PER_STEP):
            yield _Step(scope=self.scope, run=self.run, positions=positions[start : start + _MESSAGES_PER_STEP])

    def plan(self, call: Call) -> list[Write]:
        return list(self._steps(call))

    def total(self, position: int, results: Sequence[Swept]) -> Swept:
        counts = {name: sum(getattr(each, name) for each in results) for name in ("memories", "messages", "held")}
        last = results[-1] if results else Swept(position=position, complete=True)
        return last.model_copy(update=counts)

    def read(self, call: Call) -> Swept:
        result = Swept(position=call.head)
        for step in self._steps(call):
            rows, messages, held = step.survey(call)
            result.memories += len(rows)
            result.messages += len(messages)
            result.held += held
        return result


class RetentionMethods:
    sweep = method(Sweep)
