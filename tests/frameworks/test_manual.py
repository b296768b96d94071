from ledger import Ledger
from tests.mcp_door.examples import blocks, run_examples

# Each example names a real model. These lines, run before it, put a scripted one in that model's place.
SCRIPTED_MODELS = {
    "doors.openai_agents": """
import agents, agents.testing as testing
steps = [[testing.function_call("remember", {"text": "Aisle seats"}, call_id="c")], [testing.assistant_message("Done")]]
model = testing.ScriptedModel(steps)
agents.MultiProvider.get_model = lambda self, name: model
""",
    "doors.anthropic": """
import functools, anthropic, httpx2
from tests.frameworks.test_anthropic import SCRIPT, Api
http = httpx2.Client(transport=httpx2.MockTransport(Api(SCRIPT)))
anthropic.Anthropic = functools.partial(anthropic.Anthropic, api_key="none", http_client=http, open_telemetry=False)
""",
    "doors.pydantic_ai": """
import pydantic_ai
Real = pydantic_ai.Agent
pydantic_ai.Agent = lambda model, **options: Real("test", **options)
""",
    "doors.adk": """
import google.adk
from tests.frameworks.test_adk import Searcher
Real = google.adk.Agent
google.adk.Agent = lambda model, **options: Real(model=Searcher(), **options)
""",
}


def test_the_examples_run_and_each_stores_a_memory(tmp_path):
    def with_scripted_model(code):
        return "".join(lines for door, lines in SCRIPTED_MODELS.items() if door in code) + code

    assert run_examples("frameworks.md", tmp_path, with_scripted_model) == len(blocks("frameworks.md", "python")) == 5
    with Ledger.open(tmp_path / "memory.db") as ledger:
        origins = {memory.origin for memory in ledger.inventory_page("acme", subtree=True).items}
    assert origins >= {"openai-agents", "anthropic", "pydantic-ai", "adk", "agent"}
