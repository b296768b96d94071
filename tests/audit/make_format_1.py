"""Makes the files in format_1/: `python -m tests.audit.make_format_1`.

They stand for ledgers that users already have. If a test of them fails, mend the code, not the files.
"""

import json
import shutil
import tempfile
from pathlib import Path

from ledger import Ledger, make_key
from tests.audit.samples import every_event
from tests.contract.helpers import items

FOLDER = Path(__file__).with_name("format_1")


def answers(ledger):
    views = items(ledger.inventory_page, "/", subtree=True)
    return {
        "memories": [[view.scope, view.id, view.revision, view.status, view.text, view.author] for view in views],
        "grants": [[grant.scope, grant.account, grant.role] for grant in items(ledger.grants, "/")],
        "transcript": [message.text for message in items(ledger.transcript, "shop/ann")],
        "staged": [[batch.scope, batch.batch, batch.count] for batch in items(ledger.batches, "/")],
        "evidence": [evidence.id for evidence in ledger.inspect("shop", id="e1").evidence],
        "shown to": [receipt.actor for receipt in items(ledger.exposure, "shop", id="sys:old")],
        "recalled": [view.id for view in ledger.recall("shop/ann", query="vegan", receipt=False).items],
    }


def main():
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        db, key = Path(scratch, "ledger.db"), Path(scratch, "key")
        public = make_key(key, "example.org/format-1")
        with Ledger.open(db) as ledger:
            every_event(ledger)
            size = ledger.backup(FOLDER / "backup.jsonl").size
            earlier, before = ledger.checkpoint(key), answers(ledger)
            ledger.delete_record("shop/ann", id="train")
            later = ledger.checkpoint(key)
            files = {
                "key.pub": public + "\n",
                "backup.checkpoint": earlier,
                "ledger.checkpoint": later,
                "event.tlog-proof": ledger.prove(1, later, content=True),
                "growth.proof": ledger.prove_extension(earlier, later),
                "erasures.jsonl": ledger.list_erasures(size),
                "answers.json": json.dumps({"backup": before, "ledger": answers(ledger)}) + "\n",
            }
        shutil.copyfile(db, FOLDER / "ledger.sqlite")
    for name, text in files.items():
        (FOLDER / name).write_bytes(text.encode())


if __name__ == "__main__":
    main()
