"""The pure proof functions, against the recursive definitions of RFC 6962."""

from hashlib import sha256

from ledger.log.proofs import consistency_spans, extends, includes, inclusion_spans
from ledger.log.tree import Frontier
from ledger.log.tree_head import TreeHead

LEAVES = [bytes([number]) for number in range(34)]


def split(leaves):
    return max(2**power for power in range(8) if 2**power < len(leaves))


def root(leaves):
    if len(leaves) == 1:
        return sha256(b"\0" + leaves[0]).digest()
    return sha256(b"\1" + root(leaves[: split(leaves)]) + root(leaves[split(leaves) :])).digest()


def path(index, leaves):
    if len(leaves) == 1:
        return []
    k = split(leaves)
    return (
        [*path(index, leaves[:k]), root(leaves[k:])] if index < k else [*path(index - k, leaves[k:]), root(leaves[:k])]
    )


def subproof(old, leaves, whole=True):
    if old == len(leaves):
        return [] if whole else [root(leaves)]
    k = split(leaves)
    if old <= k:
        return [*subproof(old, leaves[:k], whole), root(leaves[k:])]
    return [*subproof(old - k, leaves[k:], False), root(leaves[:k])]


def tree(size):
    return TreeHead(size, root(LEAVES[:size]))


def hashes(spans):
    return [root(LEAVES[start:end]) for start, end in spans]


def flips(data):
    return [(int.from_bytes(data) ^ 1 << bit).to_bytes(len(data)) for bit in range(8 * len(data))]


def spoilt(proof):
    yield from ([*proof[:at], bad, *proof[at + 1 :]] for at, each in enumerate(proof) for bad in flips(each))
    yield from (proof[1:], proof[:-1], proof[::-1], [*proof, proof[-1]], [proof[0] + proof[1], b"", *proof[2:]])


def test_every_proof_of_every_small_tree_is_the_standards_and_holds():
    frontier = Frontier()
    for size, leaf in enumerate(LEAVES, 1):
        frontier.extend([root([leaf])])
        assert frontier.root() == tree(size).root
        for index in range(size):
            inclusion, consistency = path(index, LEAVES[:size]), subproof(index + 1, LEAVES[:size])
            assert hashes(inclusion_spans(index, size)) == inclusion
            assert hashes(consistency_spans(index + 1, size)) == consistency
            assert includes(tree(size), index, root([LEAVES[index]]), inclusion)
            assert extends(tree(size), tree(index + 1), consistency)


def test_any_flipped_bit_spoils_an_inclusion_proof():
    leaf, proof = root([LEAVES[5]]), path(5, LEAVES[:13])
    assert not any(includes(tree(13), 5, leaf, bad) for bad in spoilt(proof))
    assert not any(includes(tree(13), 5, bad, proof) for bad in flips(leaf))
    assert not any(includes(TreeHead(13, bad), 5, leaf, proof) for bad in flips(tree(13).root))
    assert [index for index in range(-2, 20) if includes(tree(13), index, leaf, proof)] == [5]


def test_any_flipped_bit_spoils_a_consistency_proof():
    for old in (4, 7):
        proof = subproof(old, LEAVES[:13])
        assert not any(extends(tree(13), tree(old), bad) for bad in spoilt(proof))
        assert not any(extends(tree(13), TreeHead(old, bad), proof) for bad in flips(tree(old).root))
        assert not any(extends(TreeHead(13, bad), tree(old), proof) for bad in flips(tree(13).root))
        assert not extends(tree(old), tree(13), proof)


def test_proofs_grow_with_the_logarithm_of_the_size():
    assert len(inclusion_spans(123_456, 2**40 - 1)) == 40
    assert len(consistency_spans(123_457, 2**40 - 1)) == 41
