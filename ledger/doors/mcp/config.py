"""The block that tells an MCP client how to start the server."""

import os
import sys
from typing import Any

from ledger.domain.roles import OWNER, Caller
from ledger.log.schema import locate
from ledger.log.sqlite import SqliteDatabase


def client_config(db: str | None, caller: Caller) -> dict[str, Any]:
    """A client starts it in a folder of its own choosing and with few variables set, so nothing here is relative."""
    database = locate(db)
    # -P keeps a folder called `ledger` in the client's working directory from being imported in our place.
    server: dict[str, Any] = {
        "command": sys.executable,
        "args": ["-P", "-m", "ledger", "mcp", f"--scope={caller.within}"],
    }
    if caller.account != OWNER:
        server["args"].append(f"--as={caller.account}")
    if isinstance(database, SqliteDatabase):
        server["args"].append(f"--db={database.path}")
    else:
        # A URL may hold a password, and every user of a machine can read a process's arguments.
        server["env"] = {"MEMORY_LEDGER_DB": db or os.environ["MEMORY_LEDGER_DB"]}
    return {"mcpServers": {"memory-ledger": server}}
