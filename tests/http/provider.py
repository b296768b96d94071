"""A real OpenID Connect provider on loopback."""

import threading
import time
from contextlib import contextmanager

import flask
import httpx
import jwt
import oidc_provider_mock
from werkzeug.serving import make_server

from ledger.doors.http.sign_on import SignOn

AUDIENCE = "memory-ledger"


class LocalProvider:
    def __init__(self):
        self.down = False
        self.requests = []
        self.token_forms = []
        self.rotate_key()
        self.server = make_server("127.0.0.1", 0, self, threaded=True)
        self.issuer = f"http://127.0.0.1:{self.server.server_port}"

    def __call__(self, environ, start_response):
        self.requests.append(environ["PATH_INFO"])
        if self.down:
            start_response("503 Service Unavailable", [])
            return [b""]
        return self._app(environ, start_response)

    def rotate_key(self):
        """Starts the provider afresh, which gives it a new key."""
        self._app = app = oidc_provider_mock.app()

        @app.before_request
        def note():
            self._storage = flask.g.oidc_provider_mock_storage
            if flask.request.path == "/oauth2/token":
                self.token_forms.append(flask.request.form.to_dict())

        app.test_client().get("/jwks")

    def sign_on(self, **options):
        settings = {"audience": AUDIENCE, "client_id": AUDIENCE, "client_secret": "secret"}
        return SignOn(self.issuer, **settings | options)

    def account(self, subject):
        return f"sso:{self.issuer.removeprefix('http://')}#{subject}"

    def authorise(self, url, subject):
        """Does what a person does on the provider's page. Returns where the browser is sent next."""
        return httpx.URL(httpx.post(url, data={"sub": subject}, trust_env=False, verify=False).headers["location"])

    def log_in(self, subject, client_id=AUDIENCE):
        """A JWT that the provider issued through its own flow."""
        sign_on = self.sign_on(client_id=client_id)
        url, pending = sign_on.begin("http://127.0.0.1/signed-on")
        return sign_on.finish(pending, self.authorise(url, subject).params).token

    def signed(self, algorithm="RS256", **changes):
        """A JWT under the provider's key, with claims that its flow would never give. None leaves a claim out."""
        key = self._storage.jwk.as_dict(is_private=True)
        claims = {"iss": self.issuer, "aud": AUDIENCE, "sub": "alice", "exp": int(time.time()) + 600} | changes
        given = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(given, jwt.PyJWK(key, algorithm).key, algorithm, {"kid": key["kid"]})


@contextmanager
def provider():
    running = LocalProvider()
    thread = threading.Thread(target=running.server.serve_forever, args=(0.02,))
    thread.start()
    try:
        yield running
    finally:
        running.server.shutdown()
        thread.join()
        running.server.server_close()
