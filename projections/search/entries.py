"""An entry is what the index knows of one revision or piece of evidence, apart from its terms."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import compress
from typing import Any, NamedTuple, get_args
from zlib import adler32, crc32

import numpy as np

from ledger.domain.fields import LayerName
from ledger.domain.memory import name_key
from ledger.domain.times import parse_micros
from projections.search.analyser import split_compound, tokens, unaccented
from projections.search.arrays import Ints
from projections.search.sources import Sources

FULL_SALIENCE = 10_000
EVIDENCE, DATED, QUESTION, SEQUENCED, HAS_METADATA, CLAIM, USER_BUCKET, IN_RUN = (1 << bit for bit in range(8))
LAYERS: tuple[str, ...] = get_args(LayerName)

_LONGEST_HEADING = 32
_CLOSING = " .!?…,;:。！？؟।"
_QUESTION_MARKS = {"?", "？", "؟"}


class Entries(NamedTuple):
    """One array for each field, with an item for each entry."""

    position: Ints
    """Of the event that holds the text."""
    stream: Ints
    time: Ints
    """When it occurred if it is DATED, else when it was written. In microseconds since 1970."""
    offset: Ints
    """Its own distance from UTC, in minutes."""
    thread: Ints
    """Shared by entries that can be neighbours: those of a dimension, a run, or else a scope. 0 for none."""
    order: Ints
    """Its place in a SEQUENCED thread. Other threads go by position."""
    length: Ints
    salience: Ints
    flags: Ints
    layer: Ints
    about: Ints
    heading: Ints
    """A hash of its first word, if it opens as `Ann: …` does."""
    digest: Ints
    """Equal for repeats of one text, in one scope and at one `occurred_at`."""


def analyse(sources: Sources) -> Ints:
    """Return a table with a row for each field of `Entries`, all filled but `length`."""
    texts, every = sources.texts, range(len(sources.texts))
    table = np.zeros((len(Entries._fields), len(texts)), np.int64)
    entries = Entries(*table)
    entries.position[:], entries.stream[:], entries.time[:] = sources.positions, sources.streams, _micros(sources.times)
    entries.salience[:] = FULL_SALIENCE // 2
    seeds = list(map({scope: name_hash(scope) for scope in set(sources.scopes)}.__getitem__, sources.scopes))
    entries.thread[:] = seeds
    if any(sources.runs):
        entries.thread[:] = list(map(crc32, map(str.encode, sources.runs), seeds))
        entries.flags[:] = IN_RUN * np.array(list(map(bool, sources.runs)))
    # Most memories are plain, and only the others are looked at one by one.
    if detailed := list(compress(every, sources.details)):
        rows = [_described(sources.details[index] or {}, seeds[index]) for index in detailed]
        flags, salience, about, thread, order, time, offset, seed = np.array(rows, np.int64).T
        entries.flags[detailed] |= flags
        entries.salience[detailed], entries.about[detailed], entries.order[detailed] = salience, about, order
        entries.thread[detailed] = np.where(flags & SEQUENCED, thread, entries.thread[detailed])
        entries.time[detailed], entries.offset[detailed] = np.where(flags & DATED, time, entries.time[detailed]), offset
        for index, own in zip(detailed, seed.tolist(), strict=True):
            seeds[index] = own
    if unusual := list(compress(every, sources.facts)):
        sorts = [_sort(each.get("layer"), each.get("bucket"), "supports" in each) for each in sources.facts if each]
        flags, entries.layer[unusual], threaded = np.array(sorts).T
        entries.flags[unusual] |= flags
        entries.thread[unusual] *= threaded
    for index in [index for index, text in enumerate(texts) if ":" in text and ": " in text[:_LONGEST_HEADING]]:
        entries.heading[index] = _heading(texts[index][:_LONGEST_HEADING].partition(": ")[0])
    spaced = _evenly_spaced(texts)
    entries.flags[[index for index, text in enumerate(spaced) if text[-1:] in _QUESTION_MARKS]] |= QUESTION
    bare = [(text.rstrip(_CLOSING) or text).casefold().encode() for text in spaced]
    entries.digest[:] = np.fromiter(map(crc32, bare, seeds), np.int64)
    entries.digest[:] |= (np.fromiter(map(adler32, bare), np.int64) & 0x7FFFFFFF) << 32
    return table


def _micros(times: Sequence[Any]) -> Sequence[int] | Ints:
    """Take microseconds, or events' times, which are all of one width and end in Z."""
    return times if isinstance(times[0], int) else np.array(times, "S26").astype("datetime64[us]").astype(np.int64)


def _evenly_spaced(texts: Sequence[str]) -> Sequence[str]:
    """Return the texts with single spaces between words, and none around them. Most batches are so already."""
    joined = " ".join(["", *texts, ""])
    if joined.isascii():
        blank = np.frombuffer(joined.encode(), np.uint8)
        if blank.min() >= ord(" ") and not ((blank[1:] | blank[:-1]) == ord(" ")).any():
            return texts
    return [" ".join(text.split()) for text in texts]


@lru_cache(maxsize=4096)
def name_hash(name: str) -> int:
    return crc32(name.encode())


def about_hash(about: str) -> int:
    """Return a hash wide enough to filter by."""
    return name_key("", about) >> 1


@lru_cache(maxsize=4096)
def _heading(label: str) -> int:
    return next((name_hash(split_compound(token)[0][0]) for token, _ in tokens(unaccented(label))), 0)


@cache
def _sort(layer: str | None, bucket: str | None, is_evidence: bool) -> tuple[int, int, bool]:
    """Return an entry's flags, its layer, and whether it can have neighbours. Only a memory's event has a layer."""
    if layer is None:
        return EVIDENCE if is_evidence else CLAIM, LAYERS.index("semantic"), False
    return USER_BUCKET * (bucket == "user"), LAYERS.index(layer), layer != "procedural"


def _described(details: dict[str, Any], seed: int) -> tuple[int, ...]:
    """Return an entry's flags, salience, about, thread, order, time and offset, and the seed of its digest.

    The first coordinate with a sequence gives the thread; failing that, the first with a time.
    """
    flags, about = HAS_METADATA * details["metadata"], details.get("about")
    thread = order = moment = offset = 0
    sequenced = timed = None
    for coordinate in reversed(details.get("coordinates", ())):
        sequenced = sequenced if coordinate.get("sequence") is None else coordinate
        timed = coordinate if coordinate.get("occurred_at") else timed
    if axis := sequenced or timed:
        flags, thread = flags | SEQUENCED, _thread(seed, about, axis["scope_id"], sequenced is None)
        order = axis["sequence"] if sequenced else _moment(axis["occurred_at"])[0]
    if time := details.get("occurred_at") or (timed and timed["occurred_at"]):
        flags, (moment, offset) = flags | DATED, _moment(time)
        seed = crc32(b"%d" % moment, seed)
    salience = round(details.get("salience", 0.5) * FULL_SALIENCE)
    return flags, salience, about_hash(about) if about else 0, thread, order, moment, offset, seed


@lru_cache(maxsize=1024)
def _thread(seed: int, about: str, dimension: str, by_time: bool) -> int:
    return crc32(f"{by_time} {about}\n{dimension}".encode(), seed)


@lru_cache(maxsize=1024)
def _moment(time: str) -> tuple[int, int]:
    return parse_micros(time), offset_minutes(time)


def offset_minutes(time: str) -> int:
    """Return the distance from UTC that an RFC 3339 time states."""
    return 0 if time[-1] in "Zz" else int(time[-6] + "1") * (int(time[-5:-3]) * 60 + int(time[-2:]))
