"""Scores a corpus against a query. docs/recall.md explains each signal and what it is worth."""

from datetime import date
from typing import NamedTuple

import numpy as np

from projections.search.cards import DATED, HEADED, QUESTION
from projections.search.corpus import Corpus, Floats, Mask
from projections.search.dates import Period
from projections.search.postings import Ints, spans
from projections.search.query import Query

_K1, _B = 1.2, 0.4
_EVIDENCE_OCCURRENCES = 0.5
_MOST_BACKED = 200_000
# What a match lends to the entries 1 and 2 after it, and 1 and 2 before: a reply follows the words that it is about.
_LENT = np.array([[0.6], [0.5], [0.4], [0.3]])
_MOST_LENDERS = 4096
_ANSWERED_QUESTION = 0.75
_HEADING = 1.4
_SALIENCE = 0.4
_IN_PERIOD, _WRITTEN_IN_PERIOD, _PERIOD_ALONE = 2.0, 0.25, 0.1
# People tell of a thing in the days after it, and a day begins at different times in different places.
_DAYS_BEFORE, _DAYS_AFTER, _NEAR_PERIOD = 1, 7, 0.5
_MEANING, _CLEAR_SIMILARITY = 0.5, 1 / 3


class _Matches(NamedTuple):
    """One item for each pair of a card and a query term."""

    cards: Ints
    terms: Ints
    values: Floats

    def where(self, kept: Mask | Ints) -> "_Matches":
        return _Matches(self.cards[kept], self.terms[kept], self.values[kept])


def rank(
    corpus: Corpus, query: Query, allowed: Mask, limit: int, similarity: Floats | None = None
) -> tuple[Ints, Floats]:
    """The best of the allowed cards and their scores. Of equals, the one written last comes first.

    `similarity` gives each card's likeness in meaning to the query: 0 for unrelated, 1 for the same.
    """
    scores = _scores(corpus, query, allowed, similarity)
    cards = (scores > 0).nonzero()[0]
    scores = scores[cards]
    if len(cards) > limit:
        contenders = scores >= np.partition(scores, -limit)[-limit]
        cards, scores = cards[contenders], scores[contenders]
    best = np.lexsort((corpus.heads["position"][cards], scores))[: -limit - 1 : -1]
    return cards[best], scores[best]


def _scores(corpus: Corpus, query: Query, allowed: Mask, similarity: Floats | None) -> Floats:
    if not corpus.count or (not len(query.terms) and similarity is None):
        return np.zeros(0)
    counts, opened = _occurrences(corpus, query.terms)
    matches = _bm25(corpus, counts)
    if allowed is not corpus.visible:
        matches = matches.where(allowed[matches.cards])
    scores = _summed(corpus, matches)
    if similarity is not None:
        scores = scores / (scores.max() or 1) + _MEANING * _closeness(corpus, similarity * allowed)
    if query.periods:
        scores = _favour_periods(corpus, query.periods, scores)
    # A heading, as in "Ann: ..." or "Allergies: ...", says whom or what the rest is about.
    scores[opened[corpus.flags[opened] & HEADED != 0]] *= _HEADING
    if corpus.neighbours is not None:
        scores[(corpus.flags & QUESTION != 0) & (corpus.neighbours[0] >= 0)] *= _ANSWERED_QUESTION
    scores *= (1 + _SALIENCE * (corpus.salience - 0.5)) * allowed
    if query.identifiers:
        exact = matches.cards[np.isin(matches.terms, query.identifiers)]
        scores += scores.max() * np.bincount(exact, minlength=len(corpus))
    return scores


def _occurrences(corpus: Corpus, terms: Ints) -> tuple[_Matches, Ints]:
    """How often each visible memory holds each term, and the cards that open with one."""
    if not len(terms):
        return _Matches(terms, terms, np.zeros(0)), terms
    cards, which, opening = corpus.find(terms)
    pairs = cards << 32 | which
    pairs.sort()
    starts = _group_starts(pairs)
    counts = _unpaired(pairs[starts], np.add.reduceat(np.ones(len(pairs)), starts))
    if corpus.support is not None:
        backed = _backed(counts, *corpus.support)
        counts = _merged(np.add, counts, _unpaired(backed, np.full(len(backed), _EVIDENCE_OCCURRENCES)))
    return counts.where(corpus.visible[counts.cards]), cards[opening]


