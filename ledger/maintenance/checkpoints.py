"""Signing keys, and signed statements of what the log held."""

import os
import secrets
from pathlib import Path

from ledger.domain.errors import Conflict, Invalid
from ledger.log import reading
from ledger.log.database import Database
from ledger.log.notes import PRIVATE_PREFIX, PublicKey, SigningKey, open_checkpoint, sign_checkpoint
from ledger.log.sql import Sql
from ledger.log.tree import Frontier
from ledger.log.tree_head import TreeHead
from ledger.maintenance.audit_files import StrPath, read_text, refusing, tidy, written
from ledger.maintenance.verify.fault import Fault
from ledger.maintenance.verify.seals import check_extends


def make_key(path: StrPath, name: str | None = None) -> str:
    """Writes a new signing key that only its owner can read, and returns the public key. It replaces no file.

        public_key = make_key("ledger.key")

    `name` heads each checkpoint, so it should belong to one ledger alone, as in example.org/support-memory.
    """
    key = SigningKey(f"memory-ledger/{secrets.token_hex(8)}" if name is None else name, secrets.token_bytes(32))
    with refusing("name"):
        public = key.public
    with written(path, replace=False) as file:
        file.write(f"{key.reveal()}\n".encode())
    return str(public)


def signing_key(path: StrPath) -> SigningKey:
    if os.fspath(path).startswith(PRIVATE_PREFIX):
        raise Invalid("should be the path of the signing key's file, not the key itself", "key")
    with refusing("key"):
        key = SigningKey.parse(tidy(read_text(path)).strip())
    if os.name == "posix" and Path(path).expanduser().stat().st_mode & 0o077:
        raise Invalid(f"other users can read or change {path}; run chmod 600 on it", "key")
    return key


def public_key(key: StrPath) -> PublicKey:
    """Reads a public key from its text, or from a file that holds the public key or the signing key."""
    text = os.fspath(key).strip()
    if not isinstance(key, str) or text.count("+") < 2 or os.path.isfile(text):  # noqa: PTH113 (a key can be too long for a path)
        text = tidy(read_text(key)).strip()
    with refusing("key"):
        return SigningKey.parse(text).public if text.startswith(PRIVATE_PREFIX) else PublicKey.parse(text)


def tree_head(checkpoint: str, key: PublicKey | None, field: str = "checkpoint") -> TreeHead:
    with refusing(field):
        return open_checkpoint(tidy(checkpoint), key)


def require_prefix(sql: Sql, tree: TreeHead, field: str) -> None:
    try:
        check_extends(sql, reading.head(sql), tree)
    except Fault as fault:
        raise Conflict(fault.reason, field) from None


def checkpoint(database: Database, key_path: StrPath, after: str | None = None) -> str:
    key = signing_key(key_path)
    with database.reading() as sql:
        if after is not None:
            require_prefix(sql, tree_head(after, key.public, "after"), "after")
        size = reading.head(sql)
        return sign_checkpoint(TreeHead(size, Frontier.stored(sql, size).root()), key)
