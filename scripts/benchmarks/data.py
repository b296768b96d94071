"""Seeded input, the same for the ledger and for every peer."""

import random
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, islice
from typing import NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")

SCOPE_SIZE = 1_000
ORGANISATIONS = 10
BATCH = 1_000
DIMENSIONS = 384
VOCABULARY = 30_000
LONGEST_TEXT = 100_000
VECTOR_POOL = 16_384
COMMONEST_WORDS = (
    "the of and to a in is that for it was with on as he she they at by this from be had not but have an or "
    "were which their has we will when there been if more her his about after would what so up out"
)


class Memory(NamedTuple):
    scope: str
    id: str
    text: str


@cache
def _vocabulary() -> tuple[list[str], list[float]]:
    """Words and their cumulative Zipf weights: English function words first, then made-up ones."""
    chance = random.Random("vocabulary")
    syllables = [consonant + vowel for consonant in "bcdfghklmnprstvw" for vowel in "aeiou"]
    words = dict.fromkeys(COMMONEST_WORDS.split())
    while len(words) < VOCABULARY:
        stem = "".join(chance.choices(syllables, k=chance.randint(2, 3)))
        words[stem + chance.choice(["", "", "n", "t", "s", "ed", "ing"])] = None
    return list(words), list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))


def sentences(seed: str, shortest: int = 8, longest: int = 24) -> Iterator[str]:
    chance = random.Random(seed)
    words, weights = _vocabulary()
    while True:
        chosen = chance.choices(words, cum_weights=weights, k=chance.randint(shortest, longest))
        yield " ".join(chosen).capitalize() + "."


def longest_texts(count: int) -> Iterator[str]:
    words = LONGEST_TEXT // 5
    return (text[:LONGEST_TEXT] for text in islice(sentences("long", words, words), count))


def organisation_name(number: int) -> str:
    return f"org-{number % ORGANISATIONS}"


def scope_name(number: int) -> str:
    return f"{organisation_name(number)}/user-{number}"


def scopes_for(size: int) -> list[str]:
    """The scopes of a ledger of `size` memories, a thousand to each."""
    return [scope_name(number) for number in range(max(1, size // SCOPE_SIZE))]


def memory_id(number: int, seed: str = "load") -> str:
    return f"{seed}-{number:07}"


def memories(count: int, scopes: Sequence[str], seed: str = "load") -> Iterator[Memory]:
    """The scopes take turns, as tenants do, so no scope's rows lie together."""
    for number, text in enumerate(islice(sentences(seed), count)):
        turn, place = divmod(number, len(scopes))
        yield Memory(scopes[place], memory_id(turn, seed), text)


def queries(count: int, scopes: Sequence[str], words: int = 8) -> list[tuple[str, str]]:
    """Distinct (scope, query) pairs."""
    chance = random.Random("queries")
    return [(chance.choice(scopes), text) for text in islice(sentences("queries", words, words), count)]


def batches(items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


@cache
def vector_pool() -> list[list[float]]:
    vectors = np.random.default_rng(0).standard_normal((VECTOR_POOL, DIMENSIONS), dtype=np.float32)
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).tolist()


def embed(texts: Sequence[str]) -> list[list[float]]:
    """Looks up precomputed vectors, so that no model is timed. Call `vector_pool` before the clock starts."""
    pool = vector_pool()
    return [pool[zlib.crc32(text.encode()) % VECTOR_POOL] for text in texts]
