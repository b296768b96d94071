"""The `memory-ledger` command. Only the subcommand that was asked for is imported and built.

Every operation in the catalogue is a subcommand, with nothing to add here.

To add another command, write it in a module of `commands`, and name it in `subcommands.MODULES`:

    @subcommand("Upkeep", "scrub")  # Its heading in `--help`, then examples of what follows `memory-ledger`.
    def scrub() -> None:
        '''The first sentence is the summary.'''
        with open_ledger() as ledger:
            ...

`--db`, `--json` and `--as` are added to every command: read them from `session.options`. Raise a `LedgerError` to end
with one line and exit status 1. `--help` imports every command, so import heavy libraries inside the function.
Print through `terminal`, `layout` and `results`, which keep stored text from controlling the terminal.
"""

import gc
import os
import sys

# Imports and batches of writes make many objects and little garbage, which the default of 700 walks again and again.
_ALLOCATIONS_PER_COLLECTION = 100_000


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION, 2, 2)
    # Pydantic's search for plugins reads every installed package's metadata, and a plugin would see memories' text.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # NumPy would start a thread for each core as it loads, which costs more than our small products gain.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from ledger.doors.cli.dispatch import run

    status = run(sys.argv[1:])
    # The ledger is closed by now, and Python's last collection would only free what exiting frees anyway.
    gc.freeze()
    sys.exit(status)
