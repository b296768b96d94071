"""Ranks a corpus against a query. docs/recall.md explains each signal and what it is worth."""

from datetime import date
from typing import NamedTuple

import numpy as np

from projections.search.arrays import Floats, Ints, Mask
from projections.search.corpus import Corpus
from projections.search.entries import DATED, name_hash
from projections.search.query import Query
from projections.search.word_scores import Matches, with_neighbours, with_replies, word_scores

_HEADING, _TOPIC = 1.6, 0.25
_IN_PERIOD, _PERIOD_ALONE = 2.0, 0.1
# People tell of a thing in the days after it.
_DAYS_BEFORE, _DAYS_AFTER, _NEAR_PERIOD = 1, 7, 0.5
_MEANING, _CLEAR_SIMILARITY = 0.6, 1 / 3
_SUPERSEDED, _LONGEST_SUCCESSION = 0.9, 64
EPOCH_DAY = date(1970, 1, 1).toordinal()


class Ranked(NamedTuple):
    entries: Ints
    scores: Floats
    repeats: Ints


def scores_of(corpus: Corpus, query: Query, allowed: Mask, similarity: Floats | None, offset_minutes: int) -> Floats:
    """Return each entry's score, which is 0 unless the entry is allowed and found.

    `similarity` gives each entry's likeness in meaning to the query: 0 for unrelated, 1 for the same.
    """
    scores, found = word_scores(corpus, query, allowed)
    if similarity is not None:
        similar = (similarity > 0) & allowed
        entries = similar.nonzero()[0]
        # The best reaches 1 only if it is a clear match.
        closeness = similarity[entries] / similarity[entries].max(initial=_CLEAR_SIMILARITY)
        lent = with_neighbours(corpus, Matches(entries, np.zeros_like(entries), closeness))
        scores = scores / (scores.max(where=found, initial=0) or 1) + _MEANING * lent
        found |= with_replies(corpus, similar)
    if corpus.has_conversations:
        scores = scores + _TOPIC * corpus.best_nearby(scores)
    scores *= found
    if query.periods:
        scores = _favour_periods(corpus, query, scores, offset_minutes)
    # A heading, as in "Ann: ..." or "Allergies: ...", says whom or what the rest is about.
    if corpus.has_headings:
        scores[np.isin(corpus.entries.heading, list(map(name_hash, query.terms)))] *= _HEADING
    scores *= corpus.priors * allowed
    return scores.round(9)


def best(corpus: Corpus, scores: Floats, among: Mask, limit: int, *, fold_repeats: bool = True) -> Ranked:
    """Return the best of some entries. Of equals, the one that occurred last leads, then the one written last."""
    entries, groups = among.nonzero()[0], corpus.repeat_groups if fold_repeats else None
    if groups is None and len(entries) > limit:
        entries = entries[scores[entries] >= np.partition(scores[entries], -limit)[-limit]]
    elif groups is not None:
        group_scores = np.full(len(corpus), -1.0)
        np.maximum.at(group_scores, groups[entries], scores[entries])
        least = np.partition(group_scores, -limit)[-limit] if len(corpus) > limit else 0
        entries = entries[scores[entries] >= least]
    entries = entries[np.lexsort((corpus.entries.position[entries], corpus.entries.time[entries], scores[entries]))][
        ::-1
    ]
    if groups is None:
        return Ranked(entries[:limit], scores[entries[:limit]], np.zeros_like(entries[:limit]))
    entries = entries[np.sort(np.unique(groups[entries], return_index=True)[1])[:limit]]
    return Ranked(entries, scores[entries], np.bincount(groups[among])[groups[entries]] - 1)


def _favour_periods(corpus: Corpus, query: Query, scores: Floats, offset_minutes: int) -> Floats:
    days = corpus.days(offset_minutes) + EPOCH_DAY
    known = days[corpus.visible].clip(1, date.max.toordinal())
    first_year, last_year = (date.fromordinal(day).year for day in (known.min(), known.max()))
    within = np.zeros(len(corpus))
    for period in query.periods:
        if found := period.spans(first_year, last_year):
            firsts, lasts = np.array(found).T
            nearest = (lasts[:-1] + _DAYS_AFTER).searchsorted(days)
            first, last = firsts[nearest], lasts[nearest]
            near = (days >= first - _DAYS_BEFORE) & (days <= last + _DAYS_AFTER)
            within = np.maximum(within, np.where((days >= first) & (days <= last), 1, _NEAR_PERIOD * near))
    # What occurred in the very period is a weak match even with no word in common.
    belongs = (within == 1) & (corpus.flagged(DATED) | query.only_asks_when)
    favoured: Floats = (scores + _PERIOD_ALONE * (scores.max() or 1) * belongs) * (1 + within * _IN_PERIOD)
    return favoured


def with_successors(corpus: Corpus, scores: Floats, allowed: Mask) -> Floats:
    """Give an entry the score of any that it supersedes, and then lower those. Each round follows one more link."""
    if not (succession := corpus.succession).size:
        return scores
    newer, older = succession[:, (succession[0] != succession[1]) & allowed[succession].all(axis=0)]
    for _ in range(_LONGEST_SUCCESSION):
        if (scores[newer] >= scores[older]).all():
            break
        np.maximum.at(scores, newer, scores[older])
    for _ in range(_LONGEST_SUCCESSION):
        if (scores[older] <= _SUPERSEDED * scores[newer]).all():
            break
        np.minimum.at(scores, older, _SUPERSEDED * scores[newer])
    return scores
