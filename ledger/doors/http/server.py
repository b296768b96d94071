"""Running the application: listening, logging and stopping."""

import asyncio
import logging
import signal
import socket
import traceback
from ipaddress import ip_address
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from ledger.api.ledger import Ledger
from ledger.domain.errors import Unavailable
from ledger.doors.http.app import create_app
from ledger.doors.http.feed import FEED_PATH
from ledger.log.database import BUSY_SECONDS

# Longer than clients and load balancers keep an idle connection, so that it is never closed under a request.
_KEEP_ALIVE_SECONDS = 75
_FEED_GRACE_SECONDS = 1


class DiscreetFormatter(logging.Formatter):
    """Shows where an exception arose but not its message, which may quote what a caller sent."""

    def format(self, record: logging.LogRecord) -> str:
        # Another handler may have left its own rendering of the exception there.
        record.exc_text = None
        return super().format(record)

    def formatException(self, ei: Any) -> str:
        kind, _, trace = ei
        return "".join([*traceback.format_tb(trace), kind.__qualname__ if kind else ""])


class Listener(uvicorn.Server):
    """Listens from the moment it is made, so `url` holds the real port when 0 was asked for."""

    def __init__(self, app: ASGIApp, host: str, port: int) -> None:
        self.listener = _listen(host, port)
        address, port = self.listener.getsockname()[:2]
        self.url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        self.is_local = ip_address(address).is_loopback
        config = uvicorn.Config(
            app,
            lifespan="on",
            ws="none",
            log_config=None,
            # A feed's address holds a scope, and the console's hold ids.
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=BUSY_SECONDS + 5,
        )
        super().__init__(config)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        super().run([self.listener])

    def take_over_process(self) -> None:
        """Sets up the process's log and signals. Once stopped, `run` returns, so that the ledger can be closed."""
        handler = logging.StreamHandler()
        handler.setFormatter(DiscreetFormatter("%(asctime)s %(levelname)s %(message)s"))
        logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, self.handle_exit)


class Server(Listener):
    def __init__(self, ledger: Ledger, host: str, port: int) -> None:
        self.app = create_app(ledger)
        super().__init__(self.app, host, port)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn waits for every response to end, and a feed never would.
        await self.app.state.feeds.close()
        asyncio.get_running_loop().call_later(_FEED_GRACE_SECONDS, self._drop_feeds)
        await super().shutdown(sockets)

    def _drop_feeds(self) -> None:
        """A follower that has stopped reading never takes the end of its feed. It loses nothing, since it resumes."""
        for connection in list(self.server_state.connections):
            if (getattr(connection, "scope", None) or {}).get("path") == FEED_PATH:
                connection.transport.abort()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(f"cannot listen on {host}, port {port}: {error.strerror}") from None
