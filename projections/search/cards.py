"""A card is all that the index keeps of one memory or piece of evidence: a head of fixed size, and terms.

Cards are stored in runs, heads end to end and terms end to end. So joining runs is joining bytes, which keeps writes
cheap, and a reader lays arrays straight over them.
"""

import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from projections.search.analyser import TERM_SIZE, term, terms

# `size` counts a card's terms and `length` the words among them, which come first. After the words come a memory's
# labels, or the streams that a piece of evidence supports. `time` is in seconds; `thread` is 0 for a memory that
# stands alone.
HEAD_FIELDS = (
    ("stream", "q"),
    ("position", "q"),
    ("time", "q"),
    ("thread", "q"),
    ("order", "q"),
    ("size", "I"),
    ("length", "I"),
    ("salience", "H"),
    ("flags", "H"),
)
HEAD = struct.Struct("<" + "".join(code for _, code in HEAD_FIELDS))
FULL_SALIENCE = 10_000
VISIBLE, EVIDENCE, DATED, QUESTION, HEADED = 1, 2, 4, 8, 16


class Run(NamedTuple):
    """Cards in the order of their streams. A single card is a run of one."""

    heads: bytes
    terms: bytes

    @classmethod
    def of(cls, runs: Iterable[tuple[bytes, bytes]]) -> "Run":
        heads, words = list(zip(*runs, strict=True)) or ((), ())
        return cls(b"".join(heads), b"".join(words))

    @property
    def first(self) -> int:
        return int.from_bytes(self.heads[:8], "little")

    def cards(self) -> Iterator[tuple[int, "Run"]]:
        start = 0
        for index, head in enumerate(HEAD.iter_unpack(self.heads)):
            end = start + head[5] * TERM_SIZE
            yield head[0], Run(self.heads[index * HEAD.size : (index + 1) * HEAD.size], self.terms[start:end])
            start = end


def shown(card: Run, visible: bool) -> Run:
    *fields, flags = HEAD.unpack(card.heads)
    return Run(HEAD.pack(*fields, flags & ~VISIBLE | visible), card.terms)


def evidence_card(stream: int, position: int, text: str, supports: Sequence[int]) -> Run:
    words = terms(text)
    length = len(words) // TERM_SIZE
    head = HEAD.pack(stream, position, 0, 0, 0, length + len(supports), length, 0, EVIDENCE)
    return Run(head, words + struct.pack(f"<{len(supports)}q", *supports))


@lru_cache(maxsize=4096)
def label(field: str, value: str) -> bytes:
    """A term for a filter to match. No word holds a space, so no query can."""
    return term(f"{field} {value}")


def metadata_labels(metadata: Mapping[str, Any]) -> list[bytes]:
    return [
        term("metadata " + orjson.dumps([key, _plain(value)], option=orjson.OPT_SORT_KEYS).decode())
        for key, value in metadata.items()
    ]


def _plain(value: Any) -> Any:
    """JSON has one sort of number, so 2.0 equals 2."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return int(value)
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    return [_plain(inner) for inner in value] if isinstance(value, list) else value
