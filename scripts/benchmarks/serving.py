"""Real `serve` processes, and a client light enough to leave them the processor."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection
from typing import Any

import orjson

from ledger import Ledger
from scripts.benchmarks.loading import PROGRAM
from scripts.local_servers import free_port, listening

EMPTY_DOORS = [sys.executable, "-m", "scripts.benchmarks.empty_doors"]


@contextmanager
def server(*command: str) -> Iterator[int]:
    """Runs a command that takes `--port`, and yields the port."""
    port = free_port()
    with listening([*command, "--port", str(port)], port, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        yield port


def serve(db: str, *options: str) -> AbstractContextManager[int]:
    return server(PROGRAM, "--db", db, "serve", "--rate-limit", "0", *options)


def token_for(db: str, role: str) -> str:
    with Ledger.open(db) as ledger:
        ledger.grant("/", account=f"bench-{role}", role=role)
        return ledger.create_token(f"bench-{role}", scope="/").token


class Client(HTTPConnection):
    def __init__(self, port: int, token: str) -> None:
        super().__init__("127.0.0.1", port)
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def call(self, op: str, **fields: Any) -> Any:
        self.request("POST", f"/v1/{op}", orjson.dumps(fields), self._headers)
        reply = self.getresponse()
        body = reply.read()
        if reply.status != HTTPStatus.OK:
            raise RuntimeError(f"{op} answered {reply.status}: {body!r}")
        return orjson.loads(body)
