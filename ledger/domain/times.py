"""RFC 3339 times. The ledger compares them as microseconds since 1970."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

DAY = 86_400_000_000

_RFC_3339 = re.compile(
    r"(\d{4}-\d\d-\d\d)[Tt ]([01]\d|2[0-3]):([0-5]\d):([0-5]\d|60)(?:\.(\d{1,40}))?"
    r"(?:[Zz]|([+-])([01]\d|2[0-3]):?([0-5]\d))",
    re.ASCII,
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_MINUTE = _EPOCH.toordinal() * 1440
_MICROSECOND = timedelta(microseconds=1)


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


def rfc_3339(text: str) -> str:
    """Checks a time, and mends a space in place of the `T` or an offset with no colon."""
    instant(text)
    text = text.replace(" ", "T")
    return f"{text[:-2]}:{text[-2:]}" if text[-5] in "+-" else text


def parse_micros(text: str) -> int:
    key = instant(text)
    return ((int(key[:10]) - _EPOCH_MINUTE) * 60 + int(key[10:12])) * 1_000_000 + int(key[12:18].ljust(6, "0"))


def micros(moment: datetime) -> int:
    return (moment.astimezone(UTC) - _EPOCH) // _MICROSECOND


def stamp_of(time: int) -> str:
    """An event's time as text: UTC, to the microsecond, at a fixed width."""
    return f"{_whole_second(time // 1_000_000)}.{str(time % 1_000_000).zfill(6)}Z"


@lru_cache(maxsize=1024)
def _whole_second(second: int) -> str:
    return (_EPOCH + timedelta(seconds=second)).isoformat()[:19]


def stamp(moment: datetime) -> str:
    return stamp_of(micros(moment))


def has_expired(expires: str | None, now: datetime) -> bool:
    """`expires` is a stamp, or None for never."""
    return expires is not None and expires <= stamp(now)
