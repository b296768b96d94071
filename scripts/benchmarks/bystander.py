"""A process that writes every few milliseconds until its input ends, then prints how long each write took."""

import json
import select
import sys
from time import perf_counter

from ledger import Ledger, LedgerError

PAUSE_SECONDS = 0.02

# Without `create`, a handle takes on no scrub of others' erasures when it closes.
with Ledger.open(sys.argv[1], create=False) as ledger:
    ledger.remember("bystander", text="Warming up")
    print("ready", flush=True)
    waits: list[float] = []
    while not waits or not select.select([sys.stdin], [], [], PAUSE_SECONDS)[0]:
        start = perf_counter()
        while True:
            try:
                ledger.remember("bystander", text="Still writing")
                break
            except LedgerError as error:
                if error.code != "unavailable":
                    raise
        waits.append(perf_counter() - start)
print(json.dumps(waits))
