"""Following the log."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

from ledger.domain.scopes import ROOT
from ledger.engine.methods import Awaited, Method

if TYPE_CHECKING:
    from ledger.api.async_subscription import AsyncSubscription
    from ledger.api.subscription import Subscription


class FeedOptions(TypedDict, total=False):
    after: int | None
    consumer: str | None
    types: Sequence[str] | None
    actor: str | None
    follow: bool


class FeedMethods:
    @overload
    def subscribe(self: Awaited, scope: str = ROOT, **options: Unpack[FeedOptions]) -> "AsyncSubscription": ...  # type: ignore[misc]
    @overload
    def subscribe(self, scope: str = ROOT, **options: Unpack[FeedOptions]) -> "Subscription": ...
    def subscribe(self: Any, scope: str = ROOT, **options: Unpack[FeedOptions]) -> Any:
        """Follow the events of a scope and below, as `log` lists them, and wait for new ones unless `follow` is off.

            for event in ledger.subscribe("acme", consumer="billing"):
                print(event.position, event.type)

        The feed begins `after` a position, else where the named `consumer` left off, else at the start of the log.
        `types` and `actor` filter as in `log`. A named consumer needs direct access to the database.
        """
        from ledger.api.subscription import Subscription

        if isinstance(self, Awaited):
            from ledger.api.async_subscription import AsyncSubscription

            return AsyncSubscription(Subscription(vars(self)["blocking"], scope, **options))
        return Subscription(self, scope, **options)

    @Method
    def drop_consumer(self: Any, name: str) -> bool:
        """Delete a consumer's saved position, and return whether there was one.

        ledger.drop_consumer("billing")
        """
        from ledger.maintenance import consumers

        return consumers.drop(self.engine.database, name)
