"""Times are whole microseconds since the epoch, in UTC."""

import re
import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import TypeAlias

from forensics.errors import UsageError

Time: TypeAlias = int

MILLISECOND = 1_000
SECOND = 1_000_000
_DAY = 86400 * SECOND
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_TERM = re.compile(r"(\d{1,9}(?:\.\d+)?)(ms|[smhdw])")


def now() -> Time:
    return time.time_ns() // 1000


def parse_time(text: object) -> Time | None:
    """An RFC 3339 time, or None for anything else. One without a zone is UTC."""
    return _parse_time(text) if isinstance(text, str) else None


@lru_cache(maxsize=1024)
def _parse_time(text: str) -> Time | None:
    try:
        return from_datetime(datetime.fromisoformat(text.upper()))
    except (ValueError, OverflowError):
        return None


def from_datetime(moment: datetime) -> Time:
    aware = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return (aware - _EPOCH) // _TICK


def to_datetime(moment: Time) -> datetime:
    return _EPOCH + moment * _TICK


def maybe_datetime(moment: Time | None) -> datetime | None:
    return None if moment is None else to_datetime(moment)


def format_time(moment: Time, precision: str = "microseconds") -> str:
    return to_datetime(moment).isoformat(timespec=precision).replace("+00:00", "Z")


def parse_duration(text: str) -> int:
    """`90s`, `10m` or `1h30m`, in microseconds."""
    if not text or _TERM.sub("", text):
        raise UsageError(f"{text!r} is not a duration. Write one such as 90s, 10m, 1h30m or 7d.")
    return round(sum(float(n) * _UNITS[unit] for n, unit in _TERM.findall(text)) * SECOND)


def parse_moment(text: str | datetime | None, end: Time | None) -> Time | None:
    """What `--since`, `--until` and `--at` take: a time, or an offset back from `end`."""
    if text is None:
        return None
    if isinstance(text, datetime):
        return from_datetime(text)
    if (moment := parse_time(text)) is not None:
        return moment
    if end is not None and (today := parse_time(f"{format_time(end)[:11]}{text}")) and ":" in text:
        # A time of day means the one nearest the end, which may be before midnight.
        return today if today - end < _DAY // 2 else today - _DAY
    if not text or _TERM.sub("", text):
        raise UsageError(
            f"{text!r} is not a time. Write one such as 2026-03-01T08:30:00Z or 08:30:00, "
            "or an offset such as 10m, counted back from the recording's end."
        )
    if end is None:
        raise UsageError(
            f"The evidence has no times to count {text} back from. Leave the flag out."
        )
    return max(0, end - parse_duration(text))


def format_duration(span: float) -> str:
    """Microseconds as a person would say them: `19 ms`, `2.0 s`, `4 min 10 s`."""
    seconds = span / SECOND
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    whole = round(seconds)
    if whole < 3600:
        return f"{whole // 60} min {whole % 60} s"
    if whole < 86400:
        return f"{whole // 3600} h {whole % 3600 // 60} min"
    return f"{whole // 86400} d {whole % 86400 // 3600} h"
