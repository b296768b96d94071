"""A session's items as the entries of a `record` request, and back.

A message's words are its entry's text, so that people and `recall` can read them, and the rest of the item is JSON in
the metadata. Any other item is JSON in the text, continued in further entries if one cannot hold it.
"""

import json
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

from ledger.domain.fields import MAX_TEXT
from ledger.operations.views import MemoryView

Item = dict[str, Any]

CONTINUED = "continued"
# Starts each continuation, since a text cannot be blank.
_MARK = "…"
# Metadata holds 64 KiB, and storing JSON as a string at most doubles it.
_MOST_IN_METADATA = 30_000


def entries_of(item: Item) -> Iterator[dict[str, Any]]:
    """Yield the `kind`, `text` and `metadata` of the entries that hold an item."""
    kind = str(item.get("role") or item.get("type") or "item")
    rest = deepcopy(item)
    holder, field = _place_of_words(rest)
    words, holder[field] = holder.get(field), None
    if _fits_as_text(words) and len(encoded := json.dumps(rest)) <= _MOST_IN_METADATA:
        yield {"kind": kind, "text": words, "metadata": {"item": encoded}}
        return
    # A lone surrogate is no text, so it stays escaped.
    encoded = json.dumps(item, ensure_ascii=False).encode(errors="backslashreplace").decode()
    yield {"kind": kind, "text": encoded[:MAX_TEXT]}
    for start in range(MAX_TEXT, len(encoded), MAX_TEXT - 1):
        yield {"kind": CONTINUED, "text": _MARK + encoded[start : start + MAX_TEXT - 1]}


def item_of(entries: Sequence[MemoryView]) -> Item | None:
    """Return the item that an entry and its continuations hold, or None if part of it was removed or overwritten."""
    # A model's tools always set an origin, and a model must not rewrite what others said to it.
    if any(entry.origin for entry in entries):
        return None
    first, *continuations = entries
    without_words = first.metadata.get("item")
    try:
        item = json.loads(without_words or first.text + "".join(entry.text[len(_MARK) :] for entry in continuations))
    except (json.JSONDecodeError, TypeError):
        return None
    if not isinstance(item, dict):
        return None
    if without_words:
        holder, field = _place_of_words(item)
        holder[field] = first.text
    return item


def _place_of_words(item: Item) -> tuple[dict[str, Any], str]:
    """Return the object and key that hold a message's first text, or a tool's output."""
    content = item.get("content")
    if isinstance(content, list) and content and isinstance(content[0], dict):
        return content[0], "text"
    return item, "output" if "output" in item else "content"


def _fits_as_text(words: Any) -> bool:
    if not isinstance(words, str) or not words.strip() or len(words) > MAX_TEXT:
        return False
    return words.encode(errors="ignore").decode() == words
