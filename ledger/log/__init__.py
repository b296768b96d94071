"""The append-only store. All that differs between SQLite and PostgreSQL lives here."""
