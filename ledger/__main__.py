"""`python -m ledger` is the `memory-ledger` command."""

from ledger.doors.cli import main

main()
