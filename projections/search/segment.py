"""A segment is the index of some entries. Small ones are stored; a process merges those that it reads."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np

from projections.search.arrays import Ints, Mask
from projections.search.entries import Entries, analyse
from projections.search.postings import Postings
from projections.search.sources import Sources

# The length and checksum of the rest, which padding may follow.
_FRAME = struct.Struct("<2I")
# The counts of entries, vocabulary bytes and postings; then each field's least value, and its width in bytes.
_HEADER = struct.Struct(f"<3I{len(Entries._fields)}q{len(Entries._fields)}B")


class Segment:
    """Never changes once made, so threads and scopes share it."""

    def __init__(self, table: Ints, postings: Postings) -> None:
        self.table, self.postings = table, postings
        self.entries = Entries(*table)
        self._size = table.nbytes + postings.size
        self.derived: dict[str, Any] = {}
        """What has been read for these entries on demand, such as their metadata. Each value has a `size`."""

    @property
    def size(self) -> int:
        """Bytes in memory."""
        return int(self._size + sum(each.size for each in [*self.derived.values()]))

    def __len__(self) -> int:
        return len(self.entries.position)

    @classmethod
    def of(cls, sources: Sources) -> Self:
        table = analyse(sources)
        postings, Entries(*table).length[:] = Postings.of(sources.texts)
        return cls(table, postings)

    def encode(self) -> bytes:
        """Store each field as its distance from its least value, in as few bytes as hold the greatest."""
        vocabulary, packed = self.postings.encode()
        least = self.table.min(axis=1)
        distances = self.table - least[:, None]
        widths = [np.min_scalar_type(most).itemsize if most else 0 for most in distances.max(axis=1).tolist()]
        fields = [row.astype(f"<u{width}").tobytes() for row, width in zip(distances, widths, strict=True) if width]
        header = _HEADER.pack(len(self), len(vocabulary), len(packed), *least.tolist(), *widths)
        body = b"".join([header, packed.astype("<u2").tobytes(), *fields, vocabulary])
        return _FRAME.pack(len(body), crc32(body)) + body

    @classmethod
    def decode(cls, stored: bytes) -> Self | None:
        """Return None for a damaged one."""
        size, checksum = _FRAME.unpack(stored[: _FRAME.size].ljust(_FRAME.size))
        body = stored[_FRAME.size : _FRAME.size + size]
        if not size or crc32(body) != checksum:
            return None
        count, vocabulary_size, posting_count, *fields = _HEADER.unpack_from(body)
        least, widths = fields[: len(fields) // 2], fields[len(fields) // 2 :]
        packed = np.frombuffer(body, "<u2", posting_count, _HEADER.size)
        table, start = np.zeros((len(widths), count), np.int64), _HEADER.size + packed.nbytes
        for row, width in zip(table, widths, strict=True):
            if width:
                row[:] = np.frombuffer(body, f"<u{width}", count, start)
                start += count * width
        table += np.array(least)[:, None]
        return cls(table, Postings.decode(body[start : start + vocabulary_size], packed))


class Piece(NamedTuple):
    """A segment, and which of its entries are `current`: visible memories, or their evidence."""

    segment: Segment
    current: Mask

    @classmethod
    def merged(cls, pieces: Sequence["Piece"]) -> "Piece":
        """Join the current entries of several, and drop the rest."""
        segments, kept = [piece.segment for piece in pieces], np.concatenate([piece.current for piece in pieces])
        ends = np.cumsum([len(segment) for segment in segments])
        renumbered = np.split(np.where(kept, kept.cumsum() - 1, -1), ends[:-1])
        table = np.concatenate([segment.table for segment in segments], axis=1).compress(kept, axis=1)
        merged = Segment(table, Postings.merged([segment.postings for segment in segments], renumbered))
        return cls(merged, np.ones(len(merged), np.bool_))
