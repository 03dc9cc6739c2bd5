"""When several writes were made, in a few words."""

from collections.abc import Iterable
from datetime import datetime

from forensics.render.finding_parts import Timed, when_text


def span_text(writes: Iterable[Timed], today: datetime | None) -> str:
    """With the date, where that is not `today`'s. "" if no time is known."""
    timed = {time: w for w in writes if (time := w.time or (w.bounds.latest if w.bounds else None))}
    if not timed:
        return ""
    first, last = min(timed), max(timed)
    day = "" if today and first.date() == last.date() == today.date() else f"{first:%Y-%m-%d} "
    if last.replace(microsecond=0) == first.replace(microsecond=0):
        return day + when_text(timed[first])
    later = "" if last.date() == first.date() else f"{last:%Y-%m-%d} "
    about = "about " * any(write.bounds for write in timed.values())
    return f"{about}{day}{first:%H:%M:%S} to {later}{last:%H:%M:%S}"
