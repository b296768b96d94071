"""Inclusion and consistency proofs, as RFC 6962 section 2.1 defines them. Nothing here reads storage.

A proof is the hashes of some spans of leaves. Which spans depends only on the sizes, so proving and checking share
one function that lists them.
"""

from collections.abc import Sequence

from ledger.log.tree import HASH_SIZE, node_hash
from ledger.log.tree_head import TreeHead

# The leaves [start, end).
Span = tuple[int, int]


def _middle(start: int, end: int) -> int:
    """A tree of n > 1 leaves splits after the largest power of two below n."""
    return start + (1 << (end - start - 1).bit_length() - 1)


def inclusion_spans(index: int, size: int) -> list[Span]:
    """The siblings on the way from a leaf up to the root."""
    spans, start, end = [], 0, size
    while end - start > 1:
        middle = _middle(start, end)
        if index < middle:
            spans.append((middle, end))
            end = middle
        else:
            spans.append((start, middle))
            start = middle
    return spans[::-1]


def consistency_spans(old: int, size: int) -> list[Span]:
    """The largest node that ends where the old tree does, then the siblings above it.

    That first node is left out when it is the whole old tree, whose root the checker has. Needs 0 < old <= size.
    """
    spans, start, end = [], 0, size
    while end != old:
        middle = _middle(start, end)
        if old <= middle:
            spans.append((middle, end))
            end = middle
        else:
            spans.append((start, middle))
            start = middle
    return [*([(start, end)] if start else []), *reversed(spans)]


def includes(tree: TreeHead, index: int, leaf: bytes, proof: Sequence[bytes]) -> bool:
    """Whether the proof shows that `leaf` is the hash of the tree's leaf number `index`, counted from 0."""
    if not 0 <= index < tree.size or not _fits(spans := inclusion_spans(index, tree.size), proof, leaf):
        return False
    node = leaf
    for (start, _), sibling in zip(spans, proof, strict=True):
        node = node_hash(node, sibling) if start > index else node_hash(sibling, node)
    return node == tree.root


def extends(new: TreeHead, old: TreeHead, proof: Sequence[bytes]) -> bool:
    """Whether the proof shows that the new tree begins with the old one's leaves. An empty old tree proves nothing."""
    if not 0 < old.size <= new.size or not _fits(spans := consistency_spans(old.size, new.size), proof, old.root):
        return False
    steps = list(zip(spans, proof, strict=True))
    old_node = new_node = steps.pop(0)[1] if spans and spans[0][1] == old.size else old.root
    for (start, _), sibling in steps:
        if start >= old.size:
            new_node = node_hash(new_node, sibling)
        else:
            old_node, new_node = node_hash(sibling, old_node), node_hash(sibling, new_node)
    return (old_node, new_node) == (old.root, new.root)


def _fits(spans: Sequence[Span], proof: Sequence[bytes], start: bytes) -> bool:
    return len(spans) == len(proof) and all(len(each) == HASH_SIZE for each in (start, *proof))
