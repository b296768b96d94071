"""Read models: each has its tables, its fold over events and its queries."""
