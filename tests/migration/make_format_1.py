"""Makes the ledgers in format_1/. Only release 0.1 can: run this file with that release first on PYTHONPATH.

They stand for ledgers that users already have. If a test of them fails, mend the code, not the files.
"""

import gzip
import json
import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from ledger import ERASURES, Ledger, Projection, Table, make_key, on

FOLDER = Path(__file__).with_name("format_1")
URL = {"kind": "url", "ref": "https://example.com/faq", "digest": "d"}
KEYED = [
    {"op": "remember", "scope": "shop/ann", "id": "diet", "text": "Ann is vegetarian", "metadata": {"tags": ["food"]}},
    {"op": "stage", "scope": "shop/ann", "batch": "b", "records": [{"text": "Ann cycles"}, {"id": "x", "text": "Hm"}]},
    {"op": "correction", "scope": "shop/ann", "id": "home", "text": "I live in Oslo", "fields": {"city": "Oslo"}},
    {"op": "append_transcript", "scope": "shop/ann", "role": "user", "text": "Where is my parcel?"},
    {"op": "propose", "scope": "shop", "id": "sys:days", "text": "Parcels take two days", "evidence_refs": [URL]},
    {"op": "admit", "scope": "shop", "id": "sys:days", "ground": "checked"},
    {"op": "challenge", "scope": "shop", "id": "sys:days", "ground": "not in December"},
    {
        "op": "record",
        "scope": "shop",
        "about": "outage",
        "dimensions": [{"id": "mon", "kind": "day"}],
        "entries": [
            {"id": "e1", "kind": "note", "text": "Disk full", "coordinates": [{"dimension": "day", "scope_id": "mon"}]},
            {"id": "e2", "kind": "note", "text": "Orders stalled"},
        ],
        "relations": [{"from": "e1", "to": "e2", "rel": "precedes", "semantic_class": "structural"}],
        "evidence": [{"id": "v1", "text": "df said so"}],
        "provenance": {"source_kind": "agent", "source_agent": "pager", "observed_at": "2026-03-01T08:00:00Z"},
    },
]
KEYED = [request | {"idempotency_key": f"key-{number}"} for number, request in enumerate(KEYED)]


class Texts(Projection):
    name = "texts"
    tables = (Table("texts", "position INTEGER, stream INTEGER, scope TEXT, text TEXT"),)

    @on("memory.written")
    def write(self, event, rows):
        if event["content"]:
            rows.add("texts", (event["position"], event["stream"], event["scope"], event["content"]["text"]))

    @on(*ERASURES)
    def erase(self, event, rows):
        rows.erase("texts", event)


def by_topic(texts):
    return [[float(any(word in text for word in words)) for words in (("vege", "menu"), ("",))] for text in texts]


def stop(*arguments, **options):
    raise KeyboardInterrupt


def fill(db, key):
    """Leaves a rebuild, a purge and a scrub unfinished, as a killed process would. Returns what the tests expect."""
    from ledger.maintenance import consumers

    ledger = Ledger.open(db)
    results = [result.model_dump() for result in ledger.apply(KEYED)]
    ledger.grant("shop/ann", account="bot", role="writer")
    token = ledger.create_token("bot", scope="shop/ann").token
    for word in ("PURGED", "DELETED", "ERASABLE"):
        ledger.apply([{"op": "remember", "scope": word, "id": f"{word}-{n}", "text": f"{word} {n}"} for n in range(40)])
    ledger.embed(model="by-topic", function=by_topic)
    ledger.project(Texts)
    consumers.save_position(ledger.engine.database, "warehouse", 12)
    ledger.rebuild()
    with suppress(KeyboardInterrupt):
        ledger.rebuild(progress=stop)
    with patch.object(type(ledger.engine.scrubber), "settle", return_value=False):
        ledger.forget("DELETED")
        with (
            patch("projections.purges.MOST_EVENTS_AT_ONCE", 10),
            patch("ledger.operations.running.purging._work", stop),
            suppress(KeyboardInterrupt),
        ):
            ledger.forget("PURGED")
    expected = {"results": results, "token": token, "checkpoint": ledger.checkpoint(key)}
    ledger.engine.database.close()
    return expected


def main():
    from scripts.scratch_postgres import scratch_cluster

    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, scratch_cluster() as cluster:
        db, key = Path(scratch, "ledger.db"), Path(scratch, "key")
        expected = {"key": make_key(key, "example.org/format-1"), "sqlite": fill(db, key)}
        (FOLDER / "ledger.sqlite.gz").write_bytes(gzip.compress(db.read_bytes()))
        expected["postgres"] = fill(f"{cluster.url}?options=-csearch_path%3Dfrozen_ledger", key)
        command = [cluster.binaries / "pg_dump", "--schema=frozen_ledger", "--inserts", "--no-owner", cluster.url]
        dump = re.sub(rb"(?m)^(--|\\).*\n", b"", subprocess.run(command, capture_output=True, check=True).stdout)
        (FOLDER / "ledger.sql.gz").write_bytes(gzip.compress(dump))
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
