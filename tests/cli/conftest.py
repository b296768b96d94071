"""Runs the command in this process, which is quick, and in a process of its own where that is what is tested."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from ledger.doors.cli.dispatch import run

ROOT = Path(__file__).parents[2]


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def answers(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def json(self):
        (answer,) = self.answers
        return answer


@pytest.fixture
def bare(capsys, tmp_path, monkeypatch):
    """Takes a command line, and any further words as they are. It runs in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def bare(line, *words):
        status = run([*shlex.split(line), *map(str, words)])
        return Ran(status, *capsys.readouterr())

    return bare


@pytest.fixture
def cli(bare, db):
    """On each database."""
    return lambda line, *words: bare(f"--db {shlex.quote(db)} {line}", *words)


@pytest.fixture
def spawn(tmp_path):
    started = []

    def spawn(*words, **streams):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        environment = os.environ | {"PYTHONPATH": str(ROOT), "TERM": "xterm", "COLUMNS": "80"}
        for name in ("PYTHONUNBUFFERED", "NO_COLOR"):
            environment.pop(name, None)
        started.append(subprocess.Popen([sys.executable, *words], cwd=tmp_path, env=environment, **streams))
        return started[-1]

    yield spawn
    for process in started:
        with process:
            process.kill()
