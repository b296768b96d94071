"""An inverted index: a vocabulary of terms, and for each term the entries that hold it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from projections.search.arrays import Array, Ints, opens_group, spans
from projections.search.sources import MAX_BATCH
from projections.search.splitting import Split, split
from projections.search.vocabulary import Probe, Vocabulary, keys_of

# A stored posting has 16 bits: its entry, how often the term occurs there, and whether it is its term's first.
_ENTRY_BITS, _COUNT_BITS = (MAX_BATCH - 1).bit_length(), 5
_MAX_COUNT = (1 << _COUNT_BITS) - 1
_FEW_TERMS = 20_000
_FIRST = 1 << (_ENTRY_BITS + _COUNT_BITS)


class Postings(NamedTuple):
    """The postings of term `n` are `entries[bounds[n] : bounds[n + 1]]`, with their `counts`."""

    vocabulary: Vocabulary
    bounds: Array
    entries: Array
    counts: Array

    @classmethod
    def of(cls, texts: Sequence[str]) -> tuple[Self, Ints]:
        """Return the index of some texts, and how many terms each has."""
        found = split(texts)
        vocabulary, numbers = _distinct(found, keys_of(found.buffer, found.starts, found.ends))
        pairs = numbers << 32 | found.owners
        pairs.sort()
        starts = opens_group(pairs).nonzero()[0]
        counts = np.minimum(np.diff(starts, append=len(pairs)), _MAX_COUNT)
        return cls._from_pairs(vocabulary, pairs[starts], counts), np.bincount(found.owners, minlength=len(texts))

    @classmethod
    def merged(cls, parts: Sequence["Postings"], renumbered: Sequence[Ints]) -> Self:
        """Join several. `renumbered` gives each entry of each part its new number, or -1 to drop the entry."""
        entries = np.concatenate([numbers[part.entries] for part, numbers in zip(parts, renumbered, strict=True)])
        sizes = np.concatenate([np.diff(part.bounds) for part in parts])
        kept = entries >= 0
        terms = np.arange(len(sizes)).repeat(sizes)[kept]
        opens = opens_group(terms)
        used = terms[opens]
        every = Vocabulary(b" " + b"".join(part.vocabulary.text[1:] for part in parts))
        keys = np.concatenate([part.vocabulary.keys for part in parts])[used]
        vocabulary, numbers = _distinct(Split(every.text, every.starts[used], every.starts[used + 1] - 1, used), keys)
        counts = np.concatenate([part.counts for part in parts])[kept]
        triples = numbers[opens.cumsum() - 1] << 32 + _COUNT_BITS | entries[kept] << _COUNT_BITS | counts
        triples.sort()
        return cls._from_pairs(vocabulary, triples >> _COUNT_BITS, triples & _MAX_COUNT)

    @classmethod
    def _from_pairs(cls, vocabulary: Vocabulary, pairs: Ints, counts: Ints) -> Self:
        bounds = np.append(opens_group(pairs >> 32).nonzero()[0], len(pairs)).astype(np.int32)
        return cls(vocabulary, bounds, pairs.astype(np.uint32), counts.astype(np.uint8))

    @classmethod
    def decode(cls, text: bytes, packed: Array) -> Self:
        bounds = np.append((packed >= _FIRST).nonzero()[0], len(packed)).astype(np.int32)
        counts = (packed >> _ENTRY_BITS & _MAX_COUNT).astype(np.uint8)
        return cls(Vocabulary(text), bounds, packed & MAX_BATCH - 1, counts)

    def encode(self) -> tuple[bytes, Array]:
        packed = self.entries.astype(np.uint16) | self.counts.astype(np.uint16) << _ENTRY_BITS
        packed[self.bounds[:-1]] |= _FIRST
        return self.vocabulary.text, packed

    @property
    def size(self) -> int:
        """Bytes in memory."""
        return self.vocabulary.size + self.bounds.nbytes + self.entries.nbytes + self.counts.nbytes

    def resembling(self, probe: Probe) -> tuple[Ints, Ints]:
        """As `Vocabulary.resembling`. Words that hardly recur, as in encoded data, have too many trigrams to keep."""
        terms = len(self.bounds)
        return self.vocabulary.resembling(probe, keep=terms < _FEW_TERMS or len(self.entries) > 1.1 * terms)

    def find(self, terms: Ints) -> tuple[Array, Array, Ints]:
        """For each posting of these terms, return its entry, its count, and which of the terms it is for."""
        places, which = spans(self.bounds[terms], self.bounds[terms + 1])
        return self.entries[places], self.counts[places], which


def _distinct(found: Split, keys: Array) -> tuple[Vocabulary, Ints]:
    """Return the vocabulary of some terms, and each term's number in it."""
    order = keys.argsort()
    keys = keys[order]
    opens = opens_group(keys)
    numbers = np.empty(len(keys), np.int64)
    numbers[order] = opens.cumsum() - 1
    chosen = order[opens]
    starts = found.starts[chosen]
    sizes = found.ends[chosen] + 1 - starts
    places = (starts + sizes - sizes.cumsum()).repeat(sizes)
    places += np.arange(len(places))
    text = b" " + np.frombuffer(found.buffer, np.uint8).take(places).tobytes()
    return Vocabulary(text, keys[opens]), numbers
