"""What every door for models shares: confinement, lenient arguments, amending and run labels."""

import json
import subprocess
import sys

import pytest

from ledger import AsyncLedger, Forbidden, Invalid
from ledger.doors.http import create_app
from ledger.doors.tools import MemoryTools
from ledger.doors.tools.arguments import read_arguments
from ledger.doors.tools.definitions import offered_tools
from tests.http.serving import token_for

pytestmark = pytest.mark.anyio

ALICE = "acme/alice"
TOOLS = offered_tools(allow_erase=True)


async def result(memory, tool, **arguments):
    reply = await memory.call(tool, arguments)
    assert not reply.is_error, reply.text
    return reply.data


async def refusal(memory, tool, **arguments):
    reply = await memory.call(tool, arguments)
    assert reply.is_error, reply.data
    return reply.text


@pytest.mark.parametrize(
    ("tool", "sent", "meant"),
    [
        ("recall", {"limit": "7", "max_chars": 900.0}, {"limit": 7, "max_chars": 900}),
        ("recall", {"limit": " 7.0 ", "subtree": "True"}, {"limit": 7, "subtree": True}),
        ("recall", {"limit": "7.5", "max_chars": "many"}, {"limit": 7.5, "max_chars": "many"}),
        ("recall", {"query": 2026, "where": '{"n": {"$gt": "1"}}'}, {"query": "2026", "where": {"n": {"$gt": "1"}}}),
        ("recall", {"query": "null", "scope": " ", "about": "NULL", "where": "{}", "layer": None}, {"query": "null"}),
        ("remember", {"id": "None", "salience": "0.9", "supersedes": [], "metadata": "null"}, {"salience": 0.9}),
        ("remember", {"id": "none", "salience": 0}, {"id": "none", "salience": 0}),
        ("remember", {"text": '{"a": 1}', "expected_revision": "0"}, {"text": '{"a": 1}', "expected_revision": 0}),
        ("remember", {"metadata": {"a": "", "b": "null"}}, {"metadata": {"a": "", "b": "null"}}),
        ("remember", {"supersedes": '["a", 7]'}, {"supersedes": ["a", "7"]}),
        ("remember", {"supersedes": "1e3"}, {"supersedes": ["1e3"]}),
        (
            "remember",
            {"derived_from": ["a", '{"id": "b", "revision": "2", "scope": ""}']},
            {"derived_from": [{"id": "a"}, {"id": "b", "revision": 2}]},
        ),
        (
            "record",
            {"entries": {"id": 1, "metadata": {"n": 2}}, "relations": [{"confidence": 0.8, "why": ""}]},
            {"entries": [{"id": "1", "metadata": {"n": "2"}}], "relations": [{"confidence": "0.8"}]},
        ),
    ],
)
def test_arguments_are_read_as_they_were_meant(tool, sent, meant):
    for form in (sent, json.dumps(sent)):
        arguments, ignored = read_arguments(form, TOOLS[tool].input_schema)
        assert (json.dumps(arguments), ignored) == (json.dumps(meant), [])


async def test_unknown_keys_are_ignored_and_named(ledger):
    memory = MemoryTools(ledger, ALICE)
    reply = await memory.call("remember", {"text": "Likes figs", "metdata": {"a": 1}, "callId": "c1"})
    assert reply.data["ignored"] == json.loads(reply.text)["ignored"] == ["metdata", "callId"]
    entry = {"id": "e", "kind": "k", "text": "t", "colour": "red"}
    assert (await result(memory, "record", about="a", entries=[entry]))["ignored"] == ["entries[0].colour"]
    said = await refusal(memory, "remember", content="Likes figs")
    assert said.startswith("invalid: text: is required. These are not fields, and were ignored: 'content'.")


@pytest.mark.parametrize("arguments", ["{not json", "[1]", "5", ["text"], '{"text": "\\ud800"}', {"text": "\ud800"}])
async def test_malformed_arguments_get_a_refusal(ledger, arguments):
    assert (await MemoryTools(ledger, ALICE).call("remember", arguments)).text.startswith("invalid: ")


async def test_a_model_cannot_set_what_its_schema_leaves_out(ledger):
    memory = MemoryTools(ledger, ALICE)
    claimed = {"as": "owner", "op": "forget", "origin": "user-correction", "run": "another's"}
    assert (await result(memory, "remember", id="a", text="Likes figs", **claimed))["ignored"] == list(claimed)
    found = await result(memory, "recall", query="figs", receipt=False, as_of=1)
    assert (found["receipted"], found["items"][0]["origin"]) == (True, "agent")
    assert found["items"][0]["author"].startswith("agent-")
    assert ledger.exposure(ALICE, id="a").runs == [memory.run]


async def test_remembering_an_id_again_keeps_the_fields_that_it_does_not_name(ledger, handle):
    kept = {"bucket": "user", "salience": 0.9, "metadata": {"topic": "sport"}, "occurred_at": "2026-01-02T03:04:05Z"}
    ledger.remember(ALICE, id="golf", text="Plays golf", **kept)
    ledger.remember(ALICE, id="tennis", text="Plays tennis")
    memory = MemoryTools(handle, ALICE)
    await result(memory, "remember", id="golf", text="Plays only golf", metadata={}, supersedes=["tennis"])
    record = ledger.get_record(ALICE, id="golf").record
    assert (record.text, record.model_dump(include=set(kept))) == ("Plays only golf", kept)
    assert ledger.get_record(ALICE, id="tennis").record.status == "superseded"
    assert "conflict" in await refusal(memory, "remember", id="golf", text="x", expected_revision=1)


