from tests.mcp_door.examples import run_examples


def test_the_examples_run(tmp_path):
    assert run_examples("langgraph.md", tmp_path) == 2
