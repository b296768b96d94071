"""Running the application: listening, logging and stopping."""

import asyncio
import logging
import signal
import socket
import sys
import traceback
from ipaddress import ip_address
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.types import ASGIApp

from ledger.domain.errors import Unavailable
from ledger.doors.http.connections import BoundedProtocol
from ledger.doors.http.feed import FEED_PATH
from ledger.doors.http.observing import ACCESS_LOG
from ledger.log.database import BUSY_SECONDS

# Longer than clients and load balancers keep an idle connection, so that the server never closes one in use.
_KEEP_ALIVE_SECONDS = 75
_FEED_GRACE_SECONDS = 1
_UNREAD_REPLY_SECONDS = 120


class RedactingFormatter(logging.Formatter):
    """Shows where an exception arose but not its message, which may quote what a caller sent."""

    def format(self, record: logging.LogRecord) -> str:
        # Another handler may have left its own rendering of the exception there.
        record.exc_text = None
        return super().format(record)

    def formatException(self, ei: Any) -> str:
        kind, _, trace = ei
        return "".join([*traceback.format_tb(trace), kind.__qualname__ if kind else ""])


class Listener(uvicorn.Server):
    """Binds its socket on creation, so `url` holds the real port when 0 was asked for."""

    def __init__(self, app: ASGIApp, host: str, port: int) -> None:
        self.listener = _listen(host, port)
        address, port = self.listener.getsockname()[:2]
        self.url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        self.is_local = ip_address(address).is_loopback
        config = uvicorn.Config(
            app,
            lifespan="on",
            http=BoundedProtocol,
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
        """Set up the process's log and signals. After a signal `run` returns, so that the ledger can be closed."""
        handler = logging.StreamHandler()
        handler.setFormatter(RedactingFormatter("%(asctime)s %(levelname)s %(message)s"))
        logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, self.handle_exit)


def log_requests() -> None:
    """Write the access log to standard output."""
    ACCESS_LOG.addHandler(logging.StreamHandler(sys.stdout))
    ACCESS_LOG.setLevel(logging.INFO)
    ACCESS_LOG.propagate = False


class Server(Listener):
    """Runs an application from `create_app` or `host_many`."""

    def __init__(self, app: Starlette, host: str, port: int) -> None:
        self.app = app
        super().__init__(app, host, port)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn waits for every response to end, and a feed never would.
        await asyncio.gather(*(feeds.close() for feeds in self.app.state.feeds))
        asyncio.get_running_loop().call_later(_FEED_GRACE_SECONDS, self._drop_feeds)
        await super().shutdown(sockets)

    def _drop_feeds(self) -> None:
        """Disconnect followers that have stopped reading. They lose nothing, since they resume from their last id."""
        for connection in list(self.server_state.connections):
            if (getattr(connection, "scope", None) or {}).get("path", "").endswith(FEED_PATH):
                connection.transport.abort()


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        # Connections inherit this option, which frees the buffers of a client that has stopped reading.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNREAD_REPLY_SECONDS * 1000)
    return listener
