"""Targets for checkpoints, proofs and keys."""

from ledger import check_proof, make_key
from ledger.maintenance.audit_files import read_text
from ledger.maintenance.checkpoints import public_key, tree_head
from scripts.fuzz_targets.sample import Sample, Target

_PARSERS = (
    *("ledger.log.notes", "ledger.log.proofs", "ledger.log.tree_head"),
    *("ledger.maintenance.audit_files", "ledger.maintenance.checkpoints", "ledger.maintenance.proofs"),
)


def checkpoint(sample: Sample) -> Target:
    public = public_key(make_key(key := sample.folder / "key"))
    genuine = sample.ledger.checkpoint(key)

    def read(data: bytes) -> None:
        text = read_text(sample.file(data))
        # `prove` has no key, so no signature stands before its parser.
        sample.ledger.prove(1, text)
        assert tree_head(text, public) == tree_head(genuine, public), "an altered checkpoint was accepted"

    return Target(_PARSERS, [genuine.encode()], read, sample.position)


def proof(sample: Sample) -> Target:
    ledger, public = sample.ledger, make_key(key := sample.folder / "key")
    old = ledger.checkpoint(key)
    position = ledger.remember("shop/new", text="Prefers the aisle").position
    new = ledger.checkpoint(key)

    def read(data: bytes) -> None:
        text = read_text(sample.file(data))
        proven = check_proof(text, public, after=old if "old " in text[:20] else None)
        assert proven.size == position, "an altered proof was accepted"

    return Target(
        _PARSERS, [ledger.prove(position, new, content=True).encode(), ledger.prove_extension(old, new).encode()], read
    )


def key(sample: Sample) -> Target:
    public = make_key(private := sample.folder / "key")
    return Target(_PARSERS, [public.encode(), private.read_bytes()], lambda data: public_key(sample.file(data)))
