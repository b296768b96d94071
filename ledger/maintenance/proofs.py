"""Proofs as text that can be checked with no database.

That an event is in a checkpoint is a C2SP tlog-proof, whose `extra` line carries the event. That one checkpoint extends
another has the form of a C2SP tlog-witness request.
"""

from collections.abc import Sequence
from typing import Any

import orjson
from pydantic import Field

from ledger.domain.errors import Forgotten, Invalid
from ledger.engine.erasure.purging import after_purges
from ledger.engine.operation import Model
from ledger.log import proofs, reading, tree
from ledger.log.database import Database
from ledger.log.envelopes import hashed_bytes
from ledger.log.notes import PublicKey, open_checkpoint
from ledger.log.recorder import SALT_SIZE, commitment
from ledger.log.sql import Sql
from ledger.log.tree_head import TreeHead, decode_base64, decode_count, decode_hash, encode_hash
from ledger.maintenance.audit_files import MAX_TEXT_BYTES, StrPath, refusing, tidy
from ledger.maintenance.checkpoints import public_key, require_prefix, tree_head

_INCLUSION = "c2sp.org/tlog-proof@v1"
_MAX_HASHES = 64


class Proven(Model):
    """What a proof showed."""

    origin: str = Field(description="The name of the key that signed the checkpoint.")
    size: int
    root: str
    envelope: dict[str, Any] | None = Field(default=None, description="The event that the checkpoint holds.")
    content: Any = Field(default=None, description="That event's content, if the proof disclosed it.")
    extends: int | None = Field(default=None, description="The size of the earlier checkpoint that this one extends.")


def prove(database: Database, position: int, checkpoint: str, *, content: bool = False) -> str:
    head = tree_head(checkpoint, None)
    if type(position) is not int or not 1 <= position <= head.size:
        raise Invalid(f"should be from 1 to {head.size}, the size of the checkpoint", "position")
    with after_purges(database) if content else database.reading() as sql:
        require_prefix(sql, head, "checkpoint")
        extra = hashed_bytes(reading.envelopes_at(sql, [position])[position])
        if content and orjson.loads(extra)["commitment"]:
            if (row := sql.row("SELECT salt, body FROM content WHERE position = ?", [position])) is None:
                raise Forgotten(f"the content of event {position} was erased; its envelope can still be proved")
            extra += b"\n" + b"".join(row)
        hashes = _hashes(sql, proofs.inclusion_spans(position - 1, head.size))
    return _text([_INCLUSION, f"extra {encode_hash(extra)}", f"index {position - 1}", *hashes], checkpoint)


def prove_extension(database: Database, after: str, checkpoint: str) -> str:
    old, new = tree_head(after, None, "after"), tree_head(checkpoint, None)
    if not 0 < old.size <= new.size:
        raise Invalid(f"should cover from 1 to {new.size} events, as the earlier checkpoint, not {old.size}", "after")
    with database.reading() as sql:
        require_prefix(sql, old, "after")
        require_prefix(sql, new, "checkpoint")
        return _text([f"old {old.size}", *_hashes(sql, proofs.consistency_spans(old.size, new.size))], checkpoint)


def _hashes(sql: Sql, spans: Sequence[proofs.Span]) -> list[str]:
    parts = [tree.complete_subtrees(*span) for span in spans]
    nodes = iter(tree.stored_nodes(sql, [subtree for part in parts for subtree in part]))
    return [encode_hash(tree.combine([next(nodes) for _ in part])) for part in parts]


def _text(lines: list[str], checkpoint: str) -> str:
    return "\n".join([*lines, "", tidy(checkpoint)])


def check_proof(proof: str, key: StrPath, *, after: str | None = None) -> Proven:
    """Says what a proof shows, or raises Invalid. It needs no database.

        check_proof(proof, "ledger.key.pub").content

    `key` is the ledger's public key, or a file that holds it. A proof that the log only grew also needs the earlier
    checkpoint, `after`.
    """
    public = public_key(key)
    old = None if after is None else tree_head(after, public, "after")
    if len(proof) > MAX_TEXT_BYTES:
        raise Invalid(f"is over {MAX_TEXT_BYTES >> 20} MiB", "proof")
    with refusing("proof"):
        return _check(tidy(proof), public, old)


def _check(proof: str, key: PublicKey, old: TreeHead | None) -> Proven:
    body, _, checkpoint = proof.partition("\n\n")
    first, *lines = body.split("\n", _MAX_HASHES + 3)
    if first != _INCLUSION and not first.startswith("old "):
        raise ValueError(f"should begin with the line {_INCLUSION}, or with `old SIZE`")
    head = open_checkpoint(checkpoint, key)
    proven = Proven(origin=key.name, size=head.size, root=encode_hash(head.root))
    if first == _INCLUSION:
        if old:
            raise ValueError("is about one event, and says nothing of the earlier checkpoint")
        proven.envelope, proven.content = _included(head, lines)
        return proven
    proven.extends = decode_count(first.removeprefix("old "), "its old size")
    if old is None or old.size != proven.extends:
        raise ValueError(f"needs the earlier checkpoint, of size {proven.extends}, as `after`")
    if not proofs.extends(head, old, [decode_hash(line, "a line") for line in lines]):
        raise ValueError("does not show that its checkpoint extends the earlier one")
    return proven


def _included(head: TreeHead, lines: list[str]) -> tuple[dict[str, Any], Any]:
    if len(lines) < 2 or not lines[0].startswith("extra ") or not lines[1].startswith("index "):
        raise ValueError("should have an `extra` line with the event, then an `index` line")
    leaf, discloses, content = decode_base64(lines[0].removeprefix("extra "), "its event").partition(b"\n")
    index = decode_count(lines[1].removeprefix("index "), "its index")
    if not proofs.includes(head, index, tree.leaf_hash(leaf), [decode_hash(line, "a line") for line in lines[2:]]):
        raise ValueError("does not show that its event is in its checkpoint")
    envelope = orjson.loads(leaf)
    if not isinstance(envelope, dict) or envelope.get("position") != index + 1:
        raise ValueError(f"its leaf is not the envelope of position {index + 1}")
    if not discloses:
        return envelope, None
    salt, body = content[:SALT_SIZE], content[SALT_SIZE:]
    if commitment(salt, body) != envelope.get("commitment"):
        raise ValueError("its content does not match the event's commitment")
    return envelope, orjson.loads(body)
