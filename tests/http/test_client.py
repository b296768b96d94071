import asyncio
import socket

import pytest
from starlette.responses import PlainTextResponse

from ledger import AsyncLedger, Ledger
from ledger.operations.catalogue import OPERATIONS
from tests.contract.helpers import code, get, head, ids, invalid_path, refusal

WRITE = {"op": "remember", "scope": "shop", "text": "x"}
ANY_TOKEN = "mlt_" + "0" * 64


@pytest.fixture
def remote(url, token):
    with Ledger.connect(url + "/", token=token + "\n") as remote:
        yield remote


def test_a_handle_for_another_account_is_refused_rather_than_run_as_the_tokens(remote, direct):
    before = head(direct)
    for name in ("bot", "boss", "owner"):
        assert code(remote.as_account(name).remember, "shop", text="x") == "forbidden"
        outcomes = remote.apply([WRITE | {"as": name}] * 2, keep_going=True)
        assert [outcome.code for outcome in outcomes] == ["forbidden"] * 2
    assert head(direct) == before


def test_every_read_gives_the_same_result_as_it_does_directly(remote, direct):
    direct.grant("/", account="root", role="admin")
    seeds = ("remember", "append_transcript", "stage", "propose", "admit", "record")
    outcomes = direct.apply([{"op": op, **OPERATIONS[op].example} for op in seeds], keep_going=True)
    assert not [outcome for outcome in outcomes if isinstance(outcome, Exception)]
    with Ledger.connect(remote.backend.location, token=direct.create_token("root", scope="/").token) as root:
        for op, operation in OPERATIONS.items():
            if not operation.parse(operation.example).writes and "receipt" not in operation.model_fields:
                request = [{"op": op, **operation.example}]
                (there,), (here,) = root.apply(request), direct.as_account("root").apply(request)
                assert (type(there), str(there)) == (type(here), str(here))


def test_apply_keeps_order_across_reads_writes_and_refusals(remote):
    read = {"op": "get_record", "scope": "shop", "id": "a"}
    write = WRITE | {"id": "a"}
    requests = [write, write | {"expected_revision": 0}, write, read, {"op": "nonsense"}, write, write]
    outcomes = remote.apply(requests, keep_going=True)
    seen = [getattr(each, "code", None) or getattr(each, "record", each).revision for each in outcomes]
    assert seen == [1, "conflict", 2, 2, "invalid", 3, 4]
    assert len(remote.apply(requests)) == 2
    assert get(remote, "shop", "a").revision == 5


def test_apply_splits_more_writes_than_one_request_may_have(remote):
    assert [outcome.revision for outcome in remote.apply([WRITE] * 1_001)] == [1] * 1_001


def test_apply_splits_what_one_request_cannot_hold(remote):
    outcomes = remote.apply([{"op": "append_transcript", "scope": "shop", "role": "user", "text": "é" * 99_000}] * 100)
    assert len({outcome.position for outcome in outcomes}) == 100


def test_the_awaited_client_runs_a_turn(url, token, direct):
    async def converse():
        async with AsyncLedger.connect(url, token=token) as remote, remote.turn("shop") as turn:
            await asyncio.gather(*(turn.remember(id=id, text="x") for id in "ab"))

    asyncio.run(converse())
    assert ids(direct.record_page, "shop") == ["a", "b"]


def test_a_server_that_is_down_or_a_handle_that_is_closed_is_unavailable():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        with Ledger.connect(f"http://127.0.0.1:{unlistening.getsockname()[1]}", token=ANY_TOKEN) as remote:
            error = refusal(remote.position, "shop")
    assert (error.code, "cannot reach" in error.message) == ("unavailable", True)
    assert "closed" in refusal(remote.position, "shop").message


@pytest.mark.parametrize(("status", "expected"), [(200, "invalid"), (404, "invalid"), (502, "unavailable")])
def test_an_answer_that_is_not_a_ledgers_is_never_taken_for_one(host, status, expected):
    host.app = PlainTextResponse("hello", status)
    with Ledger.connect(host.url, token=ANY_TOKEN) as remote:
        assert code(remote.get_record, "shop", id="a") == expected


def test_a_malformed_address_or_token_is_refused_without_being_quoted():
    for url in ("", "localhost:8765", "ledger.db", "http://", "http://me:secret@localhost", None):
        assert invalid_path(Ledger.connect, url, token=ANY_TOKEN) == "url"
    for token in ("", None, "secret\r\nHost: x"):
        error = refusal(Ledger.connect, "http://localhost", token=token)
        assert (error.path, "secret" in error.message) == ("token", False)
