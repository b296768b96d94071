"""What the model stores: records that are only ever appended, or flagged as erased."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

record = partial(dataclass, eq=False, repr=False)


@record
class Account:
    """A name that is granted again after `forget_account` belongs to another `Account`."""

    name: str
    forgotten: bool = False


@record
class Write:
    """One operation, whose events lie after `start` and up to `end`."""

    op: str
    scope: str
    actor: Account
    run: str | None
    start: int
    end: int
    time: datetime
    scope_forgotten: bool = False
    stored: list = field(default_factory=list)  # its records, in order


@record
class Record:
    write: Write
    fields: dict
    erased_at: int | None = field(default=None, kw_only=True)

    def exists_at(self, position):
        """True for a position before the erasure too, where the record counts but cannot be shown."""
        return self.write.end <= position and not (self.erased_at and self.erased_at <= position)


@record
class Source:
    """One item of `derived_from`. Revisions that keep or copy their sources share these."""

    memory: "Memory"
    revision: "Revision"
    withheld_at: int | None = None  # where the revision that it names was erased with what it was built on
    cut_at: int | None = None  # where the whole memory was erased
    released: bool = False  # by `keep`, so that it no longer makes anything stale


@record
class Staged(Record):
    sources: list
    batch: str | None
    waiting: bool = True


@record
class Revision(Record):
    number: int
    author: Account
    sources: list
    text_id: object  # shared by the revisions whose text counts as the same
    staged: Staged | None = None
    repeats: "Revision | None" = None  # the revision before, if this one left its text unchanged
    copies: "Revision | None" = None
    stands_in: bool = False  # a copy that a revert or an erasure made
    over: "Revision | None" = None  # the revision that showed before it
    by_deleter: bool = True  # its author could have deleted the memory

    @property
    def amends(self):
        """The revision whose text an `amend` kept."""
        return self.repeats if self.write.op == "amend" else None

    @property
    def original(self):
        return self.copies if self.stands_in else self


@record
class Mark(Record):
    status: str
    on: Revision
    by_deleter: bool
    successor: "Memory | None" = None
    named_as_source: bool = False


@record
class Review(Record):
    """A record about a claim, or the review of one revision of a procedure."""

    on: Revision
    silenced: bool = False  # its ground and evidence are erased
    successor: "Memory | None" = None
    supported_by: list = field(default_factory=list)  # of a verdict: the memory evidence that was visible then


@record
class Memory:
    """A memory, procedure or claim. An id that is written again after a delete is another `Memory`."""

    scope: str
    id: str
    revisions: list = field(default_factory=list)
    marks: list = field(default_factory=list)
    reviews: list = field(default_factory=list)
    asks_to_replace: list = field(default_factory=list)
    evidence_memories: list = field(default_factory=list)
    grounds: list = field(default_factory=list)  # of each `reinstate`
    deleted_at: int | None = None
    recalled_unseen: bool = False  # some recall returned it and left no receipt

    @property
    def key(self):
        return (self.scope, self.id)

    @property
    def is_claim(self):
        return self.id.startswith("sys:")


@record
class Item(Record):
    """One version of a dimension, an evidence item or a relation, or a transcript message."""

    key: tuple


@record
class Revert(Record):
    selected: set
    undone_at: int | None = None
