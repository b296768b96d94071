"""The source of an import, and the rows that each format's reader makes of it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from hashlib import blake2b
from itertools import product
from pathlib import Path
from typing import Any

from ledger.domain.errors import Invalid, LedgerError
from ledger.domain.scopes import ROOT
from ledger.domain.segments import scope_segment
from ledger.maintenance.json_stream import JsonStream
from ledger.maintenance.progress import Progress, silent

Json = dict[str, Any]
Place = int | str | tuple[int, str]
"""A line of the source, a description such as `agents[0].messages[3]`, or both."""
Row = tuple[Place, Json | LedgerError | None]
"""An operation's fields with its name or class as `op`; or why there is none; or None for an empty row."""

_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)").fullmatch

ANY = "%any"
"""The segment for a level that a row does not name. No escaped name looks like this."""


@dataclass(frozen=True)
class Source:
    location: str
    scope: str
    zone: tzinfo = UTC
    time_format: str | None = None
    encoding: str = "utf-8-sig"
    columns: Mapping[str, str] = field(default_factory=dict)
    progress: Progress = silent

    @property
    def path(self) -> Path:
        return Path(self.location).expanduser()

    @property
    def is_url(self) -> bool:
        return self.location.startswith(("postgresql://", "postgres://"))

    def undecodable(self) -> Invalid:
        advice = "save it as UTF-8, or give its `encoding` (--encoding), such as cp1252 or utf-16"
        return Invalid(f"the file is not {self.encoding.removesuffix('-sig')}; {advice}")

    def below(self, *names: str | None) -> str:
        """Return the scope with a segment for each name, and `ANY` for a None that a name follows."""
        return _below(self.scope, names)

    def time(self, value: object, name: str) -> str | None:
        """Return a time in RFC 3339, with its own offset if it has one."""
        if value is None or value == "":
            return None
        text = str(value).strip()
        if not self.time_format and _RFC_3339(text):
            return text
        try:
            moment = datetime.strptime(text, self.time_format) if self.time_format else _unambiguous_time(text)
        except ValueError:
            raise Invalid(
                f"{text[:60]!r} is not a time like {self.time_format or '2026-03-01 08:00:00'}", name
            ) from None
        return (moment if moment.tzinfo else moment.replace(tzinfo=self.zone)).isoformat()

    def json_values(self, *wrappers: str, also: Sequence[str] = ()) -> Iterator[tuple[int, Any]]:
        """Yield the file's values with their lines. `wrappers` and `also` are as for `JsonStream`."""
        with self.path.open("rb") as file:
            size, values = self.path.stat().st_size, JsonStream(file, wrappers=wrappers, also=also)
            for item in values:
                if item is None:
                    self.progress(values.consumed, size)
                elif len(values.path) == 1 and isinstance(values.path[0], str):
                    # A wrapper's other members are no rows.
                    continue
                elif isinstance(whole := item[1], dict) and not whole.keys().isdisjoint(wrappers):
                    # The stream knows a wrapper only if no array or object comes before its list.
                    lists = [whole[key] for key in (*wrappers, *also) if whole.get(key) is not None]
                    yield from (
                        (item[0], each) for value in lists for each in (value if isinstance(value, list) else [value])
                    )
                else:
                    yield item


def _unambiguous_time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.upper())
    except ValueError:
        for form in product(
            ("%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"), ("", " %H:%M", " %H:%M:%S")
        ):
            with suppress(ValueError):
                return datetime.strptime(text, "".join(form))
        raise


@lru_cache(maxsize=4096)
def _below(scope: str, names: tuple[str | None, ...]) -> str:
    segments = [ANY if name is None else scope_segment(name) for name in names]
    while segments and segments[-1] == ANY:
        segments.pop()
    return "/".join([scope, *segments] if scope != ROOT or not segments else segments)


def converted(items: Iterable[tuple[Place, Any]], convert: Callable[[Json], Json | None]) -> Iterator[Row]:
    """Yield a row for each object, so that one which cannot be converted costs no other."""
    for place, item in items:
        try:
            if not isinstance(item, dict):
                raise item if isinstance(item, Invalid) else Invalid("should be a JSON object")
            yield place, convert(item)
        except Invalid as error:
            yield place, error
        except RecursionError:
            yield place, Invalid("the JSON is nested too deeply")


def text_at(item: Json, name: str) -> str | None:
    """Return a field that is text or a whole number, or None if it is absent or empty."""
    value = item.get(name)
    if value is None or isinstance(value, str):
        return value or None
    if type(value) is not int:
        raise Invalid("should be text", name)
    return str(value)


def digest(*parts: object) -> str:
    """Return a name for content that has none of its own."""
    return blake2b(repr(parts).encode(), digest_size=10).hexdigest()


def memory(scope: str, id: str | None, text: str, metadata: Json, **fields: Any) -> Json:
    """Return the `remember` of a row. It fails if the id is taken."""
    if "edited_by" in metadata:
        metadata = {"original_edited_by" if name == "edited_by" else name: value for name, value in metadata.items()}
    id = id or digest(text, sorted(metadata.items()), fields.get("occurred_at"))
    return {
        "op": "remember",
        "scope": scope,
        "id": id,
        "text": text,
        "metadata": metadata,
        "expected_revision": 0,
        **fields,
    }


def message(scope: str, identity: object, role: str | None, text: str, occurred_at: str | None) -> Json:
    """Return the `append_transcript` of a row. `identity` tells apart messages that are otherwise the same."""
    key = "import:" + digest(identity, role, text, occurred_at)
    fields = {"role": role, "text": text, "occurred_at": occurred_at}
    return {"op": "append_transcript", "scope": scope, "idempotency_key": key, **fields}
