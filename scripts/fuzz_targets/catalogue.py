"""Every target, by name."""

from scripts.fuzz_targets import audit, importers, requests

TARGETS = {
    target.__name__.replace("_", "-"): target
    for target in (
        *(audit.backup, audit.backup_events, audit.erasures, audit.checkpoint, audit.proof, audit.key),
        *(importers.mem0, importers.mcp_memory, importers.letta, importers.markdown, importers.csv),
        *(importers.dump, importers.langgraph),
        *(requests.filters, requests.queries, requests.cursors, requests.stream),
    )
}
