"""Imports from a file, beside a bulk load of the same memories through the pipe."""

import csv
from collections.abc import Iterator
from pathlib import Path

import orjson

from scripts.benchmarks import data, loading
from scripts.benchmarks.report import Bytes, Row, Seconds, cost
from scripts.benchmarks.run import Run

_TIME = "2026-03-01T08:00:00-08:00"


def rows(run: Run) -> Iterator[Row]:
    folder, users = Path(run.new_folder()), [f"user-{number}" for number in range(run.base // data.SCOPE_SIZE)]
    memories = list(data.memories(run.base, users))
    operations = (
        {"op": "remember", "scope": f"acme/{each.scope}", "id": each.id, "text": each.text, "occurred_at": _TIME}
        for each in memories
    )
    bulk = loading.apply(run.new_db(), operations)
    results = [{"id": each.id, "memory": each.text, "user_id": each.scope, "created_at": _TIME} for each in memories]
    (folder / "mem0").write_bytes(orjson.dumps({"results": results}, option=orjson.OPT_INDENT_2))
    with (folder / "csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text", "scope", "time"), *(result.values() for result in results)])
    for format in ("mem0", "csv"):
        usage = loading.command(run.new_db(), "import", format, folder / format, "--scope", "acme")
        work = f"`import {format}` of {run.base:,} rows"
        yield cost(work, Seconds(usage.seconds), "bulk load through the pipe", bulk.seconds, 1.5)
        yield cost(f"{work}, peak memory", Bytes(usage.peak_bytes), "bulk load through the pipe", bulk.peak_bytes)
