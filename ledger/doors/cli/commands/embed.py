"""`memory-ledger embed`: recall by meaning."""

import click

from ledger.domain.errors import Invalid
from ledger.doors.cli.progress import progress_bar
from ledger.doors.cli.session import open_ledger, options
from ledger.doors.cli.terminal import print_json, say

GROUP = "Recall"
EXAMPLES = ["embed", "embed --model ./my-model", "embed --off"]

_MODEL = (
    "A Hugging Face name, or a folder with tokenizer.json and model.onnx. By default the ledger's own, else MiniLM."
)
_FLOOR = "The cosine below which two texts count as unrelated. A new model starts at 0.25."


@click.command()
@click.option("--model", help=_MODEL)
@click.option("--floor", type=float, help=_FLOOR)
@click.option("--off", is_flag=True, help="Go back to words alone, and drop every vector.")
def command(model: str | None, floor: float | None, off: bool) -> None:
    """Turn on recall by meaning, and give existing memories their vectors."""
    if off and (model is not None or floor is not None):
        raise Invalid("--off takes neither --model nor --floor")
    with open_ledger(create=not off) as ledger:
        if off:
            ledger.stop_embedding()
            answer, sentence = {"model": None, "embedded": 0}, "Recall is by words alone."
        else:
            with progress_bar("Embedding") as report:
                result = ledger.embed(model, floor=floor, progress=report)
            answer = result.model_dump()
            sentence = f"Recall by meaning is on, with {result.model}. Memories embedded: {result.embedded:,}."
    if options.json:
        print_json(answer)
    else:
        say(sentence)
