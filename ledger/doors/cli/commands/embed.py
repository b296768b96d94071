"""`memory-ledger embed`: recall by meaning."""

import click

from ledger.domain.errors import Invalid
from ledger.doors.cli.progress import progress_bar
from ledger.doors.cli.session import open_ledger, options
from ledger.doors.cli.terminal import print_json, say

GROUP = "Recall"
EXAMPLES = ["embed", "embed --model multilingual", "embed --rerank", "embed --off"]

_MODEL = (
    "english, multilingual, a Hugging Face name, or a folder with tokenizer.json and model.onnx. "
    "By default the ledger's own, else english."
)
_RERANK = "Have a cross-encoder reorder the best matches, which is slower and more exact."
_FLOOR = "The cosine below which two texts count as unrelated. A new model starts at 0.25, multilingual at 0.3."


@click.command()
@click.option("--model", help=_MODEL)
@click.option("--floor", type=float, help=_FLOOR)
@click.option("--rerank/--no-rerank", default=None, help=_RERANK)
@click.option("--reranker", help="The cross-encoder's Hugging Face name or folder, if not the default one.")
@click.option("--off", is_flag=True, help="Go back to words alone, and erase every vector.")
def command(model: str | None, floor: float | None, rerank: bool | None, reranker: str | None, off: bool) -> None:
    """Turn on recall by meaning, and give existing memories their vectors."""
    if off and any(option is not None for option in (model, floor, rerank, reranker)):
        raise Invalid("--off takes no other option")
    if rerank is False and reranker is not None:
        raise Invalid("--no-rerank contradicts --reranker")
    with open_ledger(create=not off) as ledger:
        if off:
            ledger.stop_embedding()
            answer, sentence = {"model": None, "embedded": 0}, "Recall is by words alone."
        else:
            with progress_bar("Embedding") as report:
                result = ledger.embed(
                    model, floor=floor, reranker=rerank if reranker is None else reranker, progress=report
                )
            answer = result.model_dump()
            models = " and ".join(filter(None, (result.model, result.reranker)))
            sentence = f"Recall by meaning is on, with {models}. Memories embedded: {result.embedded:,}."
    if options.json:
        print_json(answer)
    else:
        say(sentence)
