"""Every operation: its fields, its result, the role that it needs, and what it does."""
