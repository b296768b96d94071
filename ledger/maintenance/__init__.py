"""Work on a whole ledger, for whoever opens the database directly."""
