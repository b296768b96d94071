"""One request from a signed-in account: where it looks, at which moment, and with which rights."""

import hmac
import re
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from ledger.api.ledger import Ledger
from ledger.domain.errors import Invalid, LedgerError
from ledger.domain.roles import RANK, Role
from ledger.domain.scopes import ROOT, lineage, parse_scope
from ledger.doors.console.guards import Form
from ledger.doors.console.rendering import render
from ledger.operations.audit.history import Step
from ledger.operations.catalogue import named
from ledger.operations.stewardship.browsing import CallerStanding

_NUMBER = re.compile(r"[0-9]{1,18}")
_LOCAL_TARGET = re.compile(r"[a-z-]*(\?[^\s\\]*)?")
_ZONELESS_TIME = re.compile(r"(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:\d\d)(:\d\d(?:\.\d+)?)?)?", re.ASCII)


def includes(held: Role | None, role: Role) -> bool:
    return held is not None and RANK[held] >= RANK[role]


def read_moment(typed: str) -> int | str:
    """A position, or a time. With no offset it is UTC, and means the end of its second; a date, the end of its day."""
    typed = typed.strip()
    if _NUMBER.fullmatch(typed.lstrip("#").replace(",", "")):
        return int(typed.lstrip("#").replace(",", ""))
    if time := _ZONELESS_TIME.fullmatch(typed):
        seconds = time[3] or (":00" if time[2] else ":59")
        return f"{time[1]}T{time[2] or '23:59'}{seconds}{'' if '.' in seconds else '.999999'}Z"
    return typed


def local_url(request: Request, target: str, **more: Any) -> str:
    """The URL of a page with its query, such as `inbox?scope=acme`. Anything else gives the console's front door."""
    target = target if _LOCAL_TARGET.fullmatch(target) else ""
    extra = f"{'&' if '?' in target else '?'}{urlencode(more)}" if more else ""
    return f"{request.scope.get('root_path', '')}/{target}{extra}"


def redirect(url: str) -> Response:
    return RedirectResponse(url, 303)


class Visit:
    """`ledger` acts as the signed-in account, and is a page's only way to the data."""

    TRAVELLING = ("inbox", "overview", "browse", "recall", "memory", "changes", "log")

    def __init__(self, request: Request, ledger: Ledger, csrf: str, page: str, form: Form | None) -> None:
        self.request = request
        self.ledger = ledger
        self.csrf = csrf
        self.page = page
        self.fields = request.query_params if form is None else form
        self.posted = form is not None
        self.scope = self.text("scope") or ROOT

    def text(self, name: str) -> str | None:
        return self.fields.get(name) or None

    def typed(self, name: str, default: str = "") -> str:
        """What to fill a field with: after a refusal, what was typed in it."""
        return self.fields.get(name, "") if self.posted else default

    def number(self, name: str) -> int | None:
        typed = self.text(name)
        if typed is not None and not _NUMBER.fullmatch(typed):
            raise Invalid("should be a whole number", name)
        return None if typed is None else int(typed)

    @cached_property
    def standing(self) -> CallerStanding:
        moment = None if self.posted else self.text("at")
        return self.ledger.standing(self.scope, as_of=moment and read_moment(moment))

    @property
    def at(self) -> int | None:
        """The position that the page travels to; None for the present."""
        return self.standing.position if self.text("at") and not self.posted else None

    @property
    def now(self) -> str | None:
        """The time from which ages are counted; None for the present."""
        return None if self.at is None else self.standing.time

    @property
    def owning_scope(self) -> str:
        """The scope of the memory that the page is about, which may lie above or below the one being looked at."""
        return self.text("in") or self.scope

    def perform(self, op: str, *typed: str, **fields: Any) -> Any:
        """A read of this scope at this moment. `typed` names the fields that the request gives."""
        given = {name: self.text(name) for name in typed}
        return self.ledger.perform(named(op).parse({"scope": self.scope, "as_of": self.at, **given, **fields}))

    def reads_as(self, role: Role) -> bool:
        return includes(self.standing.role, role)

    def may_enter(self, path: str) -> bool:
        """Whether the page would also open in this scope or the one above it that `path` names."""
        role = self.standing.role if path == self.scope else self.ledger.standing(path).role
        return role is not None and (role == self.standing.role or includes(role, "steward"))

    def writes_as(self, role: Role, scope: str) -> bool:
        """The past cannot be acted on. This only chooses which controls to draw: the catalogue checks each action."""
        if self.at is not None:
            return False
        inherits = scope == self.scope or self.scope == ROOT or scope.startswith(self.scope + "/")
        if inherits and includes(self.standing.write_role, role):
            return True
        return includes(self.ledger.standing(scope).write_role, role)

    @cached_property
    def waiting(self) -> dict[str, int]:
        return self.ledger.inbox(self.scope, limit=1, as_of=self.at).counts if self.reads_as("steward") else {}

    @property
    def done(self) -> Step | None:
        """What this account has just done to the stream that the URL names, as the log has it."""
        with suppress(LedgerError):
            if stream := self.number("done"):
                (last,) = self.ledger.history(self.scope, stream=stream, reverse=True, limit=1).items
                return last if last.actor == self.standing.account else None
        return None

    def vouch(self, fact: object) -> str:
        """A mark by which this session recognises a fact that it put in a URL."""
        return hmac.digest(self.csrf.encode(), str(fact).encode(), "sha256")[:12].hex()

    def target(self, page: str, /, **query: Any) -> str:
        """A page with its query. It keeps this visit's scope and moment unless they are given; None drops a field."""
        query = {"scope": self.scope, "at": self.at} | query
        return f"{page}?{urlencode({name: value for name, value in query.items() if value is not None}, safe='/:')}"

    def url(self, page: str, /, **query: Any) -> str:
        return local_url(self.request, self.target(page, **query))

    @property
    def filters(self) -> dict[str, str]:
        """What the page's own address says, beyond scope and moment."""
        if self.posted:
            return {}
        return {name: value for name, value in self.fields.items() if value and name not in ("scope", "at", "done")}

    def here(self, **changes: Any) -> str:
        return self.url(self.page, **(self.filters | changes))

    @property
    def back(self) -> str:
        """The page to return to after an action."""
        return self.typed("back", self.target(self.page, **self.filters))

    @property
    def back_url(self) -> str:
        return local_url(self.request, self.back)

    def memory_url(self, scope: str, id: str, **query: Any) -> str:
        """The past of a scope above this one is for its own stewards. Others are led to the memory as it is now."""
        if self.at is not None and scope in self._above_its_reach:
            query["at"] = None
        return self.url("memory", **{"in": scope}, id=id, **query)

    @cached_property
    def _above_its_reach(self) -> set[str]:
        above = lineage(parse_scope(self.scope))[1:]
        return {path for path in above if not includes(self.ledger.standing(path).role, "steward")}

    def stream_url(self, scope: str, stream: int) -> str:
        """The log gives a forgotten scope as a pseudonym, which no operation takes."""
        return self.url("memory", **{"in": None if scope.startswith(ROOT) and scope != ROOT else scope}, stream=stream)

    def render(self, template: str, status: int = 200, /, **values: Any) -> Response:
        return HTMLResponse(render(self.request, template, visit=self, **values), status)
