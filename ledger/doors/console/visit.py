"""One request from a signed-in account: its scope, its moment, its rights, and the links that keep them."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ledger.api.ledger import Ledger
from ledger.domain.errors import Forbidden, Invalid, LedgerError
from ledger.domain.roles import RANK, Role
from ledger.domain.scopes import ROOT, lineage
from ledger.doors.console.addresses import is_pseudonym, local_url, read_moment, target
from ledger.doors.console.forms import Done, Form, FormState, Refusal
from ledger.doors.console.preconditions import with_preconditions
from ledger.doors.console.rendering import render
from ledger.operations.catalogue import named
from ledger.operations.policy import PolicyInForce
from ledger.operations.stewardship.browsing import CallerStanding
from ledger.operations.views import MemoryView

T = TypeVar("T")

# A place in a list belongs to one moment and one choice of filters.
PAGING = ("cursor", "older", "event", "scopes", "tokens", "events", "receipts", "start", "end", "place")


def includes(held: Role | None, role: Role) -> bool:
    return held is not None and RANK[held] >= RANK[role]


class Host(NamedTuple):
    """What the server lends to pages, for the two reads that are about the whole ledger: its status, and a proof."""

    owner: Ledger
    checkpoint: Callable[[], str] | None


class Visit:
    """`ledger` acts as the signed-in account. A page reads and writes memory only through it."""

    done: Done | None = None
    """What the action just before this page reported."""
    done_form: str | None = None
    refusal: Refusal | None = None
    fault: LedgerError | None = None
    """What is wrong with the page's filters."""

    def __init__(self, request: Request, ledger: Ledger, host: Host, csrf: str, page: str, query: Form) -> None:
        self.request = request
        self.ledger = ledger
        self.host = host
        self.csrf = csrf
        self.page = page
        self.query = query
        self.scope = query.exact("scope") or ROOT
        moment = query.text("at")
        self.as_of = None if moment is None else read_moment(moment)
        self._standings: dict[str, CallerStanding | None] = {}
        self._policies: dict[str, PolicyInForce] = {}

    def without(self, *names: str) -> "Visit":
        query = Form([(name, value) for name, value in self.query.multi_items() if name not in names])
        visit = Visit(self.request, self.ledger, self.host, self.csrf, self.page, query)
        visit.refusal = self.refusal
        return visit

    @cached_property
    def standing(self) -> CallerStanding:
        return self.ledger.standing(self.scope, as_of=self.as_of)

    @property
    def at(self) -> int | None:
        """The position that the page travels to; None for the present."""
        return None if self.as_of is None else self.standing.position

    @property
    def now(self) -> datetime | None:
        """The time from which ages are counted; None for the present."""
        if self.as_of is None or self.standing.time is None:
            return None
        return min(datetime.fromisoformat(self.standing.time), datetime.now(UTC))

    @property
    def owning_scope(self) -> str:
        """The scope of the memory that the page is about, which may lie above or below the page's own."""
        return self.query.exact("in") or self.scope

    def perform(self, op: str, /, **fields: Any) -> Any:
        """Run an operation as the signed-in account, by default in the page's scope."""
        return self.ledger.perform(named(op).parse({"scope": self.scope, **fields}))

    def perform_checked(self, op: str, /, **fields: Any) -> Any:
        """Run a write that also takes `check_state` or `check_result`."""
        return self.ledger.perform(with_preconditions(named(op)).parse({"scope": self.scope, **fields}))

    def read(self, op: str, /, **fields: Any) -> Any:
        """Run a read at the page's moment."""
        return self.perform(op, as_of=self.as_of, **fields)

    def filtered(self, read: Callable[[], T]) -> T | None:
        """Run a read that takes typed filters. If one is invalid, give None, and let the filters' form say why."""
        try:
            return read()
        except Invalid as error:
            self.fault = error
            return None

    def standing_in(self, scope: str) -> CallerStanding | None:
        """Return the account's rights in any scope, or None if it has none there or below."""
        if scope == self.scope:
            return self.standing
        if scope not in self._standings:
            try:
                self._standings[scope] = None if is_pseudonym(scope) else self.ledger.standing(scope)
            except Forbidden:
                self._standings[scope] = None
        return self._standings[scope]

    def _holds(self, role: Role, scope: str | None, kind: Literal["role", "write_role"]) -> bool:
        scope = scope or self.scope
        if self.scope in lineage(scope) and includes(getattr(self.standing, kind), role):
            return True
        return includes(getattr(self.standing_in(scope), kind, None), role)

    def reads_as(self, role: Role, scope: str | None = None) -> bool:
        return self._holds(role, scope, "role")

    def writes_as(self, role: Role, scope: str | None = None) -> bool:
        """Choose which controls to draw; the catalogue checks each action. The past cannot be acted on."""
        return self.as_of is None and self._holds(role, scope, "write_role")

    def policy_in(self, scope: str) -> PolicyInForce:
        if scope not in self._policies:
            self._policies[scope] = self.ledger.policy(scope)
        return self._policies[scope]

    def may_write(self, scope: str) -> bool:
        return self.writes_as("steward", scope) or (
            self.writes_as("writer", scope) and not self.policy_in(scope).guarded
        )

    def needs_another_reviewer(self, record: MemoryView) -> bool:
        return record.author == self.standing.account and self.policy_in(record.scope).four_eyes

    def require(self, role: Role, scope: str | None = None) -> None:
        """Refuse a page that does not begin with an operation, which would check the role itself."""
        if not self.reads_as(role, scope):
            raise Forbidden(f"{self.standing.account!r} needs the role {role} on {scope or self.scope!r}")

    @cached_property
    def waiting(self) -> dict[str, int]:
        return self.read("inbox", limit=1).counts if self.reads_as("steward") else {}

    def form(self, key: str) -> FormState:
        """Return what to fill the form with: after its refusal, what was sent."""
        if self.refusal is None or self.refusal.form.get("form") != key:
            return FormState()
        self.refusal.shown = True
        return FormState(self.refusal.form, self.refusal.error)

    @property
    def query_form(self) -> FormState:
        return FormState(self.query, self.fault, posts=False)

    def target(self, page: str, /, **query: Any) -> str:
        """Join a page and its query. The scope and moment stay unless they are given; None drops a field."""
        return target(page, **{"scope": self.scope, "at": self.as_of} | query)

    def url(self, page: str, /, **query: Any) -> str:
        return local_url(self.request, self.target(page, **query))

    @property
    def filters(self) -> dict[str, str]:
        """What the page's address says, beyond its scope, its moment and its place in a list."""
        return {name: value for name, value in self.query.items() if value and name not in ("scope", "at", *PAGING)}

    def target_here(self, **changes: Any) -> str:
        """Change some fields of this page's query. Any change but to the place in a list starts each list afresh."""
        paging = {name: self.query.exact(name) for name in PAGING} if changes.keys() <= set(PAGING) else {}
        return self.target(self.page, **self.filters | paging | changes)

    def here(self, **changes: Any) -> str:
        return local_url(self.request, self.target_here(**changes))

    @property
    def inbox_url(self) -> str | None:
        """The place in the inbox from which this page was opened."""
        back = self.query.text("back")
        return local_url(self.request, back) if back and back.startswith("inbox?") else None

    def memory_url(self, scope: str, id: str, **query: Any) -> str:
        return self.url("memory", **{"in": scope}, id=id, **query)

    def stream_url(self, stream: int, scope: str | None = None) -> str:
        return self.url("memory", **{"in": None if scope is None or is_pseudonym(scope) else scope}, stream=stream)

    def render(self, template: str, status: int = 200, /, **values: Any) -> Response:
        return HTMLResponse(render(self.request, template, visit=self, **values), status)
