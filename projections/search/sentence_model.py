"""A sentence-embedding model run by onnxruntime, from the Hugging Face hub or a folder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_MOST_TOKENS = 256
# No token is this long, so the cut spares the tokenizer work without changing what the model reads.
_MOST_CHARACTERS = _MOST_TOKENS * 40
_TOKENS_PER_BATCH = 1024


class SentenceModel:
    """Embeds a text as the mean of its first 256 tokens' vectors. `source` is an absolute path or a hub name."""

    def __init__(self, source: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        self._tokenizer = Tokenizer.from_file(_file(source, "tokenizer.json")).compile()
        self._truncation = Truncation(max_length=_MOST_TOKENS)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Idle threads would otherwise spin, and take the processor from the ledger.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        weights = _file(source, "model.onnx" if Path(source, "model.onnx").is_file() else "onnx/model.onnx")
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        encode = self._tokenizer.encode
        tokens = [encode(text[:_MOST_CHARACTERS], padding=None, truncation=self._truncation).ids for text in texts]
        # Texts of like length go together, so that little of the work is padding.
        waiting = sorted(range(len(texts)), key=lambda index: -len(tokens[index]))
        vectors: dict[int, NDArray[np.float32]] = {}
        while waiting:
            size = max(1, _TOKENS_PER_BATCH // len(tokens[waiting[0]]))
            batch, waiting = waiting[:size], waiting[size:]
            vectors.update(zip(batch, self._run([tokens[index] for index in batch]), strict=True))
        return np.array([vectors[index] for index in range(len(texts))], np.float32)

    def _run(self, longest_first: list[Sequence[int]]) -> NDArray[np.float32]:
        ids = np.zeros((len(longest_first), len(longest_first[0])), np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(longest_first):
            ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        return np.asarray((states * mask[:, :, None]).sum(axis=1) / mask.sum(axis=1, keepdims=True), np.float32)


def _file(source: str, name: str) -> str:
    if Path(source).is_absolute():
        return str(Path(source, name).resolve(strict=True))
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # The copy at hand is kept, so that loading needs no network and new vectors match the stored ones.
    cached = try_to_load_from_cache(source, name)
    return cached if isinstance(cached, str) else hf_hub_download(source, name)
