"""Verifying, proving and backing up. What needs no open ledger is a function: `make_key`, `check_proof`, `restore`."""

import os
from contextlib import AbstractContextManager
from typing import Any

from ledger.domain.errors import Invalid
from ledger.engine.methods import Method
from ledger.maintenance.integrity_results import BackedUp, Verified
from ledger.maintenance.progress import Progress, silent


class IntegrityMethods:
    @Method
    def verify(
        self: Any,
        *,
        checkpoint: str | None = None,
        key: str | os.PathLike[str] | None = None,
        progress: Progress = silent,
    ) -> Verified:
        """Check every hash, erasure, right, policy and read model. A fault gives `ok` false, and raises nothing.

            assert ledger.verify().ok

        Given an earlier `checkpoint`'s text, and the public `key` or its file, it also checks that the log only grew.
        """
        from ledger.maintenance.verify import verify

        if checkpoint is None and key is None:
            return verify(self.engine.database, None, progress)
        if checkpoint is None or key is None:
            raise Invalid("is required: a checkpoint and its key go together", "key" if key is None else "checkpoint")
        from ledger.maintenance.checkpoints import public_key, tree_head

        return verify(self.engine.database, tree_head(checkpoint, public_key(key)), progress)

    @Method
    def checkpoint(self: Any, key: str | os.PathLike[str], *, after: str | None = None) -> str:
        """Sign the log's size and root with the key in this file. A log that does not extend `after` is refused.

        checkpoint = ledger.checkpoint("ledger.key")
        """
        from ledger.maintenance.checkpoints import checkpoint

        return checkpoint(self.engine.database, key, after)

    @Method
    def prove(self: Any, position: int, checkpoint: str, *, content: bool = False) -> str:
        """Return a proof that an event is in a checkpoint. The proof discloses the envelope, and `content` if asked.

        proof = ledger.prove(12, checkpoint)
        """
        from ledger.maintenance.proofs import prove

        return prove(self.engine.database, position, checkpoint, content=content)

    @Method
    def prove_extension(self: Any, after: str, checkpoint: str) -> str:
        """Return a proof that a checkpoint holds all the events of the earlier checkpoint `after`, unchanged.

        proof = ledger.prove_extension(monday, friday)
        """
        from ledger.maintenance.proofs import prove_extension

        return prove_extension(self.engine.database, after, checkpoint)

    @Method
    def backup(self: Any, file: str | os.PathLike[str], *, progress: Progress = silent) -> BackedUp:
        """Write the whole log, and the ledger's secret, to a file that only its owner can read. Writers carry on.

        ledger.backup("nightly.jsonl")
        """
        from ledger.maintenance.backup import backup

        return backup(self.engine.database, file, progress)

    @Method
    def list_erasures(self: Any, since: int = 0) -> str:
        """Return the erasures, revocations, reverts and holds after a position, as the text of a file for `restore`.

        Path("erasures.jsonl").write_text(ledger.list_erasures())
        """
        from ledger.maintenance.erasure_list import list_erasures

        return list_erasures(self.engine.database, since)

    def keeping_journal(self: Any, file: str | os.PathLike[str]) -> AbstractContextManager[None]:
        """Make this file the ledger's journal, and copy other machines' erasures to it for as long as the block runs.

        with ledger.keeping_journal("/var/lib/memory-ledger/journal"):
            serve_requests()
        """
        from ledger.maintenance.journal_keeper import keeping_journal

        return keeping_journal(self.engine.database, file)