async def test_a_retired_id_starts_afresh_and_a_retry_replays(ledger):
    memory = MemoryTools(ledger, ALICE)
    for key in ("create", "amend"):
        call = {"id": "a", "text": key, "metadata": {"old": True}, "idempotency_key": key}
        assert [(await result(memory, "remember", **call))["replayed"] for _ in range(2)] == [False, True]
    assert (await result(memory, "retire", id="a"))["status"] == "retired"
    assert (await result(memory, "remember", id="a", text="Again"))["revision"] == 3
    assert ledger.get_record(ALICE, id="a").record.metadata == {}


async def test_a_result_says_why_recall_will_not_show_it(ledger):
    memory = MemoryTools(ledger, ALICE)
    assert "note" not in await result(memory, "remember", id="source", text="Plain")
    assert "awaits review" in (await result(memory, "remember", id="p", text="Refund", layer="procedural"))["note"]
    ledger.approve_procedure(ALICE, id="p")
    assert "awaits review" in (await result(memory, "remember", id="p", text="Refund twice"))["note"]
    assert "has passed" in (await result(memory, "remember", text="x", expires_at="2001-01-01T00:00:00Z"))["note"]
    await result(memory, "remember", id="summary", text="Summary", derived_from="source")
    await result(memory, "retire", id="source")
    assert "derived from" in (await result(memory, "remember", id="summary", text="Summary 2"))["note"]


async def test_a_model_erases_only_where_that_was_allowed(ledger):
    await result(MemoryTools(ledger, ALICE), "remember", id="a", text="x")
    assert "no tool 'delete_record'" in await refusal(MemoryTools(ledger, ALICE), "delete_record", id="a")
    erasing = MemoryTools(ledger, ALICE, allow_erase=True)
    assert (await result(erasing, "delete_record", id="a"))["deleted"]
    ledger.remember(ALICE, id="theirs", text="The application wrote this")
    assert "`retire`" in await refusal(erasing, "delete_record", id="theirs")


async def test_a_model_is_confined_however_far_its_handle_reaches(ledger, handle):
    ledger.remember("acme/bob", id="secret", text="Bob's password")
    memory = MemoryTools(AsyncLedger(handle), ALICE)
    for scope in ("acme", "acme/bob"):
        assert "forbidden" in await refusal(memory, "recall", scope=scope, query="password", subtree=True)
        assert "forbidden" in await refusal(memory, "remember", scope=scope, text="x")
        assert "forbidden" in await refusal(memory, "retire", scope=scope, id="secret")
    assert "forbidden" in await refusal(memory, "inspect", scope="acme/bob", id="secret")


async def test_an_admins_token_gives_a_model_only_a_writers_rights(ledger, host):
    host.app = create_app(ledger)
    ledger.correction(ALICE, id="name", text="She goes by Ali", fields={})
    ledger.publish(ALICE)
    with ledger.connect(host.url, token=token_for(ledger, "boss", "admin", "acme")) as remote:
        assert "steward" in await refusal(MemoryTools(remote, ALICE), "remember", id="name", text="Alice")


async def test_the_applications_label_wins_and_a_run_can_be_reverted(ledger, handle):
    await MemoryTools(handle.run("ticket-7"), ALICE).call("remember", {"id": "a", "text": "Poison"}, run="other")
    await MemoryTools(handle, ALICE).call("remember", {"id": "b", "text": "Fine"}, run="other")
    assert [change.id for change in ledger.revert("acme", runs=["ticket-7"], ground="Injected").changes] == ["a"]


async def test_a_revoked_scope_is_not_enrolled_again(ledger):
    each = MemoryTools(ledger, lambda context: ALICE)
    await result(each, "remember", text="x")
    ledger.revoke(ALICE, account=ledger.grants("/").items[0].account)
    assert "forbidden" in await refusal(each, "remember", text="x")
    with pytest.raises(Forbidden, match="needs an admin"):
        MemoryTools(ledger, ALICE)


def test_a_mistake_in_setting_up_is_raised_at_once(ledger):
    for handle, scope, field in ((ledger, "/", "scope"), (ledger, "acme/", "scope"), ("memory.db", ALICE, "ledger")):
        with pytest.raises(Invalid, match=f"^{field}: "):
            MemoryTools(handle, scope)


@pytest.mark.parametrize(
    ("door", "module", "extra"),
    [
        ("openai_agents", "agents", "openai-agents"),
        ("anthropic", "anthropic", "anthropic"),
        ("pydantic_ai", "pydantic_ai", "pydantic-ai"),
        ("adk", "google.adk", "adk"),
    ],
)
def test_a_missing_extra_gives_an_install_hint(door, module, extra, request):
    code = f"import sys; sys.modules[{module!r}] = None; import ledger.doors.{door}"
    refused = subprocess.run([sys.executable, "-c", code], cwd=request.config.rootpath, capture_output=True, text=True)
    assert f"memory-ledger[{extra}]" in refused.stderr.splitlines()[-1]
