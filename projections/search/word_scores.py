"""Scores entries by their words: BM25 over a query's terms and their near forms, with evidence and neighbours."""

from typing import NamedTuple

import numpy as np

from projections.search.arrays import Floats, Ints, Mask, opens_group, spans
from projections.search.corpus import Corpus
from projections.search.entries import QUESTION, SEQUENCED
from projections.search.matching import Occurrences, occurrences
from projections.search.query import Query

_K1, _B = 0.7, 0.3
_IN_EVIDENCE = 0.6
_MOST_SUPPORTED = 200_000
# What a match lends to the entries 1 and 2 after it, and 1 and 2 before: a reply follows the words that it is about.
_LENT = np.array([[0.7], [0.55], [0.45], [0.35]])
_MOST_LENDERS = 2048
_TERM_BITS = 32


class Matches(NamedTuple):
    """One item for each pair of an entry and a query term."""

    entries: Ints
    terms: Ints
    values: Floats


def word_scores(corpus: Corpus, query: Query, allowed: Mask) -> tuple[Floats, Mask]:
    """Return each entry's score, and whether the query finds it. An entry that is not found may still have a score."""
    found = occurrences(query, [segment.postings for segment in corpus.segments], corpus.first_entries)
    if corpus.support.size:
        found = _with_evidence(found, corpus.support)
    if corpus.count < len(corpus):
        shown = corpus.visible[found.entries]
        found = Occurrences._make(column[shown] for column in found)
    matches = _bm25(corpus, query, found)
    finds = np.zeros(len(corpus), np.bool_)
    finds[found.entries[found.finds]] = True
    if allowed is not corpus.visible:
        kept = allowed[matches.entries]
        matches = Matches._make(column[kept] for column in matches)
    return with_neighbours(corpus, matches), with_replies(corpus, finds & allowed)


def _with_evidence(found: Occurrences, support: Ints) -> Occurrences:
    """Add each word of a piece of evidence, as a weaker match, to the memories that it supports."""
    evidence, supported = support
    starts, ends = evidence.searchsorted(found.entries), evidence.searchsorted(found.entries, "right")
    sizes, most = ends - starts, _MOST_SUPPORTED + 4 * len(supported)
    if sizes.sum() > most:
        # Words times entries has no bound. What is shared by the most entries tells the least about any, so it goes.
        fewest_first = np.lexsort((found.terms, sizes))
        dropped = fewest_first[sizes[fewest_first].cumsum() > most]
        ends[dropped] = starts[dropped]
    links, source = spans(starts, ends)
    once = np.ones(len(links), found.counts.dtype)
    lent = (supported[links], found.terms[source], once, found.likeness[source] * _IN_EVIDENCE, found.finds[source])
    return Occurrences._make(map(np.concatenate, zip(found, lent, strict=True)))


def _bm25(corpus: Corpus, query: Query, found: Occurrences) -> Matches:
    """An entry's match for a term is that of its best word. A near word counts in part towards the term's frequency."""
    pairs = found.entries << _TERM_BITS | found.terms
    order = pairs.argsort()
    starts = opens_group(pairs[order]).nonzero()[0]
    entries, terms = found.entries[order[starts]], found.terms[order[starts]]
    likeness = np.maximum.reduceat(found.likeness[order], starts)
    counts = np.add.reduceat((found.counts * found.likeness)[order], starts) / likeness
    rarity = np.log((corpus.count + 1) / (np.bincount(terms, likeness, len(query.terms)).round(6) + 0.5))
    weights = (_K1 + 1) * rarity * [term.weight for term in query.terms.values()]
    damping = _K1 * (1 - _B) + _K1 * _B * corpus.relative_lengths[entries]
    return Matches(entries, terms, weights[terms] * likeness * counts / (counts + damping))


def with_neighbours(corpus: Corpus, matches: Matches) -> Floats:
    """Return each entry's total. For each term it takes its own match or what a neighbour lends, whichever is more."""
    entries, terms, values = matches
    if len(values) > _MOST_LENDERS:
        strong = values > np.partition(values, -_MOST_LENDERS)[-_MOST_LENDERS]
        entries, terms, values = entries[strong], terms[strong], values[strong]
    # A missing neighbour is -1, so what it borrows lands in a place before the first entry's.
    borrowed = (corpus.neighbours.take(entries, axis=1) + 1) << _TERM_BITS | terms
    pairs = np.concatenate(((matches.entries + 1) << _TERM_BITS | matches.terms, borrowed.ravel()))
    order = pairs.argsort()
    pairs = pairs[order]
    starts = opens_group(pairs).nonzero()[0]
    best = np.maximum.reduceat(
        np.concatenate((matches.values, (_LENT * (values * corpus.cohesion[entries])).ravel()))[order], starts
    )
    return np.bincount(pairs[starts] >> _TERM_BITS, best, len(corpus) + 1)[1:].astype(np.float64, copy=False)


def with_replies(corpus: Corpus, finds: Mask) -> Mask:
    """Add what is found through a neighbour alone: any in a dimension, and elsewhere the reply to a question."""
    found = (finds & corpus.leads_on).nonzero()[0]
    if not len(found):
        return finds
    flags = corpus.entries.flags[found]
    widened = np.append(finds, False)
    widened[corpus.neighbours[:, found[flags & SEQUENCED != 0]]] = True
    widened[corpus.neighbours[0, found[flags & QUESTION != 0]]] = True
    return widened[:-1]
