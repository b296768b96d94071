"""Writes all that is held about a scope or an account to a file, a page of the `dump` operation at a time."""

import os
from collections.abc import Iterator
from typing import Any, BinaryIO

import orjson

from ledger.maintenance.audit_files import refuse_to_replace_other, written
from ledger.maintenance.progress import Progress
from ledger.operations.dump import Dump, DumpPage, Held

_ITEMS_ON_A_PAGE = 1_000


def write_dump_file(
    handle: Any, scope: str, path: str | os.PathLike[str], account: str | None, html: bool, progress: Progress
) -> int:
    """Write a dump whole or not at all. The only file that it replaces is an earlier dump of the same form."""
    refuse_to_replace_other(path, b"<!doctype html>\n<!-- dump" if html else b'{"kind":"dump"', "a dump of this form")
    with written(path) as file:
        return write_dump(handle, scope, file, account, html, progress)


def write_dump(handle: Any, scope: str, file: BinaryIO, account: str | None, html: bool, progress: Progress) -> int:
    """Write JSON Lines or one HTML page, and return the number of items."""
    request = Dump.parse({"scope": scope, "account": account, "limit": _ITEMS_ON_A_PAGE})
    first = handle.perform(request)
    items = _items(handle, request, first, progress)
    if html:
        from ledger.maintenance.dumping.page import write_page

        return write_page(file, request.scope, request.account, first.position, items)
    header = {"kind": "dump", "scope": request.scope, "account": request.account, "position": first.position}
    file.write(orjson.dumps(header) + b"\n")
    count = 0
    for item in items:
        file.write(item.model_dump_json().encode() + b"\n")
        count += 1
    # The last line lets an import tell a whole file from one that was cut short.
    file.write(orjson.dumps({"kind": "end", "items": count}) + b"\n")
    return count


def _items(handle: Any, request: Dump, page: DumpPage, progress: Progress) -> Iterator[Held]:
    yield from page.items
    while page.next_cursor:
        page = handle.perform(request.model_copy(update={"cursor": page.next_cursor}))
        yield from page.items
        if page.items:
            progress(page.items[-1].position, page.position)
