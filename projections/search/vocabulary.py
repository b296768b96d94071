"""The distinct terms of some texts, searchable by exact spelling and by shared groups of three letters."""

from collections.abc import Sequence
from functools import cache, cached_property
from math import ceil
from typing import NamedTuple

import numpy as np

from projections.search.arrays import Array, Ints, opens_group, spans

_SPACE = ord(" ")
_LOW_BYTES = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_ENOUGH = 240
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
        self.size = (5 if len(self.starts) <= 1 << 16 else 9) * len(text) + 12 * len(self.starts)
        """Bytes in memory, once searched."""
        self._kept_trigrams: Array | None = None
        if keys is not None:
            self.keys = keys

    @classmethod
    def of(cls, terms: Sequence[str]) -> "Vocabulary":
        return cls(" ".join(["", *terms, ""]).encode())

    @cached_property
    def keys(self) -> Array:
        starts = self.starts.astype(np.int64)
        return keys_of(self.text, starts[:-1], starts[1:] - 1)

    def _trigrams(self) -> Array:
        """Return every term's trigrams, sorted: a hash in the high half of each number, its term in the low half."""
        if self.text.isascii():
            characters: Array = np.frombuffer(self.text, np.uint8)
            spaces = self.starts - 1
        else:
            characters = np.frombuffer(self.text.decode().encode("utf-32-le"), "<u4")
            spaces = (characters == _SPACE).nonzero()[0]
        trigrams: Array = _trigram_hashes(characters).astype(np.uint32 if len(spaces) <= 1 << 16 else np.uint64)
        # A trigram around a space spans two terms. It gets a hash that no word looks for.
        trigrams[spaces[1:-1] - 1] = 0
        trigrams <<= 4 * trigrams.itemsize
        trigrams |= np.arange(len(spaces) - 1, dtype=trigrams.dtype).repeat(spaces[1:] - spaces[:-1])[:-1]
        trigrams.sort()
        return trigrams

    def spellings(self, numbers: Ints) -> list[str]:
        text, starts, ends = self.text, self.starts[numbers].tolist(), self.starts[numbers + 1].tolist()
        return [text[start : end - 1].decode() for start, end in zip(starts, ends, strict=True)]

    def resembling(self, probe: "Probe", *, keep: bool) -> tuple[Ints, Ints]:
        """Return the pairs of a term and a probe's word that share enough trigrams. `keep` keeps their index."""
        if not len(probe.hashes):
            return probe.labels, probe.labels
        trigrams = self._trigrams() if self._kept_trigrams is None else self._kept_trigrams
        self._kept_trigrams = trigrams if keep else None
        half = 4 * trigrams.itemsize
        lowest, low_half = probe.hashes.astype(trigrams.dtype) << half, (1 << half) - 1
        places, which = spans(trigrams.searchsorted(lowest), trigrams.searchsorted(lowest | low_half))
        shared = (trigrams[places] & low_half).astype(np.int64) << 16 | probe.labels[which]
        shared.sort()
        starts = opens_group(shared >> 8).nonzero()[0]
        pairs = shared[starts[np.add.reduceat(shared & 255, starts) >= _ENOUGH]]
        return pairs >> 16, pairs >> 8 & 255


def _trigram_hashes(characters: Array) -> Array:
    """Return a 16-bit hash, never 0, of each character with its two neighbours."""
    low = characters.astype(np.uint16)
    hashes: Array = np.maximum(low[:-2] * 40503 + low[1:-1] * 24571 + low[2:] * 12713, 1)
    return hashes


class Probe(NamedTuple):
    """The trigrams of up to 256 words, each labelled with its word's number times 256, plus its weight.

    A term resembles a word if it has the word's first `leading` letters, half of all its trigrams or, `by_ending`,
    the end of a long word.
    """

    hashes: Array
    labels: Ints

    @classmethod
    def of(cls, words: Sequence[str], leading: Sequence[int], *, by_ending: bool) -> "Probe":
        labels: list[int] = []
        for number, (word, letters) in enumerate(zip(words, leading, strict=True)):
            labels += [number << 8 | weight for weight in _weights(len(word), letters, by_ending)]
        characters = np.frombuffer(" ".join(["", *words, ""]).encode("utf-32-le"), "<u4")
        hashes = _trigram_hashes(characters)
        return cls(hashes[characters[1:-1] != _SPACE], np.array(labels, np.int64))


@cache
def _weights(size: int, leading: int, by_ending: bool) -> list[int]:
    """Return the weight of each trigram of a word, such that those of a resemblance add up to _ENOUGH."""
    usual = ceil(_ENOUGH / max(3, (size + 1) // 2))
    weights = [max(usual, _ENOUGH // (leading - 1))] * (leading - 1) + [usual] * (size - leading + 1)
    if by_ending and size >= _SHORTEST_COMPOUND:
        weights[-4:] = [max(usual, _ENOUGH // 4)] * 4
    return weights
