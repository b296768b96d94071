"""Every target, by name."""

from scripts.fuzz_targets import audit, backups, importers, requests

TARGETS = {
    target.__name__.replace("_", "-"): target
    for target in (
        *(backups.backup, backups.backup_events, backups.erasures, backups.erasure_events),
        *(audit.checkpoint, audit.proof, audit.key),
        *(importers.mem0, importers.mcp_memory, importers.letta, importers.markdown, importers.csv),
        *(importers.dump, importers.langgraph),
        *(requests.filters, requests.store_searches, requests.queries, requests.cursors, requests.stream),
    )
}
