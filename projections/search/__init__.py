"""The search index: how text becomes terms, how terms are stored, and how memories are ranked."""
