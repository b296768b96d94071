"""Listings. A cursor holds the sort key of the last item, so deleting that item loses and repeats nothing."""

from base64 import b64decode, urlsafe_b64encode
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

import orjson
from pydantic import Field

from ledger.domain.errors import Invalid
from ledger.domain.fields import MAX_POSITION, AnyText
from ledger.engine.operation import Read, Result

T = TypeVar("T")


class Page(Result):
    """A subclass adds `items`."""

    next_cursor: str | None = Field(description="Pass it as `cursor` for the next page. Null when nothing is left.")


class Listing(Read):
    limit: Annotated[int, Field(strict=True, ge=1, le=1000)] = Field(
        default=200, description="The most items on a page."
    )
    cursor: AnyText | None = Field(default=None, description="The `next_cursor` of the page before.")

    def resume(self, *start: Any) -> Any:
        """Returns the sort key after which this page begins: the cursor's, checked against `start`, or else `start`."""
        if self.cursor is None:
            return start
        try:
            op, *key = orjson.loads(b64decode(self.cursor + "=" * (-len(self.cursor) % 4), b"-_", validate=True))
        except (ValueError, TypeError):
            raise self.foreign_cursor() from None
        if op != self.op or list(map(type, key)) != list(map(type, start)) or not all(map(_fits_sql, key)):
            raise self.foreign_cursor()
        return tuple(key)

    def foreign_cursor(self) -> Invalid:
        return Invalid("is not a next_cursor of this listing", "cursor")

    def cut(self, found: Sequence[T], key: Callable[[T], Sequence[Any]]) -> tuple[Sequence[T], str | None]:
        """The page and its next cursor, from up to `limit + 1` items."""
        if len(found) <= self.limit:
            return found, None
        return found[: self.limit], self.cursor_after(key(found[self.limit - 1]))

    def cursor_after(self, key: Sequence[Any]) -> str:
        return urlsafe_b64encode(orjson.dumps([self.op, *key])).decode().rstrip("=")


def _fits_sql(value: int | str) -> bool:
    return "\x00" not in value if isinstance(value, str) else 0 <= value <= MAX_POSITION
