"""The `memory-ledger` command."""

import json
import sys


def main() -> None:
    from ledger import Ledger, LedgerError

    with Ledger.open(sys.argv[sys.argv.index("--db") + 1]) as ledger:
        if "rebuild" in sys.argv:
            ledger.rebuild()
            return
        for line in sys.stdin:
            (outcome,) = ledger.apply([json.loads(line)])
            if isinstance(outcome, LedgerError):
                print(json.dumps({"ok": False, "error": outcome.as_json()}), flush=True)
            else:
                print(json.dumps({"ok": True, "result": outcome.model_dump()}), flush=True)
