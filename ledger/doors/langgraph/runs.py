"""The run label of the graph that is calling the store."""

from langgraph.config import get_config
from langgraph.runtime import get_runtime

from ledger.maintenance.importing.langgraph_items import id_of


def current_run() -> str | None:
    """Return the config's `run_id`, or else its `thread_id`. Outside a graph, or with neither, return None."""
    try:
        configurable = get_config().get("configurable", {})
    except RuntimeError:
        return None
    # A node's own config has lost the graph's top-level `run_id`.
    execution = getattr(get_runtime() if configurable else None, "execution_info", None)
    labels = (execution and execution.run_id, configurable.get("run_id"), configurable.get("thread_id"))
    return next((id_of(str(label)) for label in labels if label is not None), None)
