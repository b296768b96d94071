import asyncio
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from ledger import Ledger
from tests.mcp_door.clients import ROOT, command, over_stdio, refusal, result

IMPORTABLE = {"PYTHONPATH": str(ROOT)}


@pytest.mark.anyio
async def test_two_servers_write_to_one_new_ledger_and_see_each_other(db):
    done = asyncio.Barrier(2)

    async def work(name, mode):
        async with over_stdio(db, mode=mode) as client:
            await asyncio.gather(
                *(result(client, "remember", id=f"{name}{n}", text=f"note {name}{n}") for n in range(25))
            )
            await asyncio.wait_for(done.wait(), 60)
            return len((await result(client, "recall", query="note", limit=100))["items"])

    assert await asyncio.gather(work("a", "auto"), work("b", "legacy")) == [50, 50]
    with Ledger.open(db) as ledger:
        assert len(ledger.log("/", types=["role.granted"]).items) == 1
        assert "owner" not in {event.actor for event in ledger.log("/", types=["memory.written"]).items}


@pytest.mark.anyio
async def test_a_revoke_stops_a_running_server_and_the_next(sqlite_db):
    async with over_stdio(sqlite_db) as client:
        await result(client, "remember", text="Before")
        with Ledger.open(sqlite_db) as ledger:
            ledger.revoke("acme/alice", account=ledger.grants("/").items[0].account)
        assert "forbidden" in await refusal(client, "remember", text="After")
    again = command("--db", sqlite_db, "mcp", "--scope", "acme/alice")
    assert (again.returncode, again.stdout) == (1, "")
    assert "needs an admin" in again.stderr


@pytest.mark.anyio
async def test_the_printed_config_works_from_any_folder(tmp_path):
    elsewhere = tmp_path / "elsewhere"
    (elsewhere / "ledger").mkdir(parents=True)
    (elsewhere / "ledger" / "__init__.py").write_text("raise SystemExit('the wrong package')")
    arguments = ("--db", "my memory.db", "--as", "helper", "mcp", "--scope", "acme/alice", "--print-config")
    arguments += ("--allow-erase", "--run", "chat-7")
    printed = command(*arguments, cwd=tmp_path, env=os.environ | IMPORTABLE)
    config = json.loads(printed.stdout)["mcpServers"]["memory-ledger"]
    assert Path(config["command"]).is_absolute()
    assert not (tmp_path / "my memory.db").exists()
    async with Client(StdioServerParameters(**config, cwd=elsewhere, env=IMPORTABLE)) as client:
        await result(client, "remember", id="a", text="Found it")
        assert not (await result(client, "delete_record", id="b"))["deleted"]
    with Ledger.open(tmp_path / "my memory.db", create=False) as ledger:
        assert ledger.get_record("acme/alice", id="a").record.author == "helper"
        assert ledger.log("acme", run="chat-7", types=["memory.written"]).items


def test_the_printed_config_keeps_a_database_url_out_of_the_arguments(postgres_db):
    printed = command("--db", postgres_db, "mcp", "--scope", "acme", "--print-config")
    config = json.loads(printed.stdout)["mcpServers"]["memory-ledger"]
    assert config["env"] == {"MEMORY_LEDGER_DB": postgres_db}
    assert "postgresql" not in " ".join(config["args"])


def test_an_interrupt_ends_a_server_whose_input_is_still_open(sqlite_db):
    line = [sys.executable, "-m", "ledger", "--db", sqlite_db, "mcp", "--scope", "acme"]
    with subprocess.Popen(line, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        assert json.loads(server.stdout.readline())["id"] == 1
        server.send_signal(signal.SIGINT)
        assert server.wait(20) == -signal.SIGINT


def test_a_bad_scope_creates_no_ledger(sqlite_db):
    refused = command("--db", sqlite_db, "mcp", "--scope", "acme/")
    assert refused.returncode == 1
    assert "empty segment" in refused.stderr
    assert not Path(sqlite_db).exists()


def test_a_missing_extra_gives_an_install_hint(sqlite_db, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['mcp'] = None")
    refused = command("--db", sqlite_db, "mcp", "--scope", "acme", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert refused.returncode == 1
    (line,) = refused.stderr.splitlines()
    assert "memory-ledger[mcp]" in line
