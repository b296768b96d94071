"""A target for each format of `import`. Every source is a local file."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

from ledger import Invalid
from ledger.doors.cli.demo.cast import STAYING
from scripts.fuzz_targets.sample import NOW, Sample, Target, indented, json_lines, json_object

_STORE_COLUMNS = ("prefix", "key", "value", "created_at", "updated_at", "expires_at", "ttl_minutes")


def _importing(sample: Sample, format: Any, seeds: list[bytes], save: Callable[[bytes], Path] | None = None) -> Target:
    # In a scope that was used before, most rows would be skipped.
    scopes = (f"imported/{number}" for number in count())

    def read(data: bytes) -> None:
        before, source, scope = sample.position(), (save or sample.file)(data), next(scopes)
        done = sample.ledger.import_memories(format, source, scope=scope)
        assert done.imported or sample.position() == before, "an import of no rows changed the ledger"
        if done.failed and not done.imported:
            raise Invalid(done.failures[0].message)
        again = sample.ledger.import_memories(format, source, scope=scope)
        assert again.imported <= done.failed, "a second import added rows that the first had taken or skipped"

    parsers = [f"importing.{name}" for name in (format.replace("-", "_"), "source", "loader", "targets")]
    parsers += ["json_stream", "decoding"]
    return Target(tuple(f"ledger.maintenance.{name}" for name in parsers), seeds, read, sample.position)


def mem0(sample: Sample) -> Target:
    row = {"id": "m1", "memory": "Is vegetarian", "user_id": "ann", "agent_id": "bot", "created_at": NOW}
    more = {"memory": "Plays golf", "metadata": {"a": [1]}, "expiration_date": "2099-01-01", "created_at": "1 May 2026"}
    seeds = [
        json_lines({"results": [row], "relations": []}),
        json_lines(row, more),
        indented({"memories": [row, more]}),
    ]
    return _importing(sample, "mem0", seeds)


def mcp_memory(sample: Sample) -> Target:
    entity = {"type": "entity", "name": "Ann", "entityType": "person", "observations": ["Speaks Portuguese"]}
    tie = {"type": "relation", "from": "Ann", "to": "Acme", "relationType": "works_at"}
    seeds = [json_lines(entity, tie), json_lines({"entities": [entity], "relations": [tie]})]
    return _importing(sample, "mcp-memory", seeds)


def letta(sample: Sample) -> Target:
    call = {"function": {"name": "send_message", "arguments": '{"message": "Hello"}'}}
    messages = [{"role": "assistant", "content": [{"text": "Hi"}], "tool_calls": [call], "created_at": NOW}]
    block = {"id": "b", "label": "human", "value": "Name: Ann", "description": "Who", "metadata": {"a": 1}}
    agent = {"name": "sam", "block_ids": ["b"], "messages": messages, "secrets": {"KEY": "not-a-real-key"}}
    seeds = [json_lines({"agents": [agent], "blocks": [block]}), json_lines({"name": "sam", "core_memory": [block]})]
    seeds += [indented(json.loads(seeds[0])), json_lines(seeds[0].decode())]
    return _importing(sample, "letta", seeds)


def markdown(sample: Sample) -> Target:
    seeds = [
        b"---\nid: trip\ncreated: 2026-03-01\ntags: [a, b]\n---\n# Travel\nThe aisle.\n\n## Food\n```\n# code\n```\n",
        b"---\ndate: 2026-03-01 08:00:00+01:00\na: &x {b: !!float 1.5, 2: !!binary aGk=}\nc: *x\n---\nOne\n===\nText\n",
    ]
    return _importing(sample, "markdown", seeds, lambda data: sample.file(data, "2026-03-01.md"))


def csv(sample: Sample) -> Target:
    seeds = [
        f'id,text,scope,time,topic\n1,"Calls, after ""lunch""",ann,{NOW},contact\n'.encode(),
        b"Notes\r\n\r\nNote;Date\r\nPlays golf;1 March 2026 08:00\r\n",
    ]
    return _importing(sample, "csv", seeds)


def dump(sample: Sample) -> Target:
    seeds = []
    sample.fill_every_listing()
    for scope in ("shop", "shop/billing", STAYING):
        sample.ledger.write_dump(scope, path := sample.folder / "dump")
        seeds.append(path.read_bytes())
    return _importing(sample, "dump", seeds)


def langgraph(sample: Sample) -> Target:
    """The input is a row of a SqliteStore's table, since the file around it is for SQLite to parse."""

    def save(data: bytes) -> Path:
        row, path = json_object(data), sample.file(b"")
        cells = [json_lines(cell) if isinstance(cell, dict | list) else cell for cell in map(row.get, _STORE_COLUMNS)]
        with closing(sqlite3.connect(path)) as store, store:
            store.execute(f"CREATE TABLE store ({', '.join(_STORE_COLUMNS)})")
            try:
                store.execute("INSERT INTO store VALUES (?, ?, ?, ?, ?, ?, ?)", cells)
            except (OverflowError, UnicodeError):
                raise Invalid("SQLite cannot hold this row") from None
        return path

    cells = ("users.ann", "diet", {"text": "Vegetarian", "n": [1]}, "2026-03-01 08:00:00", NOW, "2099-01-01", 60)
    return _importing(sample, "langgraph", [json_lines(dict(zip(_STORE_COLUMNS, cells, strict=True)))], save)
