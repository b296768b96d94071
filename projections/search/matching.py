"""Looks up a query's terms, and the words that resemble them, in an index."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from projections.search.arrays import Floats, Ints, Mask, locate
from projections.search.english import STOP_WORDS, distant_forms
from projections.search.likeness import CLEAR, EXACT, INFLECTED, MISSPELT, likeness, transpositions, without_article
from projections.search.postings import Postings
from projections.search.query import Query
from projections.search.vocabulary import Probe, Vocabulary

# Each eight cost a pass over the vocabulary. A longer query has enough exact matches to go by.
_MOST_NEAR_WORDS = 48


class Occurrences(NamedTuple):
    """One item for each pair of an entry and a word of it that matches a query term."""

    entries: Ints
    terms: Ints
    counts: Ints
    likeness: Floats
    finds: Mask


def occurrences(query: Query, parts: Sequence[Postings], first_entries: Sequence[int]) -> Occurrences:
    """Entries are numbered across the parts, each part's from its `first_entries`. Terms are numbered in the query."""
    words = list(query.terms)
    near = [number for number, term in enumerate(query.terms.values()) if term.near and len(words[number]) > 1]
    spellings = [(word, number, EXACT) for number, word in enumerate(words)]
    spellings += [(form, n, INFLECTED) for n in near for form in distant_forms(words[n]) if form != words[n]]
    near = sorted(near, key=lambda number: -len(words[number]))[:_MOST_NEAR_WORDS]
    spellings = [
        (slip, n, MISSPELT) for n in near for slip in transpositions(words[n]) if slip not in STOP_WORDS
    ] + spellings
    keys = Vocabulary.of([spelling for spelling, _, _ in spellings]).keys
    probe = Probe.of([without_article(words[number]) for number in near])
    finds = np.array([term.finds for term in query.terms.values()], np.bool_)
    columns = []
    for part, first in zip(parts, first_entries, strict=True):
        places, present = locate(part.vocabulary.keys, keys)
        held = zip(places.tolist(), spellings, present.tolist(), strict=True)
        matches = {(place, number): weight for place, (_, number, weight), found in held if found}
        places, lanes = part.vocabulary.resembling(probe)
        for place, lane, found in zip(places.tolist(), lanes.tolist(), part.vocabulary.spellings(places), strict=True):
            number = near[lane]
            if (place, number) not in matches and (weight := likeness(words[number], found, query.foreign)):
                matches[place, number] = weight
        places, numbers = np.array(list(matches), np.int64).reshape(-1, 2).T
        entries, counts, which = part.find(places)
        columns.append(
            (entries.astype(np.int64) + first, numbers[which], counts, np.array(list(matches.values()))[which])
        )
    entries, numbers, counts, weights = (
        columns[0] if len(columns) == 1 else map(np.concatenate, zip(*columns, strict=True))
    )
    return Occurrences(entries, numbers, counts, weights, finds[numbers] & (weights >= CLEAR))
