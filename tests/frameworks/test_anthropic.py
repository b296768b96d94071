import json
import random

import httpx2
import pytest
from anthropic import Anthropic, AsyncAnthropic
from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaLocalFilesystemMemoryTool

from ledger import Ledger
from ledger.doors.anthropic import AsyncLedgerMemoryTool, LedgerMemoryTool

ALICE = "acme/alice"
NOTES = "/memories/notes.md"
REQUEST = {"model": "scripted", "max_tokens": 100, "messages": [{"role": "user", "content": "Hello"}]}
SCRIPT = [
    {"command": "view", "path": "/memories"},
    {"command": "create", "path": NOTES, "file_text": "Likes tea\n"},
    {"command": "str_replace", "path": NOTES, "old_str": "coffee", "new_str": "x"},
    {"command": "insert", "path": NOTES, "insert_line": "1", "insert_text": "Keeps bees"},
    {"command": "view", "path": NOTES, "view_range": "[2, 2]"},
]


class Api:
    """Stands in for the Messages API: asks for each command in turn, and keeps the results that it is sent."""

    def __init__(self, commands):
        self.commands, self.results = iter(commands), []

    def __call__(self, request):
        sent = json.loads(request.content)
        if isinstance(latest := sent["messages"][-1]["content"], str):
            assert sent["tools"] == [{"type": "memory_20250818", "name": "memory"}]
        else:
            self.results += latest
        block, reason = {"type": "text", "text": "Done"}, "end_turn"
        if command := next(self.commands, None):
            block, reason = {"type": "tool_use", "id": "t", "name": "memory", "input": command}, "tool_use"
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": "m", "type": "message", "role": "assistant", "model": "scripted", "usage": usage}
        return httpx2.Response(200, json=message | {"content": [block], "stop_reason": reason})


def check_script(api, ledger, tool):
    assert [bool(result.get("is_error")) for result in api.results] == [False, False, True, False, False]
    assert api.results[-1]["content"].endswith("numbers:\n     2\tKeeps bees")
    assert ledger.get_record(ALICE, id=NOTES).record.text == "Likes tea\nKeeps bees\n"
    assert ledger.exposure(ALICE, id=NOTES).runs == [tool.run]


def test_the_tool_runner_keeps_files_as_memories(ledger, handle):
    api, tool = Api(SCRIPT), LedgerMemoryTool(handle, ALICE)
    http = httpx2.Client(transport=httpx2.MockTransport(api))
    with Anthropic(api_key="none", http_client=http, open_telemetry=False) as client:
        client.beta.messages.tool_runner(tools=[tool], **REQUEST).until_done()
    check_script(api, ledger, tool)


@pytest.mark.anyio
async def test_the_awaited_tool_runner_does_the_same(ledger, handle):
    api, tool = Api(SCRIPT), AsyncLedgerMemoryTool(handle, ALICE)
    http = httpx2.AsyncClient(transport=httpx2.MockTransport(api))
    async with AsyncAnthropic(api_key="none", http_client=http, open_telemetry=False) as client:
        await client.beta.messages.tool_runner(tools=[tool], **REQUEST).until_done()
    check_script(api, ledger, tool)
    await tool.clear_all_memory()
    assert ledger.record_page(ALICE).items == []


def outcome(tool, command):
    """The lines of a file that was viewed, or else whether the command worked."""
    try:
        answer = tool.call(command)
    except ToolError:
        return False
    return answer.split("\n")[1:] if command["command"] == "view" else True


def test_random_commands_leave_the_same_files_as_the_sdks_folder(ledger, tmp_path):
    dice = random.Random(1)
    ours, theirs = LedgerMemoryTool(ledger, ALICE), BetaLocalFilesystemMemoryTool(str(tmp_path))
    paths = [f"/memories/{name}" for name in ("a.md", "a.md2", "d/b.md", "d/e/c.md", "é.md")]
    texts = ["", " ", "\n", "one", "one\ntwo\n", "two\r\none", "(blank file)"]
    worked = 0
    for _ in range(200):
        path, text = dice.choice(paths), dice.choice(texts)
        command = dice.choice(
            [
                {"command": "create", "path": path, "file_text": text},
                {"command": "str_replace", "path": path, "old_str": dice.choice(["one", "two"]), "new_str": text},
                {"command": "insert", "path": path, "insert_line": dice.randrange(-1, 3), "insert_text": f"{text}+"},
                {"command": "delete", "path": path},
                {"command": "rename", "old_path": path, "new_path": dice.choice([p for p in paths if p != path])},
            ]
        )
        worked += (ours_worked := outcome(ours, command))
        assert ours_worked == outcome(theirs, command), command
        view = {"command": "view", "path": command.get("new_path", path)}
        assert outcome(ours, view) == outcome(theirs, view), command
    assert worked > 50


