"""What every operation shares: its shape, and the order of its checks."""

from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar, Self, get_type_hints

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ledger.domain.errors import Invalid, first_fault
from ledger.domain.fields import Count, Moment, Scope, without_nulls
from ledger.domain.roles import Role
from ledger.domain.scopes import ROOT
from ledger.engine.call import Call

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


class Operation(Model):
    """A call's validated fields. A subclass adds `run(call)`, whose annotation gives its result."""

    model_config = ConfigDict(extra="forbid")

    op: ClassVar[str]
    example: ClassVar[dict[str, Any]]
    """A valid call, for help and docs."""
    needs: ClassVar[Role]
    upward: ClassVar[bool] = False
    """Whether holding the role below the scope is enough."""
    at_root: ClassVar[bool] = True
    reads_subtree: ClassVar[bool] = True
    """Whether the scopes below its own can bear on it. If so, it waits for a large forget among them."""
    bulky: ClassVar[bool] = False
    """Whether its fields' own limits let it pass the limit on a whole operation."""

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
            raise Invalid(f"{cls.op} needs a scope below the root, which holds only claims and grants", "scope")
        if cls.bulky and _is_too_large(given):
            raise Invalid("an operation is at most 16 MiB of JSON")
        operation.check()
        return operation

    @classmethod
    @cache
    def result_type(cls) -> type[Result]:
        answering = getattr(cls, "answer", cls.run)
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

    def run(self, call: Any) -> Result:
        raise NotImplementedError

    def follow_up(self, call: Call, result: Any) -> "Write | None":
        """A write that a read owes the log before it answers. The read's result takes that write's position."""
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
            call.as_of = call.locate(self.as_of, "as_of")


UNCHANGED_HELP = "The position at which it was read. Anything logged about it after that makes this a conflict."


class Write(Operation):
    needs: ClassVar[Role] = "writer"
    reads_subtree: ClassVar[bool] = False

    @property
    def writes(self) -> bool:
        return True
