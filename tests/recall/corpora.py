import numpy as np

from projections.search.corpus import Corpus
from projections.search.segment import Piece, Segment
from projections.search.sources import Sources


def corpus_of(texts):
    """A corpus of plain memories, written an hour apart so that none is another's neighbour."""
    count = len(texts)
    positions, times = range(1, count + 1), [3_600_000_000 * number for number in range(count)]
    sources = Sources(positions, positions, times, ["/"] * count, [""] * count, [None] * count, texts, [None] * count)
    return Corpus([Piece(Segment.of(sources), np.ones(count, bool))], [])
