import json

import pytest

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
    assert (done.imported, [each.place for each in done.failures]) == (1, ["agents[0]", "agents[0].messages[1]"])
