"""Reading a listing to its end."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

T_co = TypeVar("T_co", covariant=True)


class _Page(Protocol[T_co]):
    next_cursor: str | None

    @property
    def items(self) -> Sequence[T_co]: ...


def every_item(
    listing: Callable[..., _Page[T_co]], scope: str, *, limit: int = 1_000, cursor: str | None = None, **fields: Any
) -> Iterator[T_co]:
    """Yield a listing's items. Each page of `limit` is fetched when it is reached.

    every_item(ledger.inventory_page, "acme/alice", layer="episodic")
    """
    while True:
        page = listing(scope, limit=limit, cursor=cursor, **fields)
        yield from page.items
        if (cursor := page.next_cursor) is None:
            return
