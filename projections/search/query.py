"""A query, analysed."""

from typing import NamedTuple

import numpy as np

from projections.search.analyser import fold, is_identifier, term, words
from projections.search.dates import Period, periods
from projections.search.postings import Ints


class Query(NamedTuple):
    terms: Ints
    """Sorted and distinct."""
    identifiers: list[int]
    """Which of the terms must match exactly."""
    periods: list[Period]

    @classmethod
    def parse(cls, text: str) -> "Query":
        distinct = {word for chunk in set(text.split()) for word in words(chunk, asking=True)}
        hashed = sorted((int.from_bytes(term(word), "little", signed=True), word) for word in distinct)
        identifiers = [index for index, (_, word) in enumerate(hashed) if is_identifier(word)]
        return cls(np.array([value for value, _ in hashed], np.int64), identifiers, periods(fold(text)))
