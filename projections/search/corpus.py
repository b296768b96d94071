"""Everything that one recall can search, numbered from 0, with what ranking derives from it."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ledger.domain.times import DAY
from projections.search.arrays import Floats, Ints, Mask, locate, opens_group
from projections.search.entries import DATED, EVIDENCE, FULL_SALIENCE, IN_RUN, QUESTION, SEQUENCED, Entries
from projections.search.segment import Piece

REACH, _TOPIC_REACH = 2, 5
# Memories that no dimension orders are neighbours only within one sitting.
_MINUTE = 60_000_000
_LONGEST_PAUSE = 30 * _MINUTE
_SALIENCE, _RECENCY, _ANSWERED_QUESTION = 0.4, 0.12, 0.8
_SPOKEN_SHARE, _COHESION_OF_FACTS = 0.15, 0.25


class Links(NamedTuple):
    """Pairs, as arrays of two columns."""

    supports: Ints
    """The position of a piece of evidence, and the stream of a memory that it supports."""
    supersedes: Ints
    """The streams of two entries, of which the first has a `supersedes` relation to the second."""


class Corpus:
    def __init__(self, pieces: Sequence[Piece], links: Sequence[Links]) -> None:
        self.segments = segments = [piece.segment for piece in pieces]
        self._links = links
        self.first_entries = [0, *accumulate(map(len, segments))][:-1]
        tables = [segment.table for segment in segments] or [np.zeros((len(Entries._fields), 0), np.int64)]
        table = tables[0] if len(tables) == 1 else np.concatenate(tables, axis=1)
        self.entries = Entries(*table)
        self._current = np.concatenate([np.zeros(0, np.bool_), *(piece.current for piece in pieces)])
        self.visible: Mask = self._current & ~self.flagged(EVIDENCE)
        self.count = int(np.count_nonzero(self.visible))
        self.size = 80 * len(self) + table.nbytes * (len(tables) > 1)
        """Bytes in memory once searched, without its segments."""

    def __len__(self) -> int:
        return len(self.entries.position)

    def flagged(self, flag: int) -> Mask:
        marked: Mask = self.entries.flags & flag != 0
        return marked

    @cached_property
    def relative_lengths(self) -> Floats:
        lengths = self.entries.length
        return lengths / max(1.0, int(lengths.sum(where=self.visible)) / max(1, self.count))

    @cached_property
    def priors(self) -> Floats:
        """What each entry's score is multiplied by, whatever the query."""
        times = self.entries.time
        years = np.maximum(times[self.visible].max() - times, 0) // DAY / 365
        priors: Floats = (1 + _SALIENCE * (self.entries.salience / FULL_SALIENCE - 0.5)) * (
            1 - _RECENCY * years / (years + 3)
        )
        priors[self.flagged(QUESTION) & (self.neighbours[0] >= 0)] *= _ANSWERED_QUESTION
        return priors

    def days(self, offset_minutes: int) -> Ints:
        """Return each entry's local day, counted from 1970. One with no time of its own takes the given offset."""
        offsets = np.where(self.flagged(DATED), self.entries.offset, offset_minutes)
        days: Ints = (self.entries.time + _MINUTE * offsets) // DAY
        return days

    @cached_property
    def _sittings(self) -> tuple[Ints, Ints]:
        """The entries that can have neighbours, in order, and a number for each unbroken stretch of them."""
        entries, sequenced = self.entries, self.flagged(SEQUENCED)
        ordered = ((entries.thread != 0) & self.visible).nonzero()[0]
        # A revision of a recorded entry keeps its place; another memory's is where it was written.
        places = np.where(sequenced, entries.stream, entries.position)
        ordered = ordered[np.lexsort((places[ordered], entries.order[ordered], entries.thread[ordered]))]
        opens = opens_group(entries.thread[ordered])
        paused = np.abs(np.diff(entries.time[ordered])) > _LONGEST_PAUSE
        opens[1:] |= paused & ~self.flagged(SEQUENCED | IN_RUN)[ordered[1:]]
        return ordered, opens.cumsum() - 1

    @cached_property
    def cohesion(self) -> Floats:
        """How much each entry's neighbours share its subject: fully in a conversation, little in a list of facts."""
        ordered, sittings = self._sittings
        spoken = self.flagged(SEQUENCED | IN_RUN | QUESTION) | (self.entries.heading != 0)
        conversations = np.bincount(sittings, spoken[ordered]) >= _SPOKEN_SHARE * np.bincount(sittings)
        cohesion = np.zeros(len(self))
        cohesion[ordered] = np.where(conversations, 1, _COHESION_OF_FACTS)[sittings]
        return cohesion

    def best_nearby(self, scores: Floats) -> Floats:
        """Return, for each turn of a conversation, the best score within five turns of it; 0 for other entries."""
        turns, slots = self._turns
        nearby, line = np.zeros(len(self)), np.zeros(slots[-1] + 2 * _TOPIC_REACH + 1)
        line[slots + _TOPIC_REACH] = scores[turns]
        # Each step widens the window: to 2, 4, 8 and 11 turns.
        for step in (1, 2, 4, 3):
            line = np.maximum(line[:-step], line[step:])
        nearby[turns] = line[slots]
        return nearby

    @cached_property
    def has_conversations(self) -> bool:
        return bool((self.cohesion == 1).any())

    @cached_property
    def leads_on(self) -> Mask:
        """The entries through which a neighbour can be found."""
        return self.flagged(SEQUENCED | QUESTION)

    @cached_property
    def has_headings(self) -> bool:
        return bool(self.entries.heading.any())

    @cached_property
    def _turns(self) -> tuple[Ints, Ints]:
        """The turns of conversations, and their places on a line that has a gap between conversations."""
        ordered, sittings = self._sittings
        spoken = self.cohesion[ordered] == 1
        return ordered[spoken], (np.arange(len(ordered)) + _TOPIC_REACH * sittings)[spoken]

    @cached_property
    def speakers(self) -> set[int]:
        """The headings that open many memories, as the names in a dialogue do."""
        headings, counts = np.unique(self.entries.heading[self.visible], return_counts=True)
        return set(headings[counts >= max(10, self.count / 20)].tolist()) - {0}

    @cached_property
    def neighbours(self) -> Ints:
        """For each entry, those 1 to REACH after it and then those 1 to REACH before it, a row each; -1 for none."""
        ordered, sittings = self._sittings
        table = np.full((2 * REACH, len(self)), -1)
        for step in range(1, REACH + 1):
            together = sittings[step:] == sittings[:-step]
            earlier, later = ordered[:-step][together], ordered[step:][together]
            table[step - 1, earlier], table[REACH + step - 1, later] = later, earlier
        return table

    @cached_property
    def repeat_groups(self) -> Ints | None:
        """A number that each entry shares with its repeats. None if no entry has any."""
        if opens_group(np.sort(self.entries.digest[self.visible])).all():
            return None
        return np.unique(self.entries.digest, return_inverse=True)[1]

    @cached_property
    def support(self) -> Ints:
        """Two rows: pieces of evidence, in order, and the memories that they support."""
        pairs = self._entries_of([links.supports for links in self._links], self.entries.position)
        return pairs[:, pairs[0].argsort()]

    @cached_property
    def succession(self) -> Ints:
        """Two rows: entries, and the entries that they supersede."""
        return self._entries_of([links.supersedes for links in self._links], self.entries.stream)

    def _entries_of(self, lists: list[Ints], first_column: Ints) -> Ints:
        """Turn pairs of a value of `first_column` and a stream into pairs of current entries."""
        if not any(map(len, lists)):
            return np.zeros((2, 0), np.int64)
        current, sides, present = self._current.nonzero()[0], [], []
        for column, values in zip((first_column, self.entries.stream), np.concatenate(lists).T, strict=True):
            ordered = current[column[current].argsort()]
            places, found = locate(column[ordered], values)
            sides.append(ordered[places])
            present.append(found)
        return np.array(sides)[:, present[0] & present[1]]
