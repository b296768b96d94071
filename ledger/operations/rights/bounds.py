"""Narrowing what a caller may do. Narrow tokens, request headers and MCP addresses all follow this one rule."""

from pydantic import ConfigDict, Field, ValidationError

from ledger.domain.errors import Forbidden, first_fault
from ledger.domain.fields import Name, RoleName, Scope
from ledger.domain.roles import RANK, Caller
from ledger.domain.scopes import ROOT
from ledger.engine.callers import in_run
from ledger.engine.operation import Model
from ledger.log.pseudonyms import Pseudonyms


class Bounds(Model):
    """Limits to add to a caller's own. An absent one changes nothing."""

    model_config = ConfigDict(extra="forbid")

    scope: Scope | None = Field(default=None, description="Confines the rights to this subtree and what it inherits.")
    role: RoleName | None = Field(default=None, description="The highest role to use.")
    read_only: bool = Field(default=False, description="With `true`, allows no write.")
    run: Name | None = Field(default=None, description="The run label of each write and recall that names none.")

    @classmethod
    def of(cls, caller: Caller) -> "Bounds":
        return cls.model_construct(
            scope=None if caller.within == ROOT else caller.within,
            role=None if caller.at_most == "admin" else caller.at_most,
            read_only=caller.read_only,
            run=caller.run,
        )

    @classmethod
    def parse(cls, **fields: object) -> "Bounds":
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise first_fault(error) from None

    def apply(self, caller: Caller, pseudonyms: Pseudonyms) -> Caller:
        """Return the caller within these bounds. Raises Forbidden rather than widen anything."""
        if self.scope is not None:
            reach = caller.within if caller.within.startswith(ROOT) else pseudonyms.scope(caller.within)
            if not pseudonyms.scope(self.scope).startswith(reach):
                raise Forbidden(f"this token does not reach {self.scope!r}", "scope")
            caller = caller._replace(within=self.scope)
        if self.role is not None and RANK[self.role] < RANK[caller.at_most]:
            caller = caller._replace(at_most=self.role)
        if self.read_only:
            caller = caller._replace(read_only=True)
        return caller if self.run is None else in_run(caller, self.run)
