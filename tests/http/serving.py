"""Real servers for the tests: in a thread where that is enough, and as a process where it matters."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import uvicorn

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "ledger"]


def until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return outcome


class Host:
    """One listening server whose application each test replaces, since stopping one takes longer than most tests."""

    def __init__(self):
        self.app = None
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        config = uvicorn.Config(self, lifespan="off", log_config=None, access_log=False, timeout_graceful_shutdown=1)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._listener],), daemon=True)
        self._thread.start()

    async def __call__(self, scope, receive, send):
        await self.app(scope, receive, send)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()


class Process:
    def __init__(self, popen):
        self.popen = popen
        self.greeting = popen.stderr.readline()
        self.url = re.search(r" on (http://\S+)", self.greeting)[1]

    def ended(self):
        """The exit status, and all that it printed after its greeting."""
        status = self.popen.wait(20)
        return status, self.popen.stdout.read() + self.popen.stderr.read()


@contextmanager
def serving(db, *options, **how):
    command = [*COMMAND, *(["--db", db] if db else []), "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **how) as popen:
        try:
            yield Process(popen)
        finally:
            popen.kill()


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def token_for(ledger, account, role, scope, **options):
    ledger.grant(scope, account=account, role=role)
    return ledger.create_token(account, scope=scope, **options).token


def messages(reply):
    """A response's server-sent events, less the comments."""
    unread = b""
    for chunk in reply.iter_bytes():
        *blocks, unread = (unread + chunk).split(b"\n\n")
        for block in blocks:
            if not block.startswith(b":"):
                yield dict(line.split(": ", 1) for line in block.decode().split("\n"))


def problem(reply):
    """A refusal's status, code and path."""
    assert reply.headers["content-type"] == "application/problem+json"
    body = reply.json()
    assert body["status"] == reply.status_code and body["title"] and body["detail"]
    return reply.status_code, body["code"], body["path"]


def needs(program):
    found = shutil.which(program, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    return Path(found or pytest.skip(f"put `{program}` on PATH"))


def manual_environment(folder, *more_path):
    """The variables with which a manual's commands find this checkout, and go through no proxy to reach loopback."""
    launcher = folder / "bin" / "memory-ledger"
    launcher.parent.mkdir()
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    launcher.chmod(0o700)
    path = os.pathsep.join(map(str, [launcher.parent, os.environ["PATH"], *more_path]))
    return os.environ | {"PATH": path, "PYTHONPATH": str(ROOT), "no_proxy": "127.0.0.1,localhost"}
