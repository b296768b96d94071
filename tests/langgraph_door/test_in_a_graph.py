import asyncio
from typing import TypedDict
from uuid import UUID

import pytest
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langsmith.utils import tracing_is_enabled

from ledger.doors.langgraph import AsyncLedgerStore, LedgerStore


class State(TypedDict, total=False):
    user: str
    says: str
    recalled: list[str]


def graph(node, store):
    assert not tracing_is_enabled()
    return StateGraph(State).add_node("chat", node).add_edge(START, "chat").compile(store=store)


def test_a_graph_remembers_each_user_across_restarts(db):
    def chat(state: State, runtime: Runtime):
        found = runtime.store.search(("users", state["user"]), query=state["says"], limit=1)
        runtime.store.put(("users", state["user"], "said"), state["says"], {"text": state["says"]})
        return {"recalled": [item.value["text"] for item in found]}

    def run(user, says):
        with LedgerStore.from_conn_string(db) as store:
            return graph(chat, store).invoke({"user": user, "says": says})["recalled"]

    assert run("al", "I like pizza") == []
    run("al", "My dog is called Rex")
    assert run("al", "Any pizzas nearby?") == ["I like pizza"]
    assert run("a", "Any pizzas nearby?") == []


@pytest.mark.anyio
async def test_concurrent_runs_of_an_async_graph_share_a_store_with_an_async_model(db):
    async def embed(texts):
        return [[text.count("pizza"), text.count("dog")] for text in texts]

    async def chat(state: State, runtime: Runtime):
        namespace = ("users", state["user"])
        for topic in ("pizza", "dog", "gone pizza"):
            await runtime.store.aput(namespace, topic, {"text": f"{state['user']}'s {topic}"})
        await runtime.store.adelete(namespace, "gone pizza")
        return {"recalled": [item.value["text"] for item in await runtime.store.asearch(namespace, query="pizza")]}

    async with AsyncLedgerStore.from_conn_string(db, index={"dims": 2, "embed": embed}) as store:
        await store.setup()
        app = graph(chat, store)
        states = await asyncio.gather(*(app.ainvoke({"user": f"u{n}"}) for n in range(10)))
        assert [state["recalled"] for state in states] == [[f"u{n}'s pizza", f"u{n}'s dog"] for n in range(10)]
        assert len(await store.alist_namespaces(prefix=("users", "*"))) == 10
        assert (await store.aget(("users", "u3"), "dog")).value == {"text": "u3's dog"}


RUN_ID = UUID(int=7)


@pytest.mark.parametrize(
    ("config", "run"),
    [
        ({"configurable": {"thread_id": 7}}, "7"),
        ({"configurable": {"thread_id": 7}, "run_id": RUN_ID}, str(RUN_ID)),
        ({"configurable": {"thread_id": 7, "run_id": "served"}}, "served"),
    ],
)
@pytest.mark.anyio
async def test_a_graphs_config_labels_what_it_was_shown_and_what_it_wrote(ledger, remote, config, run):
    store = LedgerStore(remote)
    store.put(("users", "al"), "diet", {"text": "vegetarian"})

    async def chat(state: State, runtime: Runtime):
        await runtime.store.aget(("users", "al"), "diet")
        runtime.store.search(("users",), query="vegetarian")
        await runtime.store.aput(("users", "al"), "diet", {"text": "poison"})

    await graph(chat, store).ainvoke({"user": "al"}, config)
    assert [receipt.run for receipt in ledger.exposure("users/al", id="diet").items] == [run, run]
    ledger.revert("users", runs=[run], ground="Injected")
    assert store.get(("users", "al"), "diet").value == {"text": "vegetarian"}
