"""Makes the files in format_2/: `python -m tests.audit.make_format_2`.

They stand for ledgers that users already have. If a test of them fails, mend the code, not the files.
"""

import gzip
import json
import tempfile
from pathlib import Path

from ledger import Ledger, make_key
from ledger.maintenance.backup import BackupHeader
from tests.audit.samples import answers, every_event
from tests.contract.helpers import note

FOLDER = Path(__file__).with_name("format_2")


def delete_sources(ledger):
    """Logs the facts `released` and `withheld`, which only the deletion of a source gives."""
    bot, scope = ledger.as_account("bot"), "shop/ann"
    note(bot, "hint", scope=scope)
    note(bot, "rumour", scope=scope)
    note(bot, "habit", "hint", scope=scope)
    bot.delete_record(scope, id="hint", derived="keep")
    bot.amend(scope, id="habit", derived_from=[{"id": "rumour"}])
    note(ledger, "summary", "habit", scope=scope)
    bot.delete_record(scope, id="rumour", derived="erase")


def main():
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        db, key = Path(scratch, "ledger.db"), Path(scratch, "key")
        public = make_key(key, "example.org/format-2")
        with Ledger.open(db) as ledger:
            every_event(ledger)
            delete_sources(ledger)
            backup = ledger.backup(FOLDER / "backup.jsonl")
            earlier, before = ledger.checkpoint(key), answers(ledger)
            ledger.delete_record("shop/ann", id="train")
            ledger.revoke("shop", account="sam")
            later = ledger.checkpoint(key)
            files = {
                "key.pub": public + "\n",
                "backup.checkpoint": earlier,
                "ledger.checkpoint": later,
                "event.tlog-proof": ledger.prove(1, later, content=True),
                "growth.proof": ledger.prove_extension(earlier, later),
                "erasures.jsonl": ledger.list_erasures(backup.size),
                "erasures.journal": Path(backup.journal).read_text(),
                "answers.json": json.dumps({"backup": before, "ledger": answers(ledger)}) + "\n",
            }
        (FOLDER / "ledger.sqlite.gz").write_bytes(gzip.compress(db.read_bytes()))
    first, rest = (FOLDER / "backup.jsonl").read_text(encoding="utf-8").split("\n", 1)
    header = BackupHeader.model_validate_json(first)
    header.journal.path = "/var/lib/memory-ledger/ledger.db.erasures"
    header.check = header.checksum()
    files["backup.jsonl"] = f"{header.model_dump_json()}\n{rest}"
    for name, text in files.items():
        (FOLDER / name).write_bytes(text.encode())


if __name__ == "__main__":
    main()
