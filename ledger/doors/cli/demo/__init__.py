"""The story that `memory-ledger demo` tells. Every status and count that it shows is read back from the ledger."""
