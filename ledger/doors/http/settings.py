"""What an operator can choose about a served ledger."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ledger.doors.http.sign_on import SignOn


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `memory-ledger serve`, for `create_app(ledger, Settings(open_metrics=True))`."""

    sign_on: "SignOn | None" = None
    key: str | os.PathLike[str] | None = None
    """The signing key's file. With one, `/checkpoint` is served to anyone."""
    rate_limit: int = 1_000
    """Requests a second for each token, or 0 for no limit."""
    open_metrics: bool = False
    allowed_origins: Sequence[str] = ()
    """The web origins, besides loopback, whose pages may call `/mcp`."""
    allow_erase: bool = False
    """Whether a model gets `delete_record` over MCP."""
