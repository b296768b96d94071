"""mem0 with `infer=False`, on its default local Qdrant. No language model or embedding service is called."""

from mem0 import Memory

from scripts.benchmarks import data
from scripts.benchmarks.timing import median, rate


class PrecomputedEmbedder:
    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return data.embed([text])[0]


def measure(folder: str, size: int, scopes: list[str], searches: int) -> dict:
    data.vector_pool()
    unused_client = {"provider": "openai", "config": {"api_key": "unused"}}
    store = {"path": f"{folder}/qdrant", "on_disk": True, "embedding_model_dims": data.DIMENSIONS}
    memory = Memory.from_config(
        {
            "vector_store": {"provider": "qdrant", "config": store},
            "history_db_path": f"{folder}/history.db",
            "llm": unused_client,
            "embedder": unused_client,
        }
    )
    memory.embedding_model = PrecomputedEmbedder()
    single = rate(lambda new: memory.add(new.text, user_id=new.scope, infer=False), data.memories(size, scopes))
    asked = data.queries(searches, scopes)
    search = median(lambda pair: memory.search(pair[1], filters={"user_id": pair[0]}, top_k=10), asked)
    memory.vector_store.client.close()
    return {"single": single, "search": search}
