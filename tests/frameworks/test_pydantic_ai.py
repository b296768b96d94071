import pytest
from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel

from ledger.doors.pydantic_ai import LedgerToolset

pytestmark = pytest.mark.anyio

ALICE = "acme/alice"


def scripted(*calls):
    responses = iter([*(ToolCallPart(name, arguments) for name, arguments in calls), TextPart("Done")])
    return FunctionModel(lambda messages, info: ModelResponse([next(responses)]))


async def test_a_model_that_calls_every_tool_finishes_its_run(ledger, handle):
    model = TestModel()
    outcome = await Agent(model, toolsets=[LedgerToolset(handle, ALICE)]).run("Hello")
    offered = [tool.name for tool in model.last_model_request_parameters.function_tools]
    assert offered == ["remember", "recall", "context", "record", "inspect", "retire", "propose", "challenge"]
    (memory,) = [each for each in ledger.inventory_page(ALICE).items if each.origin == "pydantic-ai"]
    assert memory.id in [change.id for change in ledger.revert(ALICE, runs=[outcome.run_id], ground="Test").changes]


async def test_each_run_is_briefed_once_on_its_own_persons_memories(ledger, handle):
    ledger.remember(ALICE, id="seat", text="Alice prefers aisle seats")
    ledger.remember("acme/bob", id="seat", text="Bob prefers window seats")
    agent = Agent(deps_type=str, toolsets=[LedgerToolset(handle, lambda ctx: f"acme/{ctx.deps}")])
    for name, own, others in (("alice", "aisle", "window"), ("bob", "window", "aisle")):
        outcome = await agent.run("Book a seat", deps=name, model=scripted(("remember", {"text": "Flies to Oslo"})))
        first, second = (message.instructions for message in outcome.all_messages()[::2])
        assert first == second
        assert (own in first, others in first) == (True, False)
        assert [receipt.run for receipt in ledger.exposure(f"acme/{name}", id="seat").items] == [outcome.run_id]


async def test_refusals_reach_the_model_and_do_not_end_the_run(ledger):
    ledger.remember(ALICE, text="Alice prefers aisle seats")
    model = scripted(*[("inspect", {"id": "nothing"})] * 4, ("recall", '{"query": "seat", "limit": "1"}'))
    outcome = await Agent(model, toolsets=[LedgerToolset(ledger, ALICE, context_chars=0)]).run("Which seat?")
    first, *replies = outcome.all_messages()[::2]
    assert "aisle" not in first.instructions
    assert [reply.parts[0].outcome for reply in replies] == ["failed"] * 4 + ["success"]
    assert "aisle" in replies[-1].parts[0].content
