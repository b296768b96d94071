"""Everything that one scope can search: its own cards and its ancestors', numbered from 0."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from projections.search.cards import EVIDENCE, FULL_SALIENCE, VISIBLE
from projections.search.postings import HEAD_TYPE, Ints, Postings, locate, spans

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Corpus:
    def __init__(self, parts: Sequence[Postings]) -> None:
        self.parts = parts
        self.heads = np.frombuffer(b"".join(part.heads.data for part in parts), HEAD_TYPE)
        self.flags = self.heads["flags"].copy()
        self.visible: Mask = self.flags & VISIBLE != 0
        self.count = int(np.count_nonzero(self.visible))
        self.lengths = self.heads["length"].astype(np.int64)
        self.mean_length = max(1.0, float(self.lengths.sum(where=self.visible)) / max(1, self.count))
        self.salience: Floats = self.heads["salience"] / FULL_SALIENCE
        sizes = self.heads["size"].astype(np.int64)
        self._starts = sizes.cumsum() - sizes
        self._owners = np.arange(len(sizes), dtype=np.min_scalar_type(len(sizes))).repeat(sizes)
        self.size = 2 * self.heads.nbytes + self._owners.nbytes
        """Bytes, without its parts."""

    def __len__(self) -> int:
        return len(self.heads)

    def find(self, wanted: Ints) -> tuple[Ints, Ints, Mask]:
        """Each occurrence of these sorted, distinct terms: its card, which term, and whether it opens the card."""
        every_offset, every_term, base = [], [], 0
        for part in self.parts:
            offsets, which = part.find(wanted)
            every_offset.append(offsets + base)
            every_term.append(which)
            base += len(part.terms)
        offsets = np.concatenate(every_offset)
        cards = self._owners[offsets].astype(np.int64)
        return cards, np.concatenate(every_term), self._starts[cards] == offsets

    def labelled(self, labels: Sequence[bytes]) -> Mask:
        """The visible memories that carry all of these labels."""
        if not labels or not self.count:
            return self.visible
        wanted = np.unique(np.frombuffer(b"".join(labels), "<i8"))
        matching: Mask = np.bincount(self.find(wanted)[0], minlength=len(self)) == len(wanted)
        return matching & self.visible

    def latest(self, among: Mask) -> Ints:
        """These cards, from the one that happened last."""
        cards = among.nonzero()[0]
        heads = self.heads[cards]
        return cards[np.lexsort((heads["position"], heads["second"]))[::-1]]

    @cached_property
    def neighbours(self) -> Ints | None:
        """Four rows that give, for each card, the entries 1 and 2 after it and 1 and 2 before it; -1 for none."""
        threads = self.heads["thread"]
        cards = ((threads != 0) & self.visible).nonzero()[0]
        if len(cards) < 2:
            return None
        cards = cards[np.lexsort((self.heads["order"][cards], threads[cards]))]
        threads = threads[cards]
        table = np.full((4, len(self)), -1)
        for step in (1, 2):
            together = threads[step:] == threads[:-step]
            earlier, later = cards[:-step][together], cards[step:][together]
            table[step - 1, earlier], table[step + 1, later] = later, earlier
        return table

    @cached_property
    def support(self) -> tuple[Ints, Ints] | None:
        """Pairs of an evidence card, in order, and a card that it supports."""
        evidence = (self.flags & EVIDENCE).nonzero()[0]
        if not len(evidence):
            return None
        starts = self._starts[evidence]
        offsets, which = spans(starts + self.lengths[evidence], starts + self.heads["size"][evidence])
        streams = np.concatenate([part.terms for part in self.parts])[offsets]
        by_stream = self.heads["stream"].argsort(kind="stable")
        places, found = locate(self.heads["stream"][by_stream], streams)
        return evidence[which[found]], by_stream[places[found]]
