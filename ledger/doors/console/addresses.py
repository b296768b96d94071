"""The console's own URLs, and the scopes and times that people type into them."""

import re
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ledger.domain.scopes import ROOT

WHOLE_NUMBER = re.compile(r"[0-9]{1,18}")
_LOCAL_TARGET = re.compile(r"[a-z-]*(\?[^\s\\]*)?")
# An unescaped `+` in an address arrives as a space.
_TIME = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d)(?:[T ](?P<minute>\d\d:\d\d)(?P<second>:\d\d)?(?P<fraction>\.\d+)?"
    r"(?: ?(?:Z|UTC)|(?: ?(?P<sign>[+-])| )(?P<offset>\d\d:\d\d))?)?",
    re.ASCII | re.IGNORECASE,
)


def read_time(typed: str, *, at_end: bool = False) -> str:
    """Complete a typed time to RFC 3339. With no offset it is UTC. Text that is no time comes back as it is.

    `at_end` takes a date as the end of its day, and a time as the end of its second.
    """
    if not (time := _TIME.fullmatch(typed.strip())):
        return typed
    whole_day = at_end and not time["minute"]
    clock = "23:59:59" if whole_day else f"{time['minute'] or '00:00'}{time['second'] or ':00'}"
    fraction = time["fraction"] or (".999999" if at_end else "")
    zone = f"{time['sign'] or '+'}{time['offset']}" if time["offset"] else "Z"
    return f"{time['day']}T{clock}{fraction}{zone}"


def read_moment(typed: str, *, at_end: bool = True) -> int | str:
    """Read a position, such as `#1,204`, or else a time."""
    digits = typed.strip().lstrip("#").replace(",", "")
    return int(digits) if WHOLE_NUMBER.fullmatch(digits) else read_time(typed, at_end=at_end)


def tidy_scope(typed: str) -> str:
    """Drop the stray slashes and spaces of a typed path."""
    return "/".join(filter(None, map(str.strip, typed.split("/")))) or ROOT


def is_pseudonym(scope: str) -> bool:
    """Say whether a read gave this in place of a path, as it does once the scope is forgotten."""
    return scope != ROOT and scope.startswith(ROOT)


def target(page: str, /, **query: Any) -> str:
    """Join a page and its query, such as `inbox?scope=acme`. A field that is None is left out."""
    return f"{page}?{urlencode({name: value for name, value in query.items() if value is not None}, safe='/:')}"


def local_url(request: Request, target: str) -> str:
    """Return the URL of a target. Anything that is no page of the console gives its home page."""
    return f"{request.scope.get('root_path', '')}/{target if _LOCAL_TARGET.fullmatch(target) else ''}"


def redirect(url: str) -> Response:
    return RedirectResponse(url, 303)
