"""What only a process of its own can show: pipes, signals, a terminal, and what gets imported."""

import json
import os
import re
import select
import signal
from contextlib import suppress

import pytest

from ledger import Ledger

LINE = b'{"op": "remember", "scope": "acme", "id": "a", "text": "tea"}\n'
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")


def exchange(process, line):
    process.stdin.write(line)
    process.stdin.flush()
    assert select.select([process.stdout], [], [], 60)[0], "no answer came"
    return json.loads(process.stdout.readline())


@posix
def test_each_answer_is_durable_and_comes_without_more_input(spawn, db):
    process = spawn("-m", "ledger", "--db", db, "apply", "-", "--json", "--keep-going")
    assert exchange(process, LINE)["result"]["revision"] == 1
    for unfinished in (b'{"op": "remember",\n', b"[\n"):
        assert exchange(process, unfinished)["error"]["code"] == "invalid"
    assert exchange(process, LINE)["result"]["revision"] == 2
    process.kill()
    with Ledger.open(db) as ledger:
        assert ledger.get_record("acme", id="a").record.revision == 2


@posix
def test_an_interrupt_ends_quietly(spawn):
    process = spawn("-m", "ledger", "apply", "-", "--json")
    exchange(process, LINE)
    process.send_signal(signal.SIGINT)
    assert (process.wait(60), process.stderr.read()) == (130, b"")


@posix
def test_a_reader_that_leaves_ends_it_quietly(spawn):
    process = spawn("-m", "ledger", "remember", "acme", "tea")
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (141, b"")


def test_a_read_imports_only_what_it_needs(bare, spawn):
    bare("remember acme tea --id a")
    out, imports = spawn("-X", "importtime", "-m", "ledger", "get-record", "acme", "a").communicate()
    packages = set(re.findall(r"\| +(\w+)", imports.decode()))
    assert b"tea" in out
    assert "pydantic" in packages
    assert not packages & {"rich", "psycopg", "numpy", "fastapi", "cryptography", "asyncio", "regex"}


@posix
def test_a_terminal_gets_a_table_that_fits_and_no_stored_escape(bare, spawn):
    bare("remember acme --id a", "\x1b]0;title\x07\x1b[2J[red]x[/red] :smile: " + "word " * 30)
    screen, terminal = os.openpty()
    spawn("-m", "ledger", "record-page", "acme", stdout=terminal)
    os.close(terminal)
    drawn = b""
    # Linux ends a terminal's output with an error.
    with os.fdopen(screen, "rb", buffering=0) as output, suppress(OSError):
        while chunk := output.read(4096):
            drawn += chunk
    text, colours = re.subn(r"\x1b\[[0-9;]*m", "", drawn.decode())
    assert colours
    assert r"\x1b]0;title\x07\x1b[2J[red]x[/red] :smile:" in text
    assert "\x1b" not in text
    assert text.count("word") == 30
    assert max(map(len, text.splitlines())) <= 80
