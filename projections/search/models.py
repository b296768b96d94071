"""Embedding and reranking models, run by onnxruntime, from the Hugging Face hub or a folder."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_TOKENS = 256
# No token is this long, so the cut spares the tokenizer work without changing what the model reads.
_MOST_CHARACTERS = _MOST_TOKENS * 40
_LONGEST_PAIRED_QUERY = 400
_TOKENS_PER_BATCH = 1024


class _Transformer:
    """`source` is an absolute path or a hub name."""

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

    def _encode(self, text: str | tuple[str, str]) -> Any:
        return self._tokenizer.encode(text, padding=None, truncation=self._truncation)

    def _run(self, encodings: list[Any], pool: Callable[[Any, Any], Any]) -> NDArray[np.float32]:
        """Return `pool(output, mask)` for each encoding. Like lengths go together, so that little is padding."""
        waiting = sorted(range(len(encodings)), key=lambda index: -len(encodings[index].ids))
        results: dict[int, Any] = {}
        while waiting:
            longest = len(encodings[waiting[0]].ids)
            size = max(1, _TOKENS_PER_BATCH // longest)
            batch, waiting = waiting[:size], waiting[size:]
            ids, types, mask = np.zeros((3, len(batch), longest), np.int64)
            for row, index in enumerate(batch):
                tokens = encodings[index].ids
                ids[row, : len(tokens)], types[row, : len(tokens)] = tokens, encodings[index].type_ids
                mask[row, : len(tokens)] = 1
            feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
            output = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
            results.update(zip(batch, pool(output, mask), strict=True))
        return np.array([results[index] for index in range(len(encodings))], np.float32)


class SentenceModel(_Transformer):
    """Embeds a text as the mean of its first 256 tokens' vectors."""

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        encodings = [self._encode(text[:_MOST_CHARACTERS]) for text in texts]
        return self._run(
            encodings, lambda states, mask: (states * mask[:, :, None]).sum(1) / mask.sum(1, keepdims=True)
        )


class CrossEncoder(_Transformer):
    """Reads a query together with each text, and gives a logit for how well the text answers it."""

    def __call__(self, query: str, texts: Sequence[str]) -> NDArray[np.float32]:
        encodings = [self._encode((query[-_LONGEST_PAIRED_QUERY:], text[:_MOST_CHARACTERS])) for text in texts]
        return self._run(encodings, lambda logits, _: logits[:, -1])


def _file(source: str, name: str) -> str:
    if Path(source).is_absolute():
        return str(Path(source, name).resolve(strict=True))
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # The copy at hand is kept, so that loading needs no network and new vectors match the stored ones.
    cached = try_to_load_from_cache(source, name)
    return cached if isinstance(cached, str) else hf_hub_download(source, name)
