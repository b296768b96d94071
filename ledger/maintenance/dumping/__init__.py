"""All that is held about a scope or an account as one file, read a page of the `dump` operation at a time."""

import os
from collections.abc import Iterator
from typing import Any

import orjson

from ledger.maintenance.audit_files import refuse_to_replace_other, written
from ledger.maintenance.dumping.page import FIRST_BYTES, html_page
from ledger.maintenance.progress import Progress, silent
from ledger.operations.dump import Dump, DumpPage, Held

_ITEMS_ON_A_PAGE = 1_000


class DumpFile:
    """Iterate for the bytes of JSON Lines, or of one HTML page. A refusal is raised at once, before any byte."""

    def __init__(
        self, handle: Any, scope: str, *, account: str | None = None, html: bool = False, progress: Progress = silent
    ) -> None:
        self._handle, self._html, self._progress = handle, html, progress
        self._request = Dump.parse({"scope": scope, "account": account, "limit": _ITEMS_ON_A_PAGE})
        self._first: DumpPage = handle.perform(self._request)
        self.count = 0
        """How many items have been read."""

    def __iter__(self) -> Iterator[bytes]:
        scope, account, position = self._request.scope, self._request.account, self._first.position
        if self._html:
            yield from html_page(scope, account, position, (item for page in self._pages() for item in page))
            return
        yield orjson.dumps({"kind": "dump", "scope": scope, "account": account, "position": position}) + b"\n"
        for page in self._pages():
            yield "".join(f"{item.model_dump_json()}\n" for item in page).encode()
        # The last line lets an import tell a whole file from one that was cut short.
        yield orjson.dumps({"kind": "end", "items": self.count}) + b"\n"

    def save(self, path: str | os.PathLike[str]) -> int:
        """Write the file whole or not at all, and return the count. Only a dump of the same form is replaced."""
        refuse_to_replace_other(path, FIRST_BYTES if self._html else b'{"kind":"dump"', "a dump of this form")
        with written(path) as file:
            file.writelines(self)
        return self.count

    def _pages(self) -> Iterator[list[Held]]:
        page, self.count = self._first, 0
        while True:
            if page.items:
                self.count += len(page.items)
                self._progress(page.items[-1].position, page.position)
                yield page.items
            if not page.next_cursor:
                return
            page = self._handle.perform(self._request.model_copy(update={"cursor": page.next_cursor}))
