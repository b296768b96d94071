"""The RFC 6962 Merkle tree over the envelopes, as it is stored.

The event at position n is leaf n - 1. Its row holds every node that it completes: the leaf's hash, then one parent for
each trailing zero bit of n. That is two hashes an event on average, and any complete subtree is one look-up.
"""

from collections.abc import Sequence
from hashlib import sha256

from ledger.log.sql import Sql

HASH_SIZE = 32
EMPTY_ROOT = sha256().digest()


def leaf_hash(envelope: bytes) -> bytes:
    return sha256(b"\x00" + envelope).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def complete_subtrees(start: int, end: int) -> list[tuple[int, int]]:
    """Splits the leaves [start, end) into complete subtrees, largest first, each as (height, last position)."""
    subtrees = []
    while start < end:
        height = (end - start).bit_length() - 1
        start += 1 << height
        subtrees.append((height, start))
    return subtrees


def stored_nodes(sql: Sql, subtrees: Sequence[tuple[int, int]]) -> list[bytes]:
    positions = [position for _, position in subtrees]
    stored: dict[int, bytes] = dict(sql.rows("SELECT position, hashes FROM events WHERE position IN [?]", [positions]))
    return [stored[position][height * HASH_SIZE : (height + 1) * HASH_SIZE] for height, position in subtrees]


def combine(nodes: Sequence[bytes]) -> bytes:
    """The root over adjacent complete subtrees, largest first."""
    root = nodes[-1] if nodes else EMPTY_ROOT
    for left in reversed(nodes[:-1]):
        root = node_hash(left, root)
    return root


class Frontier:
    """The right edge of the tree: all that is needed to extend it or to give its root."""

    def __init__(self, size: int = 0, nodes: Sequence[bytes] = ()) -> None:
        self.size = size
        self._nodes = list(nodes)

    @classmethod
    def stored(cls, sql: Sql, size: int) -> "Frontier":
        return cls(size, stored_nodes(sql, complete_subtrees(0, size)))

    def append(self, envelope: bytes) -> bytes:
        """Adds a leaf, and returns the hashes to store with it."""
        hashes = node = leaf_hash(envelope)
        self.size = size = self.size + 1
        while not size & 1:
            node = node_hash(self._nodes.pop(), node)
            hashes += node
            size >>= 1
        self._nodes.append(node)
        return hashes

    def follow(self, hashes: bytes) -> None:
        """Adds a leaf that is already stored, with these hashes."""
        del self._nodes[len(self._nodes) - len(hashes) // HASH_SIZE + 1 :]
        self._nodes.append(hashes[-HASH_SIZE:])
        self.size += 1

    def root(self) -> bytes:
        return combine(self._nodes)
