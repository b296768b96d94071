"""Keyed hashes that stand for scopes, accounts, runs, ids and idempotency keys once their names are gone."""

import hmac
import re
from base64 import b32encode
from functools import lru_cache

from ledger.domain.roles import OWNER
from ledger.domain.scopes import ROOT, lineage

SCOPE_PSEUDONYM = re.compile("/([a-z2-7]{16}/)*")


class Pseudonyms:
    def __init__(self, secret: bytes) -> None:
        self.secret = secret
        self.scope = lru_cache(maxsize=8192)(self._scope)
        self.key = lru_cache(maxsize=2048)(self._key)
        self.run = lru_cache(maxsize=1024)(self._run)
        self.account = lru_cache(maxsize=1024)(self._account)

    def _hash(self, *parts: str) -> bytes:
        return hmac.digest(self.secret, "\x00".join(parts).encode(), "sha256")

    def _scope(self, path: str) -> str:
        if path == ROOT:
            return ROOT
        # 80 bits a level: a level's hash has to differ only from its siblings'.
        return f"{self.scope(lineage(path)[1])}{b32encode(self._hash('scope', path)[:10]).decode().lower()}/"

    def _account(self, name: str, generation: int = 0) -> str:
        """`generation` counts the forgotten accounts that had the name before."""
        if name == OWNER:
            return OWNER
        digest = self._hash("account", name, str(generation)) if generation else self._hash("account", name)
        return "~" + b32encode(digest[:15]).decode().lower()

    def _run(self, label: str) -> str:
        return "~" + b32encode(self._hash("run", label)[:10]).decode().lower()

    def id(self, scope: str, id: str) -> str:
        return self._hash("id", scope, id)[:16].hex()

    def _key(self, scope: str, account: str, key: str) -> str:
        """`account` is empty for a key that belongs to the scope alone."""
        return self._hash("key", scope, account, key)[:16].hex()
