"""The distinct terms of some texts, searchable by exact spelling and by shared groups of three letters."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from projections.search.arrays import Array, Ints

_SPACE = ord(" ")
_LOW_BYTES = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_TRIGRAM_BITS = 14
# One 64-bit sum counts the shared trigrams of eight words at once, a byte to each.
_LANES = 8
_SHORTEST_COMPOUND = 9


def keys_of(buffer: bytes, starts: Ints, ends: Ints) -> Array:
    """Return a 64-bit key for each term: its own bytes if it has at most eight, and otherwise a hash."""
    eights = np.ndarray(len(buffer), "<u8", buffer + bytes(7), strides=1)
    sizes = ends - starts
    keys: Array = eights[starts] & _LOW_BYTES.take(sizes, mode="clip")
    longer, done = (sizes > 8).nonzero()[0], 8
    while len(longer):
        left, mixed = sizes[longer] - done, keys[longer] * _MIXER
        keys[longer] = (mixed ^ mixed >> 29) * _MIXER + (
            eights[starts[longer] + done] & _LOW_BYTES.take(left, mode="clip")
        )
        longer, done = longer[left > 8], done + 8
    return keys


class Vocabulary:
    """Terms in UTF-8, with a space before, between and after them. An index keeps them in the order of their keys."""

    def __init__(self, text: bytes, keys: Array | None = None) -> None:
        self.text = text
        self.starts = ((np.frombuffer(text, np.uint8) == _SPACE).nonzero()[0] + 1).astype(np.int32)
        """Where each term starts, and where one more would."""
        self.size = 3 * len(text) + 16 * len(self.starts)
        """Bytes in memory, once searched."""
        if keys is not None:
            self.keys = keys

    @classmethod
    def of(cls, terms: Sequence[str]) -> "Vocabulary":
        return cls(" ".join(["", *terms, ""]).encode())

    @cached_property
    def keys(self) -> Array:
        starts = self.starts.astype(np.int64)
        return keys_of(self.text, starts[:-1], starts[1:] - 1)

    @cached_property
    def trigrams(self) -> tuple[Array, Array]:
        """A hash of each character with its two neighbours, and where each term's hashes start."""
        if self.text.isascii():
            characters, starts = np.frombuffer(self.text, np.uint8).astype(np.uint16), self.starts[:-1] - 1
        else:
            points = np.frombuffer(self.text.decode().encode("utf-32-le"), "<u4")
            characters, starts = points.astype(np.uint16), (points == _SPACE).nonzero()[0][:-1].astype(np.int32)
        hashes = (characters[:-2] * 40503 + characters[1:-1] * 24571 + characters[2:] * 12713) >> 16 - _TRIGRAM_BITS
        # A trigram across two terms would make a term's matches depend on its place. No word looks for hash 0.
        hashes |= hashes == 0
        hashes[starts[1:] - 1] = 0
        return hashes, starts

    def spellings(self, numbers: Ints) -> list[str]:
        text, starts, ends = self.text, self.starts[numbers].tolist(), self.starts[numbers + 1].tolist()
        return [text[start : end - 1].decode() for start, end in zip(starts, ends, strict=True)]

    def resembling(self, probe: "Probe") -> tuple[Ints, Ints]:
        """Return the pairs of a term and a probe's word that share enough trigrams."""
        hashes, starts = self.trigrams
        if not len(starts) or not len(probe.tables):
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        pairs = []
        for table, bias in zip(probe.tables, probe.biases, strict=True):
            sums = np.add.reduceat(table.take(hashes), starts) + bias
            pairs.append((sums.view(np.uint8) >= 128).nonzero()[0])
        groups = np.arange(len(pairs)).repeat([len(each) for each in pairs])
        terms, lanes = np.divmod(np.concatenate(pairs), _LANES)
        return terms, groups * _LANES + lanes


class Probe(NamedTuple):
    """Words to look for by their trigrams. Each has a byte lane, whose sum reaches 128 for a term that shares enough.

    Enough is the word's beginning, half of all its trigrams or, `by_ending`, the end of a long word.
    """

    tables: Array
    biases: Array

    @classmethod
    def of(cls, words: Sequence[str], *, by_ending: bool) -> "Probe":
        groups = -(-len(words) // _LANES)
        tables, biases = np.zeros((groups, 1 << _TRIGRAM_BITS, _LANES), np.uint8), np.zeros(groups * _LANES, np.uint8)
        if words:
            lanes, weights, needed = [], [], []
            for lane, word in enumerate(words):
                size = len(word)
                needed.append(max(3, min((size + 1) // 2, 12)))
                leading = 1 if size < 3 or (size == 3 and not word.isascii()) else 2 if size < 8 else 3
                trailing = 4 if by_ending and size >= _SHORTEST_COMPOUND else 0
                weights += [-(-needed[-1] // leading)] * leading + [1] * (size - leading - trailing)
                weights += [-(-needed[-1] // 4)] * trailing + [0]
                lanes += [lane] * (size + 1)
            group, lane_in_group = np.divmod(lanes[:-1], _LANES)
            tables[group, Vocabulary.of(words).trigrams[0], lane_in_group] = weights[:-1]
            biases[: len(words)] = [128 - each for each in needed]
        return cls(tables.view(np.uint64)[:, :, 0], biases.view(np.uint64))
