"""A card is all that the index keeps of one memory or piece of evidence: a head of fixed size, and terms.

Cards are stored in runs, heads end to end and terms end to end. So joining runs is joining bytes, which keeps writes
cheap, and a reader lays arrays straight over them.
"""

import struct
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from ledger.domain.events import Event
from ledger.domain.events.graph import EvidenceRecorded
from ledger.domain.status import VISIBLE as VISIBLE_STATUSES
from ledger.domain.status import written_status
from ledger.domain.times import instant
from projections.search.analyser import TERM_SIZE, term, terms

# `size` counts a card's terms and `length` the words among them, which come first. After the words come a memory's
# labels, or the streams that a piece of evidence supports. `second` counts from ordinal day 0, UTC. A `thread` is
# a dimension along one of its axes, and 0 for a memory that stands alone; `order` is the place on that axis or, for a
# reviewed memory, the position of its last review.
HEAD_FIELDS = (
    ("stream", "q"),
    ("position", "q"),
    ("second", "q"),
    ("thread", "q"),
    ("order", "q"),
    ("size", "I"),
    ("length", "I"),
    ("salience", "H"),
    ("flags", "H"),
)
HEAD = struct.Struct("<" + "".join(code for _, code in HEAD_FIELDS))
FULL_SALIENCE = 10_000
# A claim or a procedure is stored as REVIEWED, not VISIBLE: its status is looked up when its card is read.
VISIBLE, REVIEWED, EVIDENCE, DATED, QUESTION, HEADED = 1, 2, 4, 8, 16, 32
_LONGEST_HEADING = 32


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

    @property
    def position(self) -> int:
        """Of the event that the first card was made from."""
        return int.from_bytes(self.heads[8:16], "little")

    def cards(self) -> Iterator[tuple[int, "Run"]]:
        start = 0
        for index, head in enumerate(HEAD.iter_unpack(self.heads)):
            end = start + head[5] * TERM_SIZE
            yield head[0], Run(self.heads[index * HEAD.size : (index + 1) * HEAD.size], self.terms[start:end])
            start = end


def card_of(event: Event) -> Run:
    """For an event that wrote a memory, proposed a claim or recorded evidence, and still has its content."""
    facts, content = event["facts"], event["content"]
    text = content["text"]
    words = terms(text)
    second = thread = order = 0
    if event["type"] == EvidenceRecorded.type:
        flags, extra = EVIDENCE, struct.pack(f"<{len(facts['supports'])}q", *facts["supports"])
    else:
        flags, extra = _sort_of(facts.get("layer"), facts.get("bucket"))
        flags |= QUESTION * text.rstrip().endswith(("?", "？")) | HEADED * (": " in text[:_LONGEST_HEADING])
        if metadata := content.get("metadata"):
            extra += b"".join(metadata_labels(metadata))
        if "about" in facts:
            extra += label("about", content["about"])
            second, thread, order = _place(facts["dimensions"], content["coordinates"])
        flags |= DATED * bool(second)
        second = second or _second(event["time"][:19] + "Z")
    length, size = len(words) // TERM_SIZE, (len(words) + len(extra)) // TERM_SIZE
    salience = round(content.get("salience", 0.5) * FULL_SALIENCE)
    head = HEAD.pack(event["stream"], event["position"], second, thread, order, size, length, salience, flags)
    return Run(head, words + extra)


def reviewed_at(card: Run, position: int) -> Run:
    """The card, changed so that no process goes on using the status that it looked up before."""
    fields = HEAD.unpack(card.heads)
    return Run(HEAD.pack(*fields[:3], 0, position, *fields[5:]), card.terms)


@lru_cache
def _sort_of(layer: str | None, bucket: str | None) -> tuple[int, bytes]:
    """The flags and labels that follow from a layer and a bucket. A claim's event has neither."""
    visible = layer is not None and written_status(layer) in VISIBLE_STATUSES
    kept = label("bucket", "user") if bucket == "user" else b""
    return VISIBLE if visible else REVIEWED, label("layer", layer or "semantic") + kept


def _place(dimensions: list[int], coordinates: list[dict[str, Any]]) -> tuple[int, int, int]:
    """An entry's time, thread and order. The first coordinate with a sequence gives the thread, else with a time."""
    second = thread = order = 0
    for dimension, coordinate in zip(dimensions, coordinates, strict=True):
        if coordinate["occurred_at"] and not second:
            second = _second(coordinate["occurred_at"])
            if not thread:
                thread, order = -dimension, second
        if coordinate["sequence"] is not None and thread <= 0:
            thread, order = dimension, coordinate["sequence"]
    return second, thread, order


@lru_cache(maxsize=1024)
def _second(time: str) -> int:
    key = instant(time)
    return int(key[:10]) * 60 + int(key[10:12])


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
