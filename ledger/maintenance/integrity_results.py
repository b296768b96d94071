"""What verifying, backing up and restoring answer, kept apart so that opening a ledger loads none of that work."""

from pydantic import Field

from ledger.engine.operation import ErasureResult, Result


class Verified(Result):
    ok: bool
    size: int = Field(description="How many events the log holds.")
    root: str | None = Field(description="The Merkle root in base64. Null if the tree itself is broken.")
    fault: str | None = Field(default=None, description="The first thing that is wrong, and where.")
    bad_position: int | None = None
    bad_read_model: str | None = None


class BackedUp(Result):
    size: int
    root: str
    journal: str | None = Field(description="The journal that a restore of this backup will read, if there is one.")


class Restored(ErasureResult):
    size: int = Field(description="How many events the backup held. What the restore repeated follows them.")
    root: str = Field(description="The Merkle root of those events.")
    erasures: int = Field(description="How many later erasures, changes of rights, reverts and policies it read.")
    source: str | None = Field(description="Where it learnt of those. Null for a restore `as_it_was`.")
    erasures_only: bool = Field(description="Whether the source is a list in format 1, which has no revocations.")
