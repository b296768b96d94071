"""Which modules hold the catalogue's operations, so that a one-shot command need not import them all."""

from collections.abc import Iterator
from importlib import import_module

from ledger.engine.methods import DECLARED
from ledger.engine.operation import Operation

# Each module, with the heading that its operations are listed under. The most used come first.
FAMILIES = {
    "memories": "Memories",
    "inventory": "Memories",
    "recall.retrieval": "Recall",
    "hiding": "Memories",
    "transcripts": "Memories",
    "repair.revert": "Repair",
    "staging": "Staging",
    "procedures": "Procedures",
    "claims": "Claims",
    "reviews": "Claims",
    "records.record": "Record graph",
    "records.graph": "Record graph",
    "rights.grants": "Rights",
    "policy": "Policy",
    "retention.sweep": "Policy",
    "erasing": "Erasure",
    "forgetting": "Erasure",
    "dump": "Audit",
    "audit.events": "Audit",
    "audit.methods": "Audit",
    "stewardship.browsing": "Stewardship",
    "stewardship.stats": "Stewardship",
}


def each_operation() -> Iterator[tuple[type[Operation], str]]:
    """With its heading. A family is imported only when it is reached."""
    for family, heading in FAMILIES.items():
        module = import_module(f"{__package__}.{family}")
        for operation in DECLARED[module.__name__]:
            yield operation, heading


def find(name: str) -> tuple[type[Operation], str] | None:
    return next((found for found in each_operation() if found[0].op == name), None)
