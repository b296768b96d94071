"""Many ledgers under one server."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import psycopg
import pytest

from ledger import Ledger, make_key
from ledger.doors.cli.dispatch import run
from tests.contract.helpers import code, head, ids
from tests.http.serving import bearer, messages, problem, serving, token_for


def test_each_ledger_has_its_own_tokens_memories_key_and_routes(sqlite_db, postgres_db, tmp_path):
    dbs = {"eu": sqlite_db, "us": postgres_db}
    public = {name: make_key(tmp_path / f"{name}.key") for name in dbs}
    tokens = {}
    for name, db in dbs.items():
        with Ledger.open(db) as ledger:
            tokens[name] = token_for(ledger, "boss", "admin", "/")
    with (
        serving(
            None, *(f"--ledger={name}={db}" for name, db in dbs.items()), "--key", tmp_path, "--journal", tmp_path
        ) as server,
        httpx.Client(base_url=server.url.removesuffix("/eu"), trust_env=False, timeout=20) as client,
    ):
        for name, other in (("eu", "us"), ("us", "eu")):
            url, headers = str(client.base_url.join(name)), bearer(tokens[name])
            with Ledger.connect(url, token=tokens[name]) as own, Ledger.connect(url, token=tokens[other]) as foreign:
                own.remember("shop", id=name, text="x")
                assert (ids(own.record_page, "shop"), code(foreign.record_page, "shop")) == ([name], "forbidden")
                position = head(own)
            assert run(["witness", url, "--key", public[name], "--state", str(tmp_path / name)]) == 0
            assert 'op="remember",status="200"} 1.0' in client.get(f"/{name}/metrics", headers=headers).text
            assert client.get(f"/{name}/openapi.json").json()["servers"] == [{"url": f"/{name}"}]
            assert client.get(f"/{name}/console/").headers["location"].startswith(f"/{name}/console/sign-in")
            tools = client.post(
                f"/{name}/mcp",
                json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
                headers=headers | {"Accept": "application/json, text/event-stream"},
            )
            assert tools.json()["result"]["tools"]
        assert client.get("/healthz").json() == client.get("/us/healthz").json() == {"ok": True}
        assert problem(unprefixed := client.post("/v1/remember")) == (404, "invalid", None)
        assert "/NAME/v1/" in unprefixed.text
        with client.stream("GET", f"/us/v1/feed?scope=shop&after={position}", headers=headers) as feed:
            server.popen.terminate()
            assert list(messages(feed)) == []
        assert server.ended()[0] == 0
    assert sorted(file.name for file in tmp_path.glob("*.erasures")) == ["eu.erasures", "us.erasures"]


def test_more_ledgers_and_callers_than_connections_take_turns(postgres_cluster):
    dbs = {f"l{number}": postgres_cluster.new_ledger_url() + "&application_name=hosted" for number in range(6)}
    tokens = {}
    for name, db in dbs.items():
        with Ledger.open(db.removesuffix("&application_name=hosted")) as ledger:
            tokens[name] = token_for(ledger, "bot", "writer", "shop")
    hosted = [f"--ledger={name}={db}" for name, db in dbs.items()]
    with (
        serving(None, *hosted, "--max-connections", 3) as server,
        ExitStack() as opened,
        ThreadPoolExecutor(24) as callers,
        psycopg.connect(postgres_cluster.url, autocommit=True) as observer,
    ):
        base = server.url.removesuffix("/l0")
        remotes = [opened.enter_context(Ledger.connect(f"{base}/{name}", token=tokens[name])) for name in dbs]
        writes = [callers.submit(remote.remember, "shop", id="a", text="x") for remote in remotes * 20]
        counts = set()
        for write in writes:
            write.result()
            query = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'hosted'"
            counts.add(observer.execute(query).fetchone()[0])
        assert [remote.get_record("shop", id="a").record.revision for remote in remotes] == [20] * 6
    assert 0 < max(counts) <= 3


@pytest.mark.parametrize(
    "options",
    [
        ["--ledger", "postgresql://me:secret@localhost/db?options=x"],
        ["--ledger", "eu="],
        ["--ledger", "a/b=a.db"],
        ["--ledger", "healthz=a.db"],
        ["--ledger", "eu=a.db", "--ledger", "eu=b.db"],
        ["--ledger", "eu=a.db", "--db", "b.db"],
        ["--key", "missing.key"],
        ["--oidc-audience", "memory-ledger"],
        ["--oidc-issuer", "https://login.example"],
    ],
)
def test_a_mistaken_option_is_refused_in_one_line_before_anything_is_created(options, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run(["serve", "--port", "0", *options]) in (1, 2)
    (line,) = capsys.readouterr().err.splitlines()
    assert ("secret" in line, list(tmp_path.iterdir())) == (False, [])
