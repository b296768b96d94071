"""Finds terms among stored cards."""

import numpy as np
from numpy.typing import NDArray

from projections.search.cards import HEAD_FIELDS, Run

Ints = NDArray[np.int64]
# A scope's sealed runs, or its loose ones. They are cached apart, since most writes change only the loose ones.
Shelf = tuple[str, int]
HEAD_TYPE = np.dtype([(name, "<" + code) for name, code in HEAD_FIELDS])
# Sorting the terms costs about as much as this many scans, and makes every later search a bisection.
_SCANS_BEFORE_SORTING = 16
# It also doubles their memory, which for fewer terms is better spent on keeping more scopes.
_FEWEST_TO_SORT = 32_768


class Postings:
    """A run of cards as arrays. It never changes once loaded, so threads and scopes share it."""

    def __init__(self, run: Run, shelf: Shelf | None = None, checksum: int = 0) -> None:
        self.shelf, self.checksum = shelf, checksum
        self.heads = np.frombuffer(bytearray(run.heads), HEAD_TYPE)
        self.terms = np.frombuffer(run.terms, "<i8")
        self.size = len(run.heads) + len(run.terms) * (3 if len(self.terms) >= _FEWEST_TO_SORT else 1)
        self._scans = 0
        self._sorted: tuple[Ints, NDArray[np.int32]] | None = None

    def find(self, wanted: Ints) -> tuple[Ints, Ints]:
        """For sorted, distinct terms: each offset at which one occurs, and which of them it is."""
        self._scans += 1
        if self._scans == _SCANS_BEFORE_SORTING and len(self.terms) >= _FEWEST_TO_SORT:
            offsets = self.terms.argsort().astype(np.int32)
            self._sorted = self.terms[offsets], offsets
        if self._sorted is None:
            return self._scan(wanted)
        terms, offsets = self._sorted
        places, which = spans(terms.searchsorted(wanted), terms.searchsorted(wanted, "right"))
        return offsets[places].astype(np.int64), which

    def _scan(self, wanted: Ints) -> tuple[Ints, Ints]:
        # One pass however long the query: a table of the terms' first 16 bits lets few others through.
        table = np.zeros(1 << 16, np.bool_)
        table[wanted.view(np.uint16)[::4]] = True
        offsets = table.take(self.terms.view(np.uint16)[::4]).nonzero()[0]
        which, found = locate(wanted, self.terms[offsets])
        return offsets[found], which[found]


def spans(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Every integer of each half-open range, and which range it is from."""
    sizes = ends - starts
    which = np.arange(len(sizes)).repeat(sizes)
    return np.arange(len(which)) + (ends - sizes.cumsum())[which], which


def locate(ordered: Ints, values: Ints) -> tuple[Ints, NDArray[np.bool_]]:
    """Where each value is in a sorted array that is not empty, and whether it is there at all."""
    places = ordered[:-1].searchsorted(values)
    return places, ordered[places] == values
