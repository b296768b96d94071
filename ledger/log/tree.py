"""The RFC 6962 Merkle tree over the envelopes, as it is stored.

The event at position n is leaf n - 1. Each sixteenth position has a row with the nodes that end there, from the one
over sixteen leaves upward. Smaller nodes are computed from the envelopes. Each envelope's row also keeps the start of
its leaf hash, its seal, which locates damage.
"""

from collections.abc import Iterable, Sequence
from hashlib import sha256

from ledger.log import reading
from ledger.log.envelopes import hashed_bytes
from ledger.log.sql import Row, Sql

HASH_SIZE = 32
SEAL_SIZE = 8
EMPTY_ROOT = sha256().digest()
LOWEST_STORED = 4
"""The height of the smallest stored node."""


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
    """The hash of each complete subtree, given as (height, last position)."""
    small = {
        (height, end): range(end - (1 << height) + 1, end + 1) for height, end in subtrees if height < LOWEST_STORED
    }
    events = reading.envelopes_at(sql, {position for span in small.values() for position in span})
    large = [end for height, end in subtrees if height >= LOWEST_STORED]
    stored: dict[int, bytes] = dict(sql.rows("SELECT position, hashes FROM tree_nodes WHERE position IN [?]", [large]))
    nodes = []
    for height, end in subtrees:
        if span := small.get((height, end)):
            subtree = Frontier()
            subtree.extend(leaf_hash(hashed_bytes(events[position])) for position in span)
            nodes.append(subtree.root())
        else:
            nodes.append(stored[end][(height - LOWEST_STORED) * HASH_SIZE :][:HASH_SIZE])
    return nodes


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

    def extend(self, leaves: Iterable[bytes]) -> list[Row]:
        """Adds leaf hashes, and returns the rows to store for them."""
        rows, nodes, size = [], self._nodes, self.size
        for node in leaves:
            size += 1
            height, hashes = 0, b""
            while not size >> height & 1:
                node = node_hash(nodes.pop(), node)
                height += 1
                if height >= LOWEST_STORED:
                    hashes += node
            if hashes:
                rows.append((size, hashes))
            nodes.append(node)
        self.size = size
        return rows

    def root(self) -> bytes:
        return combine(self._nodes)
