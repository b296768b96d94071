"""The console's navigation."""

from typing import NamedTuple

from ledger.domain.roles import Role
from ledger.domain.scopes import ROOT


class Section(NamedTuple):
    key: str
    """Pressed after `g`."""
    role: Role
    pages: tuple[str, ...]
    of: str | None = None
    """The scope in which the role is needed, if that is not the page's own."""

    @property
    def page(self) -> str:
        return self.pages[0]


SECTIONS = (
    Section("i", "steward", ("inbox",)),
    Section("v", "steward", ("overview",)),
    Section("b", "reader", ("browse", "profile", "transcript", "staging")),
    Section("s", "reader", ("search",)),
    Section("r", "reader", ("recall",)),
    Section("p", "steward", ("repair", "account", "run", "revert")),
    Section("c", "steward", ("changes",)),
    Section("l", "steward", ("log",)),
    Section("y", "steward", ("policy",)),
    Section("a", "admin", ("access",)),
    Section("f", "admin", ("forget", "forget-account")),
    Section("t", "admin", ("status",), ROOT),
)

# The pages that can be shown as they stood at an earlier moment.
TRAVELLING = frozenset(
    ("inbox", "overview", "browse", "profile", "transcript", "search", "recall", "memory", "changes", "log")
) | {"account", "run", "policy"}
