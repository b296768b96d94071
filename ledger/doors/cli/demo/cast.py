"""The demo's accounts and scopes, and how a scene is printed."""

from ledger.api.ledger import Ledger
from ledger.doors.cli.layout import grid, heading
from ledger.doors.cli.terminal import Styled

SHOP = "shop"
STAYING = "shop/customer-17"
LEAVING = "shop/customer-42"


class Cast:
    def __init__(self, ledger: Ledger) -> None:
        self.owner = ledger
        self.bot = ledger.as_account("support-bot")
        self.billing = ledger.as_account("billing-bot")
        self.steward = ledger.as_account("policy-steward")
        self._scenes = 0

    def scene(self, title: str, *steps: tuple[str, object]) -> None:
        self._scenes += 1
        heading(f"{self._scenes}. {title}")
        show_steps(*steps)


def show_steps(*steps: tuple[str, object]) -> None:
    """Print who did what."""
    grid([(Styled(who.ljust(14), "cyan"), what) for who, what in steps], indent=2)