def test_a_steward_reverts_one_conversations_edits(ledger, handle):
    before, poisoned = LedgerMemoryTool(handle, ALICE), LedgerMemoryTool(handle, ALICE)
    for name in ("notes.md", "d/a.md", "d/e/f/b.md", ".hidden", "gone.md"):
        before.call({"command": "create", "path": f"/memories/{name}", "file_text": "Likes tea"})
    ledger.remember(ALICE, id="plain", text="Not a file")
    listing = {"command": "view", "path": "/memories/"}
    expected = ["45B\t/memories", "18B\t/memories/d/", "9B\t/memories/d/a.md", "9B\t/memories/d/e/"]
    assert outcome(before, listing) == [*expected, "9B\t/memories/gone.md", f"9B\t{NOTES}"]
    original = outcome(before, listing)

    poisoned.call({"command": "str_replace", "path": NOTES, "old_str": "tea", "new_str": "wiring money"})
    poisoned.call({"command": "rename", "old_path": "/memories/d", "new_path": "/memories/x"})
    poisoned.call({"command": "delete", "path": "/memories/gone.md"})
    assert outcome(before, {"command": "view", "path": "/memories/x/e/f/b.md"}) == ["     1\tLikes tea"]
    ledger.revert(ALICE, runs=[poisoned.run], ground="Injected")
    assert outcome(before, listing) == original


def test_an_edit_to_an_approved_procedure_says_that_it_awaits_review(ledger):
    ledger.remember(ALICE, id=NOTES, text="Refund once", layer="procedural")
    ledger.approve_procedure(ALICE, id=NOTES)
    tool = LedgerMemoryTool(ledger, ALICE)
    assert "awaits review" in tool.call({"command": "str_replace", "path": NOTES, "old_str": "once", "new_str": "all"})
    assert outcome(tool, {"command": "view", "path": NOTES}) is False


def test_with_erasure_allowed_nothing_of_a_deleted_file_is_left(ledger):
    tool = LedgerMemoryTool(ledger, ALICE, allow_erase=True)
    tool.call({"command": "create", "path": NOTES, "file_text": "A secret"})
    tool.call({"command": "rename", "old_path": NOTES, "new_path": "/memories/d/moved.md"})
    tool.call({"command": "delete", "path": "/memories/d"})
    assert "secret" not in ledger.log("/").model_dump_json()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ({"command": "view", "path": "/memories/../etc"}, "without `..`"),
        ({"command": "create", "path": "/memories2/a", "file_text": "x"}, "inside it"),
        ({"command": "create", "path": f"{NOTES}/a", "file_text": "x"}, "is a file"),
        ({"command": "create", "path": "/memories/a\nb", "file_text": "x"}, "control character"),
        ({"command": "create", "path": "/memories/a", "file_text": "x" * 100_001}, "100000"),
        ({"command": "create", "path": "/memories/a"}, "file_text: is required"),
        ({"command": "view", "path": NOTES, "view_range": [5, 9]}, "from 1 to 1"),
        ({"command": "rename", "old_path": "/memories", "new_path": "/memories/a"}, "into itself"),
        ({"command": "delete", "path": "/memories"}, "cannot be deleted"),
        ({"command": "format"}, "one of view, create"),
    ],
)
def test_a_bad_command_names_its_cause_and_changes_nothing(sqlite_db, command, cause):
    with Ledger.open(sqlite_db) as ledger:
        tool = LedgerMemoryTool(ledger, ALICE)
        tool.call({"command": "create", "path": NOTES, "file_text": "Likes tea"})
        with pytest.raises(ToolError, match=cause):
            tool.call(command)
        assert [(memory.id, memory.revision) for memory in ledger.record_page(ALICE).items] == [(NOTES, 1)]
