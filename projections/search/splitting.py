"""Splits a batch of texts into terms.

Plain ASCII words, which are most of most texts, are split by array operations on the whole batch. Any other chunk goes
through the analyser.
"""

import string
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from projections.search.analyser import MAX_TERM_BYTES, terms
from projections.search.arrays import Ints, Mask, opens_group

_LONGEST_CACHED_CHUNK = 48
_SPACE = ord(" ")


def _table(*meanings: tuple[str, int]) -> bytes:
    """Return a table for `bytes.translate` that gives each byte the flags of the groups that hold it."""
    return bytes(sum(flag for group, flag in meanings if chr(byte) in group) for byte in range(256))


_LETTER, _UPPER, _DIGIT, _JOINER, _GAP, _FOREIGN, _BRACKET, _SIGN = (1 << bit for bit in range(8))
_CLASSES = _table(
    (string.ascii_letters, _LETTER),
    (string.ascii_uppercase, _UPPER),
    (string.digits, _DIGIT),
    ("-_./:@',", _JOINER),
    (string.whitespace, _GAP),
    ("".join(map(chr, range(128, 256))), _FOREIGN),
    ("()", _BRACKET),
    ("+#", _SIGN),
)
_PLAIN_WORDS = bytes(ord(chr(byte).lower()) if _CLASSES[byte] & _LETTER else _SPACE for byte in range(256))


class Split(NamedTuple):
    buffer: bytes
    """Terms in UTF-8, with spaces before, between and after them."""
    starts: Ints
    ends: Ints
    owners: Ints
    """For each term, which text it is from."""


def split(texts: Sequence[str]) -> Split:
    encoded = list(map(str.encode, texts))
    raw = b"  " + b"\n".join(encoded) + b"  "
    text_ends = (np.fromiter(map(len, encoded), np.int64, len(encoded)) + 1).cumsum() + 1
    plain = raw.translate(_PLAIN_WORDS)
    starts, ends = bounds(plain)
    classes = np.frombuffer(raw.translate(_CLASSES), np.uint8)
    spaces = np.frombuffer(raw, np.uint8) == _SPACE
    irregular = _irregular(classes, spaces)
    irregular[starts[ends - starts > MAX_TERM_BYTES]] = True
    if irregular.any():
        chunk_starts, chunk_ends = _chunks_holding(irregular, classes, spaces)
        regular = starts < np.append(chunk_starts, len(raw))[chunk_ends.searchsorted(starts, "right")]
        starts, ends = starts[regular], ends[regular]
        analysed = [
            _analysed(raw[start:end]) for start, end in zip(chunk_starts.tolist(), chunk_ends.tolist(), strict=True)
        ]
        more = b" " + b"".join(analysed)
        more_starts, more_ends = bounds(more)
        chunks = _owners(more_starts, np.fromiter(map(len, analysed), np.int64, len(analysed)).cumsum() + 1)
        owners = np.concatenate((_owners(starts, text_ends), _owners(chunk_starts, text_ends)[chunks]))
        starts, ends = (
            np.concatenate((starts, more_starts + len(plain))),
            np.concatenate((ends, more_ends + len(plain))),
        )
        return Split(plain + more, starts, ends, owners)
    return Split(plain, starts, ends, _owners(starts, text_ends))


def bounds(buffer: bytes) -> tuple[Ints, Ints]:
    """Return where each term starts and ends, in a buffer that begins and ends with a space."""
    inside = np.frombuffer(buffer, np.uint8) != _SPACE
    edges = (inside[1:] != inside[:-1]).nonzero()[0] + 1
    return edges[::2], edges[1::2]


def _owners(starts: Ints, owner_ends: Ints) -> Ints:
    return np.arange(len(owner_ends)).repeat(np.diff(starts.searchsorted(owner_ends), prepend=0))


def _irregular(classes: np.ndarray, spaces: Mask) -> Mask:
    """Mark the bytes that make a chunk more than plain words."""
    letter = classes & _LETTER != 0
    marked: Mask = classes & (_DIGIT | _FOREIGN) != 0
    # A capital inside a word, or in the middle of a sentence.
    marked[2:] |= (classes[2:] & _UPPER != 0) & (letter[1:-1] | (spaces[1:-1] & letter[:-2]))
    marked[1:-1] |= letter[:-2] & (((classes[1:-1] & _JOINER != 0) & letter[2:]) | (classes[1:-1] & _SIGN != 0))
    return marked


def _chunks_holding(marked: Mask, classes: np.ndarray, spaces: Mask) -> tuple[Ints, Ints]:
    """Return the bounds of the chunks that hold a marked byte. A space inside a number, as in 555 0100, ends none."""
    numeric = classes & (_DIGIT | _BRACKET) != 0
    gaps = classes & _GAP != 0
    gaps[1:-1] &= ~(spaces[1:-1] & numeric[:-2] & numeric[2:])
    marked[1:] &= ~marked[:-1]
    gap_places = gaps.nonzero()[0]
    after = gap_places.searchsorted(marked.nonzero()[0])
    after = after[opens_group(after)]
    return gap_places[after - 1] + 1, gap_places[after]


def _analyse(chunk: bytes) -> bytes:
    return " ".join([*terms(chunk.decode()), ""]).encode()


_analyse_cached = lru_cache(maxsize=100_000)(_analyse)


def _analysed(chunk: bytes) -> bytes:
    return _analyse_cached(chunk) if len(chunk) <= _LONGEST_CACHED_CHUNK else _analyse(chunk)
