"""RFC 3339 times."""

import re
from datetime import UTC, date, datetime

import orjson

_RFC_3339 = re.compile(
    r"(\d{4}-\d\d-\d\d)[Tt]([01]\d|2[0-3]):([0-5]\d):([0-5]\d|60)(?:\.(\d{1,40}))?(?:[Zz]|([+-])([01]\d|2[0-3]):([0-5]\d))",
    re.ASCII,
)


def instant(text: str) -> str:
    """A key that sorts times as instants, whatever their offset or precision. Raises ValueError for other text."""
    match = _RFC_3339.fullmatch(text)
    if match is None:
        raise ValueError("should be an RFC 3339 time, such as 2026-03-01T08:00:00Z")
    day, hour, minute, second, fraction, sign, offset_hour, offset_minute = match.groups()
    minutes = date.fromisoformat(day).toordinal() * 1440 + int(hour) * 60 + int(minute)
    if sign:
        minutes -= int(sign + "1") * (int(offset_hour) * 60 + int(offset_minute))
    return f"{minutes:010d}{second}{(fraction or '').rstrip('0')}"


def stamp(moment: datetime) -> str:
    """An event's time: UTC, to the microsecond, at a fixed width."""
    # Several times faster than `isoformat`, and every write pays for it.
    return f"{orjson.dumps(moment.astimezone(UTC))[1:20].decode()}.{moment.microsecond:06d}Z"


def has_expired(expires: str | None, now: datetime) -> bool:
    """`expires` is a stamp, or None for never."""
    return expires is not None and expires <= stamp(now)
