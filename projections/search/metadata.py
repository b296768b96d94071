"""Filters a segment's entries by their metadata, which is read from the log when a filter first needs it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from ledger.domain.filters import matcher
from ledger.log.sql import Sql
from projections.search.arrays import Mask
from projections.search.entries import HAS_METADATA
from projections.search.segment import Segment
from projections.search.sources import contents_at

_REMEMBERED_FILTERS = 8


class _Metadata:
    """Each distinct value once, as JSON, which takes a fraction of the memory of its objects."""

    def __init__(self, sql: Sql, segment: Segment) -> None:
        holders = (segment.entries.flags & HAS_METADATA).nonzero()[0]
        entry_at = dict(zip(segment.entries.position[holders].tolist(), holders.tolist(), strict=True))
        numbers = {b"{}": 0}
        self._numbers = np.zeros(len(segment), np.int32)
        for position, content in contents_at(sql, list(entry_at)):
            # Copy it out of the much larger buffer that orjson wrote it to.
            value = bytes(memoryview(orjson.dumps(content["metadata"])))
            self._numbers[entry_at[position]] = numbers.setdefault(value, len(numbers))
        self._values = list(numbers)
        self._answers: dict[bytes, Mask] = {}
        self.size = sum(len(value) + 50 for value in numbers) + (4 + _REMEMBERED_FILTERS) * len(segment)

    def matching(self, where: Mapping[str, Any]) -> Mask:
        key = orjson.dumps(where)
        if (answer := self._answers.get(key)) is None:
            answer = np.fromiter(map(matcher(where), map(orjson.loads, self._values)), np.bool_)[self._numbers]
            self._answers = dict([*self._answers.items(), (key, answer)][-_REMEMBERED_FILTERS:])
        return answer


def matching(sql: Sql, segment: Segment, where: Mapping[str, Any]) -> Mask:
    """Mark the entries whose metadata meets a filter."""
    known: _Metadata | None = segment.derived.get("metadata")
    if known is None:
        known = segment.derived["metadata"] = _Metadata(sql, segment)
    return known.matching(where)
