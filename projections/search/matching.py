"""Looks up a query's terms, and the words that resemble them, in an index."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from projections.search.arrays import Floats, Ints, Mask, locate
from projections.search.english import distant_forms
from projections.search.likeness import (
    CLEAR,
    EXACT,
    INFLECTED,
    MISSPELT,
    likeness,
    root_size,
    transpositions,
    without_article,
)
from projections.search.postings import Postings
from projections.search.query import Query
from projections.search.vocabulary import Probe, Vocabulary

# A longer query has enough exact matches to go by.
_MOST_NEAR_WORDS, _LONGEST_NEAR_WORD = 64, 32


class Occurrences(NamedTuple):
    """One item for each pair of an entry and a word of it that matches a query term."""

    entries: Ints
    terms: Ints
    counts: Ints
    likeness: Floats
    finds: Mask


def occurrences(query: Query, parts: Sequence[Postings], first_entries: Sequence[int]) -> Occurrences:
    """Entries are numbered across the parts, each part's from its `first_entries`. Terms are numbered in the query."""
    lookup, columns = _Lookup(query), []
    for part, first in zip(parts, first_entries, strict=True):
        matches = lookup.matches(part)
        places, numbers = np.divmod(np.fromiter(matches, np.int64, len(matches)), max(len(query.terms), 1))
        entries, counts, which = part.find(places)
        weights = np.fromiter(matches.values(), np.float64, len(matches))
        columns.append((entries.astype(np.int64) + first, numbers[which], counts, weights[which]))
    entries, numbers, counts, weights = (
        columns[0] if len(columns) == 1 else map(np.concatenate, zip(*columns, strict=True))
    )
    finds = np.array([term.finds for term in query.terms.values()], np.bool_)
    return Occurrences(entries, numbers, counts, weights, finds[numbers] & (weights >= CLEAR))


class _Lookup:
    """A query's spellings to look up exactly, and its words to look for by resemblance."""

    def __init__(self, query: Query) -> None:
        self._words, self._foreign = list(query.terms), query.foreign
        near = [
            (word, number)
            for number, (word, term) in enumerate(query.terms.items())
            if term.near and 1 < len(word) <= _LONGEST_NEAR_WORD
        ]
        probed = sorted(near, key=lambda each: -len(each[0]))[:_MOST_NEAR_WORDS]
        self._spellings = [
            *[(slip, number, MISSPELT) for word, number in probed for slip in transpositions(word)],
            *[(form, number, INFLECTED) for word, number in near for form in distant_forms(word)],
            *[(word, number, EXACT) for number, word in enumerate(self._words)],
        ]
        self._keys = Vocabulary.of([spelling[0] for spelling in self._spellings]).keys
        self._probed = [number for _, number in probed]
        words = [without_article(word) for word, _ in probed]
        self._probe = Probe.of(words, [root_size(word, query.foreign) for word in words], by_ending=query.foreign)

    def matches(self, part: Postings) -> dict[int, float]:
        """Return likenesses, under a word's place in the vocabulary times the count of terms, plus a term's number."""
        vocabulary, words, count, found = part.vocabulary, self._words, len(self._words), {}
        places, lanes = part.resembling(self._probe)
        for place, lane, spelling in zip(places.tolist(), lanes.tolist(), vocabulary.spellings(places), strict=True):
            number = self._probed[lane]
            if spelling != words[number] and (weight := likeness(words[number], spelling, self._foreign)):
                found[place * count + number] = weight
        places, present = locate(vocabulary.keys, self._keys)
        for place, index in zip(places[present].tolist(), present.nonzero()[0].tolist(), strict=True):
            _, number, weight = self._spellings[index]
            found[place * count + number] = max(weight, found.get(place * count + number, 0))
        return found
