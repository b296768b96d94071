"""The block that tells an MCP client how to start the server."""

import os
import sys
from typing import Any

from ledger.domain.roles import OWNER, Caller
from ledger.log.schema import locate


def client_config(db: str | None, caller: Caller, *, allow_erase: bool) -> dict[str, Any]:
    """Return settings with absolute paths, since a client starts the server in any folder and with few variables."""
    database = locate(db)
    # -P keeps a folder called `ledger` in the client's working directory from being imported in our place.
    server: dict[str, Any] = {
        "command": sys.executable,
        "args": ["-P", "-m", "ledger", "mcp", f"--scope={caller.within}"],
    }
    if caller.account != OWNER:
        server["args"].append(f"--as={caller.account}")
    if caller.run:
        server["args"].append(f"--run={caller.run}")
    if allow_erase:
        server["args"].append("--allow-erase")
    if database.file:
        server["args"].append(f"--db={database.file}")
    else:
        # A URL may hold a password, and every user of a machine can read a process's arguments.
        server["env"] = {"MEMORY_LEDGER_DB": db or os.environ["MEMORY_LEDGER_DB"]}
    return {"mcpServers": {"memory-ledger": server}}
