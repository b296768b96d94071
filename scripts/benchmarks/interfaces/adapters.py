"""The adapters for agent frameworks, called as each framework calls them. No model takes part."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson

from scripts.benchmarks import data
from scripts.benchmarks.interfaces.site import (
    LOADED,
    ORGANISATION,
    OWNER,
    QUERY,
    Door,
    Interface,
    Site,
    awaiting,
    methods_of,
)
from scripts.benchmarks.interfaces.tools import TOOLS, every_tool

TEXT = "Prefers the window seat"


@contextmanager
def langgraph_store(site: Site, caller: str) -> Iterator[Door]:
    from ledger.doors.langgraph import LedgerStore

    with site.handle(caller) as ledger, methods_of(LedgerStore(ledger)) as door:
        yield door


def tour_langgraph(call: Door, site: Site, name: str) -> None:
    from langgraph.store.base import PutOp

    own, loaded = (ORGANISATION, name), tuple(LOADED.split("/"))
    for prefix in ("", "a"):
        call(f"{prefix}put", args=[own, "seat", {"text": TEXT}])
        call(f"{prefix}batch", args=[[PutOp(own, f"{prefix}{number}", {"text": TEXT}) for number in range(20)]])
        call(f"{prefix}get", args=[own, "seat"])
        call(f"{prefix}search", args=[loaded], query=QUERY)
        call(f"{prefix}search with no query", args=[loaded])
        call(f"{prefix}list_namespaces", prefix=(ORGANISATION,), limit=10)
        call(f"{prefix}delete", args=[own, "seat"])
    call("sweep_ttl")


@contextmanager
def adk_service(site: Site, caller: str) -> Iterator[Door]:
    from ledger.doors.adk import LedgerMemoryService

    with site.handle(caller) as ledger, methods_of(LedgerMemoryService(ledger)) as door:
        yield door


def tour_adk(call: Door, site: Site, name: str) -> None:
    from google.adk.events import Event
    from google.adk.memory.memory_entry import MemoryEntry
    from google.adk.sessions import Session
    from google.genai.types import Content, Part

    content, user = Content(role="user", parts=[Part(text=TEXT)]), {"app_name": ORGANISATION, "user_id": name}
    events = [Event(author="user", content=content) for _ in range(11)]
    call("add_session_to_memory", session=Session(id=name, **user, events=events[:10]))
    call("add_events_to_memory", **user, events=events[10:], session_id=name)
    call("add_memory", **user, memories=[MemoryEntry(id="seat", content=content)])
    call("search_memory", app_name=ORGANISATION, user_id=LOADED.partition("/")[2], query=QUERY)
    call("delete_memory", **user, memory_id="seat")


@contextmanager
def openai_agents(site: Site, caller: str) -> Iterator[Door]:
    from agents import RunContextWrapper

    from ledger.doors.openai_agents import LedgerSession, memory_tools

    with site.handle(caller) as ledger:
        session = LedgerSession(ledger, ORGANISATION, f"chat-{caller}")
        tools = {tool.name: tool for tool in memory_tools(ledger, ORGANISATION, allow_erase=True)}

        async def call(name: str, **fields: Any) -> None:
            if name not in tools:
                await getattr(session, name)(**fields)
                return
            reply = await tools[name].on_invoke_tool(RunContextWrapper(None), orjson.dumps(fields).decode())
            # The SDK's tools return a refusal as text, which begins with its code.
            if reply.partition(":")[0].isidentifier():
                raise RuntimeError(f"{name} failed: {reply}")

        with awaiting(call) as door:
            yield door


def tour_openai_agents(call: Door, site: Site, name: str) -> None:
    every_tool(call, site, name)
    call("add_items", items=[{"role": "user", "content": TEXT}] * 10)
    for method in ("get_items", "pop_item", "clear_session"):
        call(method)


@contextmanager
def pydantic_ai_toolset(site: Site, caller: str) -> Iterator[Door]:
    from pydantic_ai import RunContext, RunUsage
    from pydantic_ai.models.test import TestModel

    from ledger.doors.pydantic_ai import LedgerToolset

    context = RunContext(deps=None, model=TestModel(), usage=RunUsage(), prompt=QUERY)
    with site.handle(caller) as ledger:
        toolset, tools = LedgerToolset(ledger, ORGANISATION, allow_erase=True), {}

        async def call(name: str, **fields: Any) -> None:
            if name == "get_tools":
                tools.update(await toolset.get_tools(context))
            elif name == "get_instructions":
                await (await toolset.for_run(context)).get_instructions(context)
            else:
                await toolset.call_tool(name, fields, context, tools[name])

        with awaiting(call) as door:
            yield door


def tour_pydantic_ai(call: Door, site: Site, name: str) -> None:
    call("get_instructions")
    call("get_tools")
    every_tool(call, site, name)


@contextmanager
def anthropic_tool(site: Site, caller: str) -> Iterator[Door]:
    from ledger.doors.anthropic import LedgerMemoryTool

    with site.handle(caller) as ledger:
        tool = LedgerMemoryTool(ledger, LOADED)

        def call(name: str, **fields: Any) -> Any:
            return tool.clear_all_memory() if name == "clear_all_memory" else tool.call({"command": name, **fields})

        yield call


def tour_anthropic(call: Door, site: Site, name: str) -> None:
    path, renamed = f"/memories/{name}.md", f"/memories/{name}-renamed.md"
    call("create", path=f"/memories/{name}-kept.md", file_text=TEXT)
    call("create", path=path, file_text=TEXT)
    call("view", path=path)
    call("view of the folder", path="/memories")
    call("str_replace", path=path, old_str="window", new_str="aisle")
    call("insert", path=path, insert_line=1, insert_text="Book early")
    call("rename", old_path=path, new_path=renamed)
    call("delete", path=renamed)
    call("clear_all_memory")


@contextmanager
def eventsourcing_recorder(site: Site, caller: str) -> Iterator[Door]:
    from ledger.doors.eventsourcing import LedgerRecorder

    with site.handle(caller) as ledger, methods_of(LedgerRecorder(ledger)) as door:
        yield door


def tour_eventsourcing(call: Door, site: Site, name: str) -> None:
    stream = site.owner.get_record(LOADED, id=data.memory_id(0)).record.stream
    call("max_notification_id")
    call("select_notifications", start=site.size // 2, limit=200)
    call("select_events", originator_id=stream)
    call("subscribe", gt=site.size // 2).stop()


INTERFACES = [
    Interface("LangGraph", langgraph_store, tour_langgraph),
    Interface("ADK", adk_service, tour_adk),
    Interface("OpenAI Agents", openai_agents, tour_openai_agents, TOOLS),
    Interface("Pydantic AI", pydantic_ai_toolset, tour_pydantic_ai, TOOLS),
    Interface("Anthropic", anthropic_tool, tour_anthropic),
    Interface("`eventsourcing`", eventsourcing_recorder, tour_eventsourcing, callers=(OWNER,)),
]
