from datetime import datetime

import pytest
from google.adk import Agent, Runner
from google.adk.events import Event
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.models import BaseLlm, LlmResponse
from google.adk.sessions import InMemorySessionService
from google.adk.tools import load_memory
from google.genai.types import Content, Part

from ledger import Invalid
from ledger.doors.adk import LedgerMemoryService

pytestmark = pytest.mark.anyio

ALICE = {"app_name": "shop", "user_id": "https://example.org/alice"}


class Searcher(BaseLlm):
    """Looks up a question in memory and answers with what it found."""

    model: str = "scripted"

    async def generate_content_async(self, llm_request, stream=False):
        last = llm_request.contents[-1].parts[0]
        if last.function_response:
            part = Part(text=f"Found {len(last.function_response.response['result'].memories)}")
        elif last.text.endswith("?"):
            part = Part.from_function_call(name="load_memory", args={"query": last.text})
        else:
            part = Part(text="Noted")
        yield LlmResponse(content=Content(role="model", parts=[Part(text="Pondering", thought=True), part]))


def said(text):
    return Content(role="user", parts=[Part(text=text)])


def runner_for(memory):
    agent = Agent(name="assistant", model=Searcher(), tools=[load_memory])
    sessions = InMemorySessionService()
    return Runner(
        agent=agent, app_name="shop", session_service=sessions, memory_service=memory, auto_create_session=True
    )


async def save(runner, session_id, user_id=ALICE["user_id"]):
    session = await runner.session_service.get_session(app_name="shop", user_id=user_id, session_id=session_id)
    await runner.memory_service.add_session_to_memory(session)


async def chat(runner, session_id, text, user_id=ALICE["user_id"]):
    events = [event async for event in runner.run_async(user_id=user_id, session_id=session_id, new_message=said(text))]
    await save(runner, session_id, user_id)
    return events[-1]


def texts(ledger, memory):
    return sorted(each.text for each in ledger.record_page(memory.scope_of(**ALICE)).items)


async def test_an_agent_finds_an_earlier_session_of_the_same_user_only(ledger, handle):
    memory = LedgerMemoryService(handle, "acme")
    runner = runner_for(memory)
    await chat(runner, "monday", "My kayak is red")
    assert texts(ledger, memory) == ["My kayak is red", "Noted"]
    (found, *_) = (await memory.search_memory(**ALICE, query="kayaks")).memories
    assert (found.content, found.author) == (said("My kayak is red"), "user")
    assert (await chat(runner, "tuesday", "Kayak?")).content.parts[-1].text != "Found 0"
    assert (await chat(runner, "tuesday", "Kayak?", user_id="https:")).content.parts[-1].text == "Found 0"
    assert len(ledger.exposure(memory.scope_of(**ALICE), id=found.id).runs) == 2
    ledger.revert("acme", runs=["tuesday"], ground="Test")
    assert texts(ledger, memory) == ["My kayak is red", "Noted"]


async def test_adding_a_session_again_neither_repeats_nor_revives_anything(ledger, handle):
    memory = LedgerMemoryService(handle, "acme")
    runner = runner_for(memory)
    await chat(runner, "monday", "My kayak is red")
    found = (await memory.search_memory(**ALICE, query="kayak")).memories[0]
    await memory.delete_memory(**ALICE, memory_id=found.id)
    await chat(runner, "monday", "I keep bees")
    assert texts(ledger, memory) == ["I keep bees", "Noted", "Noted"]
    ledger.forget(memory.scope_of(**ALICE))
    await save(runner, "monday")
    assert texts(ledger, memory) == []


async def test_what_a_session_was_rewound_past_is_hidden(ledger, handle):
    memory = LedgerMemoryService(handle, "acme")
    runner = runner_for(memory)
    await chat(runner, "monday", "Before")
    mistake = await chat(runner, "monday", "A mistake")
    rewind = {"session_id": "monday", "rewind_before_invocation_id": mistake.invocation_id}
    await runner.rewind_async(user_id=ALICE["user_id"], **rewind)
    await chat(runner, "monday", "After")
    note = MemoryEntry(content=said("A note"), custom_metadata={"session_id": "monday", "invocation_id": "other"})
    await memory.add_memory(**ALICE, memories=[note])
    position = ledger.position("/").position
    await save(runner, "monday")
    assert texts(ledger, memory) == ["A note", "After", "Before", "Noted", "Noted"]
    assert ledger.position("/").position == position


async def test_explicit_memories_and_long_events_keep_their_text_time_and_metadata(ledger):
    memory = LedgerMemoryService(ledger)
    entry = MemoryEntry(id="boat", content=said("Owns a kayak"), timestamp="2026-01-02T03:04", custom_metadata={"n": 1})
    await memory.add_memory(**ALICE, memories=[entry], custom_metadata={"source": "form"})
    (found,) = (await memory.search_memory(**ALICE, query="kayak")).memories
    assert (found.id, found.custom_metadata) == ("boat", {"n": 1, "source": "form"})
    assert datetime.fromisoformat(found.timestamp) == datetime(2026, 1, 2, 3, 4).astimezone()
    await memory.add_events_to_memory(**ALICE, events=[Event(author="user", content=said("long " * 30_000 + "zebra"))])
    assert (await memory.search_memory(**ALICE, query="zebra")).memories[0].content.parts[0].text.endswith("zebra")
    with pytest.raises(Invalid, match="has no text"):
        await memory.add_memory(**ALICE, memories=[MemoryEntry(content=Content(parts=[]))])


async def test_replacing_or_deleting_a_long_text_reaches_all_its_parts(ledger, handle):
    memory = LedgerMemoryService(handle, "acme")
    long = said("long " * 30_000 + "zebra")
    await memory.add_memory(**ALICE, memories=[MemoryEntry(id=id, content=long) for id in ("shortened", "deleted")])
    await memory.add_memory(**ALICE, memories=[MemoryEntry(id="shortened", content=said("Short"))])
    await memory.delete_memory(**ALICE, memory_id="deleted")
    assert texts(ledger, memory) == ["Short"]
    await memory.delete_memory(**ALICE, memory_id="shortened")
    assert ledger.inventory_page(memory.scope_of(**ALICE)).items == []
