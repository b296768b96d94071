"""An event-sourced, append-only ledger for AI agents' memory."""
