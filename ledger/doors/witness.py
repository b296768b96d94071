"""A witness checks, from another machine and with no database, that a served log only grows."""

from pathlib import Path
from typing import NamedTuple

import httpx

from ledger.api.addresses import client_for, parse_address
from ledger.domain.errors import Conflict, Invalid, Unavailable
from ledger.log.notes import MAX_NOTE_CHARACTERS
from ledger.log.tree_head import TreeHead
from ledger.maintenance.audit_files import StrPath, read_text, tidy, written
from ledger.maintenance.checkpoints import public_key, tree_head
from ledger.maintenance.proofs import check_proof

_TIMEOUT_SECONDS = 30


class Tampering(Conflict):
    """The log did not only grow. `kept` is the witness's checkpoint, and `served` is the server's whole answer."""

    def __init__(self, message: str, kept: str | None, served: str) -> None:
        super().__init__(message)
        self.kept = kept
        self.served = served


class Observation(NamedTuple):
    size: int
    previous_size: int | None
    """None on the first check, which has nothing to compare with."""


class Witness:
    """Keeps the latest checkpoint in the file `state`.

    Witness("https://memory.example.com", key="ledger.key.pub", state="witness.checkpoint").check()
    """

    def __init__(self, url: str, *, key: StrPath, state: StrPath) -> None:
        address = parse_address(url)
        self._url = f"{str(address).rstrip('/').removesuffix('/checkpoint')}/checkpoint"
        self._key = public_key(key)
        self._state = Path(state).expanduser()
        self._client = client_for(address, timeout=_TIMEOUT_SECONDS)

    def close(self) -> None:
        self._client.close()

    def check(self) -> Observation:
        """Fetch a checkpoint, and keep it if it extends the last. Raises Tampering, or Unavailable with no verdict."""
        kept = tidy(read_text(self._state)) if self._state.exists() else None
        if kept == "":
            raise Invalid("the file is empty, where a checkpoint should be; remove it to start afresh", "state")
        old = None if kept is None else tree_head(kept, self._key, "state")
        served = self._fetch(old.size if old else 0)
        checkpoint = served.partition("\n\n")[2] if served.startswith("old ") else served
        try:
            new = tree_head(checkpoint, self._key)
        except Invalid as error:
            raise Tampering(f"the server's checkpoint cannot be trusted: {error.message}", kept, served) from None
        if kept and old and (fault := self._fault(old, new, kept, served)):
            raise Tampering(fault, kept, served)
        if new != old:
            with written(self._state, mode=0o644) as file:
                file.write(tidy(checkpoint).encode())
        return Observation(new.size, old.size if old else None)

    def _fault(self, old: TreeHead, new: TreeHead, kept: str, served: str) -> str | None:
        if new.size < old.size:
            return f"the log was rolled back: it had {old.size} events, and now has {new.size}"
        if old.size and new != old:
            try:
                check_proof(served, str(self._key), after=kept)
            except Invalid:
                return f"the log was rewritten or forked: its first {old.size} events are not those that were witnessed"
        return None

    def _fetch(self, after: int) -> str:
        body = b""
        try:
            # A compressed answer could expand without bound.
            with self._client.stream(
                "GET", self._url, params={"after": after}, headers={"Accept-Encoding": "identity"}
            ) as reply:
                if reply.status_code != httpx.codes.OK or "text/plain" not in reply.headers.get("content-type", ""):
                    hint = "" if reply.is_server_error else "; check the address, and that `serve` has --key"
                    raise Unavailable(f"{self._url} answered {reply.status_code} with no checkpoint{hint}")
                for chunk in reply.iter_raw():
                    if len(body := body + chunk) > MAX_NOTE_CHARACTERS:
                        raise Unavailable(f"{self._url} answered with more text than any checkpoint has")
        except httpx.HTTPError as error:
            raise Unavailable(f"cannot reach {self._url}: {error}") from None
        return body.decode(errors="replace")
