"""What every operation shares: its shape, and the order of its checks."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, ClassVar, Self, get_type_hints

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ledger.domain.decision import Decision
from ledger.domain.errors import Invalid, first_fault
from ledger.domain.fields import Count, Flag, Moment, Name, Scope, without_nulls
from ledger.domain.roles import Role
from ledger.domain.scopes import ROOT
from ledger.engine.call import Call
from ledger.log.recorder import Keyed

MAX_OPERATION_BYTES = 16 * 2**20
MAX_BATCH = 1_000
"""How many writes one request to a server may hold."""
_ITEMS_MEASURED_AT_ONCE = 100


def _json_size(value: Any) -> int:
    return len(orjson.dumps(value, default=repr, option=orjson.OPT_NON_STR_KEYS))


def _is_too_large(fields: dict[str, Any]) -> bool:
    """Measures lists a piece at a time, since a whole one may be gigabytes."""
    lists = {name: value for name, value in fields.items() if isinstance(value, list) and value}
    size = _json_size(fields | {name: [] for name in lists}) - len(lists)
    for items in lists.values():
        for start in range(0, len(items), _ITEMS_MEASURED_AT_ONCE):
            if (size := size + _json_size(items[start : start + _ITEMS_MEASURED_AT_ONCE]) - 1) > MAX_OPERATION_BYTES:
                return True
    return size > MAX_OPERATION_BYTES


class Model(BaseModel):
    # Schemas are built on first use, which keeps start-up short.
    model_config = ConfigDict(defer_build=True, serialize_by_alias=True)


class Result(Model):
    position: int = Field(description="The last event that the call appended, else the position that it reflects.")


class ErasureResult(Result):
    complete: bool = Field(default=False, description="Whether the erased bytes have also left the database's files.")
    remains: list[str] = Field(default_factory=list, description="The known copies that the ledger cannot reach.")


class Operation(Model):
    """A call's validated fields. The annotation of a read's `read`, or of a write's `answer`, gives its result."""

    model_config = ConfigDict(extra="forbid")

    op: ClassVar[str]
    example: ClassVar[dict[str, Any]]
    """A valid call, for help and docs."""
    needs: ClassVar[Role]
    upward: ClassVar[bool] = False
    """Whether holding the role below the scope is enough."""
    at_root: ClassVar[bool] = True
    reads_subtree: ClassVar[bool] = True
    """Whether the scopes below affect the answer. If so, the operation waits for a purge among them."""
    stepwise: ClassVar[bool] = False
    """Whether it is carried out as many short writes. If so, it is a `Stepwise`."""
    bulky: ClassVar[bool] = False
    """Whether valid fields can add up to more than the limit on a whole operation."""

    scope: Scope = Field(kw_only=False, description="A path such as acme/alice.")

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
        """Checks the shape. A null field counts as absent."""
        given = without_nulls(fields if isinstance(fields, dict) else dict(fields))
        try:
            operation: Self = cls.__pydantic_validator__.validate_python(given)
        except ValidationError as error:
            raise first_fault(error) from None
        if operation.scope == ROOT and not cls.at_root:
            raise Invalid(f"{cls.op} needs a scope below the root, which holds only claims, grants and policy", "scope")
        if cls.bulky and _is_too_large(given):
            raise Invalid("an operation is at most 16 MiB of JSON")
        operation.check()
        return operation

    @classmethod
    @cache
    def result_type(cls) -> type[Result]:
        answering = cls.read if cls.stepwise else getattr(cls, "answer", cls.read)
        result: type[Result] = get_type_hints(answering)["return"]
        return result

    def check(self) -> None:
        """Raises Invalid for fields that contradict each other."""

    @property
    def writes(self) -> bool:
        return False

    def required_role(self) -> Role:
        return self.needs

    def authorise(self, call: Call) -> None:
        call.require(self.required_role(), write=self.writes, upward=self.upward)

    def read(self, call: Call) -> Result:
        """Answers from a snapshot."""
        raise NotImplementedError

    def follow_up(self, call: Call, result: Any) -> "Write | None":
        """Returns the receipt to log for this read, if any. The read's result takes the receipt's position."""
        return None


class Read(Operation):
    needs: ClassVar[Role] = "reader"

    min_position: Count | None = Field(
        default=None, description="On a replica, first wait until the log has reached this position."
    )


class HistoricalRead(Read):
    as_of: Moment | None = Field(
        default=None, description="Answer as of this position or RFC 3339 time. Needs a steward."
    )

    def authorise(self, call: Call) -> None:
        super().authorise(call)
        if self.as_of is not None:
            call.require("steward", write=False)
            call.travel(self.as_of, "as_of")


UNCHANGED_HELP = "The position at which it was read. Anything logged about it after that makes this a conflict."


RUN_HELP = "A label for the agent run or request, which ties together what the run was shown and what it wrote."


class Write(Operation):
    """`decide` returns events and changes nothing. The engine appends them, and then asks for the `answer`."""

    needs: ClassVar[Role] = "writer"
    reads_subtree: ClassVar[bool] = False

    changes_memories: ClassVar[bool] = False
    """Whether a guarded scope keeps it from anyone below a steward."""

    run: Name | None = Field(default=None, description=RUN_HELP)

    @property
    def writes(self) -> bool:
        return True

    def authorise(self, call: Call) -> None:
        call.require(self.required_role(), write=self.writes, upward=self.upward)
        call.label_run(self.run)
        if self.changes_memories:
            call.require_unguarded()

    def decide(self, call: Call) -> Decision:
        raise NotImplementedError

    def answer(self, call: Call, decision: Decision) -> Result:
        return Result(position=decision.position)

    def written_ids(self) -> Sequence[str]:
        """The ids that it writes in its own scope, as far as its fields tell."""
        return ()

    def subjects(self, call: Call) -> Sequence[tuple[str, str]] | None:
        """Every (scope, id) whose state `decide` reads. None, for anything at all, has earlier writes folded first."""
        return None

    def check_fence(self, call: Call) -> None:
        """Raises Forgotten if the write would bring back something erased."""

    def key(self, call: Call) -> str | None:
        """The pseudonym of its idempotency key. A write that has one also defines `replay` and `keyed`."""
        return None

    def replay(self, call: Call, key: str) -> Result | None:
        """The result of the first call with this key, if there was one."""
        raise NotImplementedError

    def keyed(self, key: str, decision: Decision) -> Keyed:
        raise NotImplementedError


class Rehearsable(Write):
    """A write over a subtree that has a dry run, which is a read."""

    reads_subtree = True

    dry_run: Flag = Field(default=False, description="Give the same answer, and change nothing.")

    @property
    def writes(self) -> bool:
        return not self.dry_run

    def read(self, call: Call) -> Result:
        decision = self.decide(call)
        decision.position = call.head
        return self.answer(call, decision)


class Stepwise(Rehearsable):
    """Work too long for one hold of the write lock. It is planned on a snapshot, and each step is atomic."""

    stepwise = True

    def plan(self, call: Call) -> list[Write]:
        """Each step must check again that its work is due."""
        raise NotImplementedError

    def total(self, position: int, results: Sequence[Any]) -> Result:
        """The result, from those of the steps and the position of the snapshot."""
        raise NotImplementedError