def _backed(counts: _Matches, evidence: Ints, supported: Ints) -> Ints:
    """Pairs of an entry and a term that its evidence holds."""
    starts, ends = evidence.searchsorted(counts.cards), evidence.searchsorted(counts.cards, "right")
    terms, sizes, most = counts.terms, ends - starts, _MOST_BACKED + 4 * len(supported)
    if sizes.sum() > most:
        # Words times entries has no bound. What is shared by the most entries tells the least about any, so it goes.
        fewest_first = sizes.argsort(kind="stable")
        kept = fewest_first[sizes[fewest_first].cumsum() <= most]
        starts, ends, terms = starts[kept], ends[kept], terms[kept]
    links, source = spans(starts, ends)
    return np.unique(supported[links] << 32 | terms[source])


def _bm25(corpus: Corpus, counts: _Matches) -> _Matches:
    rarity = np.log((corpus.count + 1) / (np.bincount(counts.terms) + 0.5))
    damping = _K1 * (1 - _B) + _K1 * _B / corpus.mean_length * corpus.lengths[counts.cards]
    weights = ((_K1 + 1) * rarity)[counts.terms] * counts.values / (counts.values + damping)
    return _Matches(counts.cards, counts.terms, weights)


def _summed(corpus: Corpus, matches: _Matches) -> Floats:
    """Each card's total. For each term it takes its own match or what a neighbour lends, whichever is more."""
    if corpus.neighbours is not None:
        lenders = matches
        if len(matches.values) > _MOST_LENDERS:
            lenders = matches.where(matches.values > np.partition(matches.values, -_MOST_LENDERS)[-_MOST_LENDERS])
        borrowers = corpus.neighbours[:, lenders.cards]
        lent = _Matches(borrowers.ravel(), np.tile(lenders.terms, len(_LENT)), (_LENT * lenders.values).ravel())
        matches = _merged(np.maximum, matches, lent.where(lent.cards >= 0))
    return np.bincount(matches.cards, matches.values, len(corpus)).astype(np.float64, copy=False)


def _closeness(corpus: Corpus, similarity: Floats) -> Floats:
    """Likeness of meaning from 0 to 1, where the best reaches 1 only if it is a clear match."""
    cards = (similarity > 0).nonzero()[0]
    scale = max(similarity.max(), _CLEAR_SIMILARITY)
    return _summed(corpus, _Matches(cards, np.zeros_like(cards), similarity[cards] / scale))


def _favour_periods(corpus: Corpus, periods: list[Period], scores: Floats) -> Floats:
    days = corpus.heads["second"] // 86_400
    known = days[corpus.visible].clip(1, date.max.toordinal())
    first_year, last_year = (date.fromordinal(day).year for day in (known.min(), known.max()))
    within = np.zeros(len(corpus))
    for period in periods:
        if found := period.spans(first_year, last_year):
            firsts, lasts = np.array(found).T
            nearest = (lasts[:-1] + _DAYS_AFTER).searchsorted(days)
            first, last = firsts[nearest], lasts[nearest]
            near = (days >= first - _DAYS_BEFORE) & (days <= last + _DAYS_AFTER)
            within = np.maximum(within, np.where((days >= first) & (days <= last), 1, _NEAR_PERIOD * near))
    dated = corpus.flags & DATED != 0
    # An entry from the very period is a weak match even with no word in common.
    floor = _PERIOD_ALONE * (scores.max() or 1) * (dated & (within == 1))
    favoured: Floats = (scores + floor) * (1 + within * np.where(dated, _IN_PERIOD, _WRITTEN_IN_PERIOD))
    return favoured


def _merged(combine: np.ufunc, one: _Matches, other: _Matches) -> _Matches:
    pairs = np.concatenate((one.cards << 32 | one.terms, other.cards << 32 | other.terms))
    order = pairs.argsort(kind="stable")
    pairs, values = pairs[order], np.concatenate((one.values, other.values))[order]
    starts = _group_starts(pairs)
    return _unpaired(pairs[starts], combine.reduceat(values, starts))


def _unpaired(pairs: Ints, values: Floats) -> _Matches:
    return _Matches(pairs >> 32, pairs & 0xFFFFFFFF, values)


def _group_starts(ordered: Ints) -> Ints:
    changes = np.ones(len(ordered), np.bool_)
    changes[1:] = ordered[1:] != ordered[:-1]
    return changes.nonzero()[0]
