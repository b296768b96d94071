"""A loopback proxy before a scratch PostgreSQL server, which can cut the connection of a write at its commit."""

import selectors
import socket
import threading
from contextlib import suppress
from typing import Literal, Self

from scripts.scratch_postgres import Cluster

_WRITE_BEGINS, _COMMIT = b"IN EXCLUSIVE MODE", b"COMMIT\0"


class Proxy:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        """Where new connections go."""
        self.cut: Literal["request", "reply"] | None = None
        """What to lose of the next write's commit."""
        self._listener = socket.create_server(("127.0.0.1", 0))

    def url(self, direct: str) -> str:
        port = self._listener.getsockname()[1]
        return direct.replace(f":{self.cluster.port}/", f":{port}/") + "&sslmode=disable"

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self.cluster.port)) as server:
            self._relay(client, server)

    def _relay(self, client: socket.socket, server: socket.socket) -> None:
        ends, writing = selectors.PollSelector(), False
        for end, other in ((client, server), (server, client)):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            ends.register(end, selectors.EVENT_READ, (end, other))
        while True:
            end, other = ends.select()[0][0].data
            if not (data := end.recv(65536)):
                return
            if end is client:
                if writing and self.cut and data.endswith(_COMMIT):
                    cut, self.cut = self.cut, None
                    if cut == "reply":
                        server.sendall(data)
                        server.recv(65536)
                    return
                writing = (writing or _WRITE_BEGINS in data) and not data.endswith(_COMMIT)
            other.sendall(data)
