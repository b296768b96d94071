"""What runs operations: snapshots, shared commits, and the work that follows an erasure."""
