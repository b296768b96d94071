"""The console as an ASGI app: its routes, signing in and out, and refusals."""

import logging
from collections.abc import Callable
from contextlib import suppress

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ledger.api.ledger import Ledger
from ledger.domain.errors import Forbidden, LedgerError, NotFound, Unavailable
from ledger.doors.console.guards import Form, Hardened, posted_form
from ledger.doors.console.pages import erasure, memory, past, places, review
from ledger.doors.console.rendering import STATIC, compile_templates, render
from ledger.doors.console.sessions import Gate, Sessions, TokenGate, same_secret
from ledger.doors.console.visit import Visit, local_url, redirect
from ledger.doors.http.problems import STATUSES

Page = Callable[[Visit], Response]

PAGES: dict[str, Page] = {
    "": places.home,
    "inbox": places.inbox,
    "overview": places.overview,
    "browse": places.browse,
    "recall": places.recall,
    "memory": memory.memory,
    "changes": past.changes,
    "log": past.log,
    "forget": erasure.rehearse,
    "receipt": erasure.receipt,
}
_ACTIONS: dict[str, Page] = {"review": review.review, "forget": erasure.forget}


def _refusal(request: Request, error: LedgerError, csrf: str | None = None) -> Response:
    if isinstance(error, Unavailable):
        logging.getLogger(__name__).warning("%s", error)
    return HTMLResponse(render(request, "problem.html", error=error, csrf=csrf), STATUSES[type(error)])


class _Console:
    def __init__(self, ledger: Ledger, gate: Gate) -> None:
        self.backend = ledger.backend
        self.sessions = Sessions(gate)

    async def answer(self, request: Request) -> Response:
        try:
            form = await posted_form(request) if request.method == "POST" else None
            return await run_in_threadpool(self._route, request, request.path_params.get("page", ""), form)
        except LedgerError as error:
            return _refusal(request, error)

    def _route(self, request: Request, name: str, form: Form | None) -> Response:
        if name == "sign-in":
            return self._sign_in(request, form)
        session = self.sessions.current(request)
        if session is None:
            wanted = f"{name}?{request.url.query}" if form is None else form.get("back", "")
            return redirect(local_url(request, "sign-in", next=wanted))
        if form is not None and not same_secret(form.get("csrf", ""), session.csrf):
            raise Forbidden("this form belongs to another session; draw the page again")
        if form is not None and name == "sign-out":
            response = redirect(local_url(request, "sign-in"))
            self.sessions.end(request, response)
            return response
        page = (PAGES if form is None else _ACTIONS).get(name)
        visit = Visit(request, Ledger(self.backend, session.caller), session.csrf, name, form)
        try:
            if page is None:
                raise NotFound("the console has no such page")
            return page(visit)
        except Unavailable:
            raise
        except LedgerError as error:
            # Inside the usual frame if the scope and the moment are good, so that the way on is at hand.
            with suppress(LedgerError):
                return visit.render("framed_problem.html", STATUSES[type(error)], error=error)
            return _refusal(request, error, session.csrf)

    def _sign_in(self, request: Request, form: Form | None) -> Response:
        """A token is only ever posted, so that it stays out of histories and logs. A one-time code comes in a link."""
        gate = self.sessions.gate
        fields = request.query_params if form is None else form
        offered = ((form or Form()).get("token", "") if gate.takes_tokens else fields.get("code", "")).strip()
        response = redirect(local_url(request, fields.get("next", "")))
        if offered and (credential := gate.admit(offered)):
            self.sessions.begin(request, response, credential)
            return response
        if form is None and self.sessions.current(request):
            return response
        refused = bool(offered)
        page = render(request, "sign_in.html", tokens=gate.takes_tokens, refused=refused, next=fields.get("next", ""))
        return HTMLResponse(page, 403 if refused else 200)


def create_console(ledger: Ledger, gate: Gate | None = None) -> ASGIApp:
    """The console, to mount at any path. People sign in with a bearer token, unless `gate` says otherwise."""
    compile_templates()
    console = _Console(ledger, gate or TokenGate(ledger.engine))
    routes = [
        Mount("/static", StaticFiles(directory=STATIC)),
        Route("/{page:path}", console.answer, methods=["GET", "POST"]),
    ]
    return Hardened(Starlette(routes=routes))
