"""The console as an ASGI app. A form posts to its own page, which is drawn again if the form is refused."""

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
from ledger.domain.errors import Conflict, Forbidden, Invalid, LedgerError, NotFound, Unavailable
from ledger.doors.console.addresses import local_url, redirect, target, tidy_scope
from ledger.doors.console.credentials import Credentials, TokenCredentials
from ledger.doors.console.forms import Done, Form, PartlyDone, Refusal
from ledger.doors.console.guards import Hardened, posted_form, same_secret
from ledger.doors.console.rendering import STATIC, compile_templates, render
from ledger.doors.console.routes import ACTIONS, PAGES
from ledger.doors.console.sessions import COOKIE, SealedCookie, Sessions
from ledger.doors.console.signing_in import SigningIn
from ledger.doors.console.timeline import changes_since_drawn
from ledger.doors.console.visit import Host, Visit
from ledger.doors.http.problems import STATUSES
from ledger.doors.http.sign_on import SignOn

_MESSAGE_SECONDS = 60


def _problem(request: Request, error: LedgerError, form: Form | None, *, signed_in: bool = False) -> Response:
    """Draw a refusal without the frame, which needs the ledger."""
    if isinstance(error, Unavailable):
        logging.getLogger(__name__).warning("%s", error)
    page = render(request, "problem.html", error=error, unsent=form, signed_in=signed_in)
    return HTMLResponse(page, STATUSES[type(error)])


def _draw(visit: Visit) -> Response:
    try:
        if visit.page not in PAGES:
            raise NotFound("the console has no such page")
        return PAGES[visit.page](visit)
    except Unavailable:
        raise
    except LedgerError as error:
        if visit.refusal:
            visit.refusal.shown = False
        # The fault may be the moment or the scope, which the frame needs too.
        for framed in (visit, visit.without("at"), visit.without("at", "scope")):
            with suppress(LedgerError):
                return framed.render("framed_problem.html", STATUSES[type(error)], error=error)
        return _problem(visit.request, error, visit.refusal.form if visit.refusal else None, signed_in=True)


def _draw_refused(visit: Visit, refusal: Refusal) -> Response:
    visit.refusal = refusal
    response = _draw(visit)
    response.status_code = STATUSES[type(refusal.error)]
    return response


def _act(visit: Visit, form: Form) -> Done:
    if not same_secret(form.get("csrf", ""), visit.csrf):
        raise Forbidden("you have signed in again since this page was drawn. Check it, and send it again")
    if (action := ACTIONS.get(form.get("action", "").partition(" ")[0])) is None:
        raise Invalid("choose what to do with one of the form's buttons")
    return action(visit, form)


class _Console:
    def __init__(self, host: Host, credentials: Credentials) -> None:
        self.host = host
        self.sessions = Sessions(host.owner.engine.database, credentials)
        self.signing_in = SigningIn(self.sessions)
        self.message = SealedCookie(credentials.key, f"{COOKIE}_done", _MESSAGE_SECONDS)

    async def answer(self, request: Request) -> Response:
        form = None
        try:
            form = await posted_form(request) if request.method == "POST" else None
            return await run_in_threadpool(self._route, request, request.path_params.get("page", ""), form)
        except LedgerError as error:
            return _problem(request, error, form)

    def _route(self, request: Request, page: str, form: Form | None) -> Response:
        match page, form:
            case "sign-in", _:
                return self.signing_in.sign_in(request, form)
            case "sign-out", Form():
                return self.signing_in.sign_out(request)
            case "sign-on", None:
                return self.signing_in.start_sign_on(request)
            case "signed-on", None:
                return self.signing_in.finish_sign_on(request)
        if (session := self.sessions.current(request)) is None:
            wanted = f"{page}?{request.url.query}"
            if form is not None:
                return self.signing_in.page(request, wanted, 403, unsent=form)
            # A provider that still knows the person renews an expired ID token without asking anything.
            way_in = "sign-on" if self.sessions.was_signed_on(request) else "sign-in"
            return redirect(local_url(request, target(way_in, next=wanted)))
        ledger = Ledger(self.host.owner.backend, session.caller)
        visit = Visit(request, ledger, self.host, session.csrf, page, Form(request.query_params.multi_items()))
        return self._get(visit) if form is None else self._post(visit, form)

    def _get(self, visit: Visit) -> Response:
        if (scope := tidy_scope(visit.scope)) != visit.scope:
            return redirect(visit.here(scope=scope))
        left = self.message.read(visit.request)
        if left and left["csrf"] == visit.csrf:
            visit.done, visit.done_form = Done(**left["done"]), left["form"]
        response = _draw(visit)
        if left and isinstance(response, HTMLResponse):
            self.message.delete(visit.request, response)
        return response

    def _post(self, visit: Visit, form: Form) -> Response:
        try:
            done = _act(visit, form)
        except Unavailable:
            raise
        except LedgerError as error:
            return _draw_refused(visit, Refusal(form, error, changes=changes_since_drawn(visit, form)))
        except PartlyDone as partly:
            return _draw_refused(visit, Refusal(form, Conflict(partly.message), partly))
        # A redirect, so that reloading the next page cannot repeat the action.
        response = redirect(local_url(visit.request, done.then or visit.target_here()))
        left = {"csrf": visit.csrf, "form": form.get("form", "")[:100], "done": done._replace(then=None)._asdict()}
        self.message.write(visit.request, response, left)
        return response


def create_console(
    ledger: Ledger,
    credentials: Credentials | None = None,
    *,
    sign_on: SignOn | None = None,
    checkpoint: Callable[[], str] | None = None,
) -> ASGIApp:
    """Make the console, to mount at any path: `app.mount("/console", create_console(ledger))`.

    People sign in with a bearer token or through `sign_on`, unless given other `credentials`. Given `checkpoint`,
    which signs the log as it stands, the receipts of erasures and reverts offer a proof to download.
    """
    compile_templates()
    console = _Console(Host(ledger, checkpoint), credentials or TokenCredentials(ledger.engine, sign_on))
    routes = [
        Mount("/static", StaticFiles(directory=STATIC)),
        Route("/{page:path}", console.answer, methods=["GET", "POST"]),
    ]
    return Hardened(Starlette(routes=routes))
