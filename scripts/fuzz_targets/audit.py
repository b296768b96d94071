"""Targets for backups, lists of erasures, journals, checkpoints, proofs and keys."""

import json
from pathlib import Path

from ledger import Invalid, Ledger, check_proof, make_key, restore
from ledger.log.journal import SUFFIX
from ledger.log.recorder import commitment
from ledger.log.tree import Frontier, leaf_hash
from ledger.log.tree_head import encode_hash
from ledger.maintenance.audit_files import read_text
from ledger.maintenance.backup import BackupHeader
from ledger.maintenance.checkpoints import public_key, tree_head
from scripts.fuzz_targets.sample import Sample, Target, json_lines


def _backed_up(sample: Sample) -> Path:
    sample.ledger.backup(path := sample.folder / "backup")
    return path


def _restore(sample: Sample, backup: Path, erasures: Path | None = None) -> None:
    db = sample.folder / "restored.db"
    try:
        restore(db, backup, erasures=erasures, as_it_was=erasures is None)
        with Ledger.open(db) as ledger:
            ledger.verify()
    except Invalid:
        assert not db.exists(), "a refused restore left a file"
        raise
    finally:
        for file in sample.folder.glob(f"{db.name}*"):
            file.unlink()


def backup(sample: Sample) -> Target:
    return Target([_backed_up(sample).read_bytes()], lambda data: _restore(sample, sample.file(data)))


def backup_events(sample: Sample) -> Target:
    """The input is a backup's events. Their hashes are computed again, so that the checks behind the hashes run."""
    first, *lines = map(json.loads, _backed_up(sample).read_bytes().splitlines())
    seed = json_lines(*([json.loads(line["envelope"]), json.loads(line.get("content", "null"))] for line in lines))
    salts = [line.get("salt", "00" * 16) for line in lines]

    def sealed(text: bytes, salt: str) -> dict[str, str]:
        (envelope, content), line = json.loads(text), {}
        if content is not None:
            line = {"salt": salt, "content": json.dumps(content, separators=(",", ":"))}
            envelope["commitment"] = commitment(bytes.fromhex(salt), line["content"].encode())
        line["envelope"] = json.dumps(envelope, separators=(",", ":"))
        return line | {"leaf": leaf_hash(line["envelope"].encode()).hex()}

    def read(data: bytes) -> None:
        try:
            events = list(map(sealed, data.splitlines(), salts))
        except (ValueError, TypeError, RecursionError):
            raise Invalid("cannot be sealed") from None
        frontier = Frontier()
        frontier.extend(bytes.fromhex(event["leaf"]) for event in events)
        header = BackupHeader(**first | {"size": len(events), "root": encode_hash(frontier.root()), "journal": None})
        header.check = header.checksum()
        _restore(sample, sample.file(json_lines(header.model_dump(), *events)))

    return Target([seed], read)


def erasures(sample: Sample) -> Target:
    ledger, earlier = sample.ledger, _backed_up(sample)
    since = sample.position()
    ledger.revoke("shop", account="billing-bot")
    ledger.forget("shop/billing")
    seeds = [ledger.list_erasures(since).encode(), (sample.folder / f"sample.db{SUFFIX}").read_bytes()]
    return Target(seeds, lambda data: _restore(sample, earlier, sample.file(data)))


def checkpoint(sample: Sample) -> Target:
    public = public_key(make_key(key := sample.folder / "key"))
    genuine = sample.ledger.checkpoint(key)

    def read(data: bytes) -> None:
        text = read_text(sample.file(data))
        # `prove` has no key, so no signature stands before its parser.
        sample.ledger.prove(1, text)
        assert tree_head(text, public) == tree_head(genuine, public), "an altered checkpoint was accepted"

    return Target([genuine.encode()], read, sample.position)


def proof(sample: Sample) -> Target:
    ledger, public = sample.ledger, make_key(key := sample.folder / "key")
    old = ledger.checkpoint(key)
    position = ledger.remember("shop/new", text="Prefers the aisle").position
    new = ledger.checkpoint(key)

    def read(data: bytes) -> None:
        text = read_text(sample.file(data))
        proven = check_proof(text, public, after=old if "old " in text[:20] else None)
        assert proven.size == position, "an altered proof was accepted"

    return Target([ledger.prove(position, new, content=True).encode(), ledger.prove_extension(old, new).encode()], read)


def key(sample: Sample) -> Target:
    public = make_key(private := sample.folder / "key")
    return Target([public.encode(), private.read_bytes()], lambda data: public_key(sample.file(data)))
