"""The pages that begin and end a session."""

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ledger.domain.errors import Forbidden, LedgerError, NotFound, Unavailable
from ledger.doors.console.addresses import local_url, redirect
from ledger.doors.console.forms import Form
from ledger.doors.console.guards import is_https
from ledger.doors.console.rendering import render
from ledger.doors.console.sessions import COOKIE, SealedCookie, Sessions
from ledger.doors.http.sign_on import SignOn

_SIGN_ON_SECONDS = 15 * 60
# A browser drops a cookie of over 4 KiB, and encrypting adds a third.
_LONGEST_TARGET = 2_000
_LONGEST_ID_TOKEN = 2_850


class SigningIn:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._credentials = sessions.credentials
        self._attempt = SealedCookie(self._credentials.key, f"{COOKIE}_sign_on", _SIGN_ON_SECONDS)

    def page(
        self, request: Request, target: str, status: int = 200, *, fault: str | None = None, unsent: Form | None = None
    ) -> Response:
        """Draw the sign-in page. `unsent` is a form that arrived after its session had ended."""
        wanted = {"next": target, "next_url": local_url(request, target)}
        page = render(request, "sign_in.html", credentials=self._credentials, fault=fault, unsent=unsent, **wanted)
        return HTMLResponse(page, status)

    def sign_in(self, request: Request, form: Form | None) -> Response:
        """Take a token only from a posted form, which stays out of histories and logs, and a code from a link."""
        fields = form or Form(request.query_params.multi_items())
        target = fields.get("next", "")
        offered = (form or Form()).text("token") if self._credentials.takes_tokens else fields.text("code")
        response = redirect(local_url(request, target))
        if offered and (credential := self._credentials.admit(offered)):
            self._sessions.begin(request, response, credential)
            return response
        if form is None and self._sessions.current(request):
            return response
        if not offered:
            return self.page(request, target)
        if self._credentials.takes_tokens:
            return self.page(request, target, 403, fault="That token is unknown, revoked or expired.")
        return self.page(request, target, 403, fault="That link has been used already, or is not this console's.")

    def sign_out(self, request: Request) -> Response:
        """End the browser's session. The form needs no CSRF token, so that a tab of an earlier session can send it."""
        response = redirect(local_url(request, "sign-in"))
        self._sessions.end(request, response)
        return response

    def start_sign_on(self, request: Request) -> Response:
        """Send the browser to the provider, for the authorisation code flow with PKCE."""
        provider, target = self._provider, request.query_params.get("next", "")
        try:
            url, pending = provider.begin(_redirect_uri(request))
        except LedgerError as error:
            return self._failed(request, target, error)
        response = redirect(url)
        self._attempt.write(request, response, [pending, target if len(target) <= _LONGEST_TARGET else ""])
        return response

    def finish_sign_on(self, request: Request) -> Response:
        provider = self._provider
        if (attempt := self._attempt.read(request)) is None:
            return self.page(request, "", 403, fault="That sign-on did not start here, or took too long. Try again.")
        pending, target = attempt
        try:
            id_token = provider.finish(pending, request.query_params).token
            if len(id_token) > _LONGEST_ID_TOKEN:
                raise Forbidden("the provider's ID token is too large for a cookie; have it send fewer claims")
        except LedgerError as error:
            response = self._failed(request, target, error)
        else:
            response = redirect(local_url(request, target))
            self._sessions.begin(request, response, {"id_token": id_token})
        self._attempt.delete(request, response)
        return response

    @property
    def _provider(self) -> SignOn:
        if self._credentials.sign_on is None:
            raise NotFound("this server has no single sign-on")
        return self._credentials.sign_on

    def _failed(self, request: Request, target: str, error: LedgerError) -> Response:
        if isinstance(error, Unavailable):
            return self.page(request, target, 503, fault="The sign-on provider cannot be reached. Try again shortly.")
        return self.page(request, target, 403, fault=f"Sign-on failed: {error.message}.")


def _redirect_uri(request: Request) -> str:
    return f"{'https' if is_https(request) else 'http'}://{request.url.netloc}{local_url(request, 'signed-on')}"
