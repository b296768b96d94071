import json

import pytest

from ledger import Invalid
from ledger.maintenance import json_stream

TIME = "2025-11-21T03:05:34+00:00"
SECRET = "key-0123456789"


def said(role, text=None, **fields):
    return {"role": role, "content": [{"type": "text", "text": text}] if text else None, "created_at": TIME, **fields}


REPLY = {"function": {"name": "send_message", "arguments": '{"message": "Hello Ann"}'}}
MESSAGES = [said("user", "Hi"), said("user", "Hi"), said("assistant", tool_calls=[REPLY]), said("tool", f"={SECRET}")]
FILE = {
    "agents": [
        {"name": "sales/eu", "block_ids": ["b0", "b1"], "messages": MESSAGES, "secrets": {"KEY": SECRET}},
        {"id": "a1", "name": "help", "block_ids": ["b0", "b2"]},
        {"id": "a2", "name": "help", "block_ids": []},
    ],
    "blocks": [
        {"id": "b0", "label": "human", "value": "Ann likes tea", "description": "The user", "metadata": {"n": 1}},
        {"id": "b1", "label": "persona", "value": ""},
        {"id": "b2", "label": "notes", "value": f"Use {SECRET}"},
    ],
}


@pytest.mark.parametrize("content", [FILE, json.dumps(json.dumps(FILE))], ids=["object", "string"])
def test_blocks_and_messages_go_to_their_agents_without_secrets(ledger, saved, held, content):
    first, second = (ledger.import_memories("letta", saved(content), scope="acme") for _ in range(2))
    assert (first.imported, first.skipped, first.failed, second.imported) == (7, 1, 0, 0)
    assert {key: each.text for key, each in held(ledger).items()} == {
        ("acme/help (a1)", "human"): "Ann likes tea",
        ("acme/help (a1)", "notes"): "Use [secret]",
        ("acme/sales%2Feu", "human"): "Ann likes tea",
    }
    assert held(ledger)["acme/sales%2Feu", "human"].metadata == {"description": "The user", "n": 1}
    messages = ledger.transcript("acme/sales%2Feu").items
    assert [(each.text, each.occurred_at) for each in messages] == [
        (t, TIME) for t in ("Hi", "Hi", "Hello Ann", "=[secret]")
    ]
    assert SECRET not in ledger.log("/").model_dump_json()


def test_the_first_version_of_the_format_is_one_agent(local, saved, held):
    blocks = [{"label": "human", "value": f"Ann {SECRET}", "created_at": "2025-04-01T03:47:27"}]
    agent = {"name": "sam", "core_memory": blocks, "tool_exec_environment_variables": [{"key": "K", "value": SECRET}]}
    local.import_memories("letta", saved(agent), scope="acme")
    memory = held(local)["acme/sam", "human"]
    assert (memory.text, memory.occurred_at) == ("Ann [secret]", "2025-04-01T03:47:27+00:00")


def test_a_missing_block_and_a_bad_message_are_reported_by_place(local, saved):
    agent = {"name": "sam", "block_ids": ["gone"], "messages": [said("user", "Hi"), said(None, "Who?")]}
    done = local.import_memories("letta", saved({"agents": [agent]}), scope="acme")
    assert (done.imported, [each.place for each in done.failures]) == (
        1,
        ["line 5, agents[0]", "line 19, agents[0].messages[1]"],
    )


def test_an_agent_may_be_larger_than_an_operation_and_a_failure_has_its_line(local, saved, monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_OPERATION_BYTES", 500)
    monkeypatch.setattr(json_stream, "_CHUNK_BYTES", 64)
    messages = [*(said("user", f"{n} {SECRET}") for n in range(20)), said("user", "long " * 200), said("user", "Bye")]
    agent = {"messages": messages, "name": "sam", "secrets": {"KEY": SECRET}}
    text = json.dumps({"files": [{"content": "x" * 900}], "agents": [agent]}, indent=1)
    done = local.import_memories("letta", saved(text), scope="acme")
    line = text[: text.index("long")].count("\n") - 4
    assert [(each.line, each.place) for each in done.failures] == [(line, f"line {line}, agents[0].messages[20]")]
    assert [each.text for each in local.transcript("acme/sam").items] == [*(f"{n} [secret]" for n in range(20)), "Bye"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(FILE)[:-30], "line 1"),
        (json.dumps(FILE).replace('{"KEY"', "{KEY"), "line 1"),
        (json.dumps(FILE) + "\n{}", "line 2"),
        ('{"agents": [7]}', r"agents\[0\]"),
        ('{"agents": [{"messages": {}}]}', r"agents\[0\].messages"),
        ('{"agents": [{"name": 7}]}', "name"),
        ('{"results": []}', "no agent"),
        ("[]", "JSON object"),
    ],
)
def test_a_broken_or_foreign_file_imports_nothing(local, saved, text, cause):
    with pytest.raises(Invalid, match=cause):
        local.import_memories("letta", saved(text), scope="acme")
    assert not local.log("/").items
