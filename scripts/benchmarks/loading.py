"""Fills ledgers through the command line, as a user would."""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import orjson

from scripts.benchmarks import data
from scripts.benchmarks.timing import Usage, measure_command

PROGRAM = str(Path(sys.executable).with_name("memory-ledger"))
ABOUT = "project:bench"
DIMENSION = {"id": "work", "kind": "timeline"}
EVIDENCE = [{"kind": "receipt", "ref": "run-1", "digest": "sha256:" + "ab" * 32}]


def command(db: str, *arguments: str | Path) -> Usage:
    return measure_command(PROGRAM, "--db", db, *arguments)


def apply(db: str, operations: Iterable[dict[str, Any]]) -> Usage:
    """Applies the operations from a file. Writing that file is not timed; starting and closing are."""
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        file.writelines(orjson.dumps(operation, option=orjson.OPT_APPEND_NEWLINE) for operation in operations)
        file.flush()
        return command(db, "apply", file.name, "--json")


def remembering(memories: Iterable[data.Memory]) -> Iterator[dict[str, Any]]:
    return ({"op": "remember", **memory._asdict()} for memory in memories)


def request(memories: list[data.Memory], first: int = 0) -> dict[str, Any]:
    """A record request that files the memories on one timeline, numbered from `first`."""
    place = {"dimension": DIMENSION["kind"], "scope_id": DIMENSION["id"]}
    entries = [
        {"id": memory.id, "kind": "observation", "text": memory.text, "coordinates": [{**place, "sequence": sequence}]}
        for sequence, memory in enumerate(memories, first)
    ]
    return {"about": ABOUT, "dimensions": [DIMENSION], "entries": entries, "idempotency_key": memories[0].id}


def related_pair(scope: str, relations: Iterable[str]) -> dict[str, Any]:
    """A record request for two entries, with these relations from the first to the second."""
    first, second = pair = list(data.memories(2, [scope], "entry"))
    ends = {"from": first.id, "to": second.id}
    return request(pair) | {"relations": [{**ends, "rel": rel, "semantic_class": "structural"} for rel in relations]}


def recording(scope: str, count: int) -> Iterator[dict[str, Any]]:
    """Operations that put `count` entries under one about of the scope, a batch to each request."""
    for number, batch in enumerate(data.batches(data.memories(count, [scope], scope))):
        yield {"op": "record", "scope": scope, **request(batch, number * data.BATCH)}


def reviewing(count: int) -> Iterator[dict[str, Any]]:
    """Operations that propose `count` claims. Four in five are admitted, and one in fifty is then suspended."""
    organisations = [data.organisation_name(number) for number in range(data.ORGANISATIONS)]
    for number, memory in enumerate(data.memories(count, organisations, "sys:claim")):
        claim, turn = {"scope": memory.scope, "id": memory.id}, number // len(organisations)
        yield {"op": "propose", **claim, "text": memory.text, "evidence_refs": EVIDENCE}
        if turn % 5:
            yield {"op": "admit", **claim, "ground": "checked"}
        if turn % 50 == 1:
            yield {"op": "challenge", **claim, "ground": "no longer so", "evidence_refs": EVIDENCE}
