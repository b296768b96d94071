"""The pipeline that runs every operation: rights, idempotency keys, batches, commits and paging."""
