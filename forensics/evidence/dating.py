"""When recalled versions were written. Only the server's stamps tell, and only to the second."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from forensics.evidence.observations import Bounds, EventType, Observation, Source
from forensics.kube import managed
from forensics.kube.diff import diff
from forensics.kube.times import SECOND, Time, parse_time
from forensics.kube.values import ABSENT, Object, dig


def date(history: Sequence[Observation]) -> None:
    """Gives bounds to the recalled versions of one name, which are in order."""
    if not any(version.recalled for version in history):
        return
    earliest = 0
    for before, version in pairwise((None, *history)):
        assert version is not None
        if version.recalled:
            stamp = _stamp(before, version)
            earliest = max(earliest, managed.last_write_time(version.object) or 0, stamp or 0)
            version.moment = earliest
            version.bounds = Bounds(earliest, stamp if stamp == earliest else None)
    latest: Time | None = None
    for version in reversed(history):
        if version.bounds is None:
            continue
        if version.bounds.latest is None:
            if version.recalled_at is not None:
                # That is another clock, so it may bound a write but never date one.
                by = max(version.recalled_at, version.bounds.earliest + SECOND) // SECOND * SECOND
                latest = by if latest is None else min(latest, by)
            version.bounds = version.bounds._replace(latest=latest)
        latest = version.bounds.latest


def _stamp(before: Observation | None, version: Observation) -> Time | None:
    """The time that this very write left. Removals, `scale` and deletions leave none."""
    if version.source is not Source.WATCH or version.gone:
        return None
    if version.type is EventType.ADDED:
        return version.created
    if before is None or before.uid != version.uid:
        return None
    old, new = before.object, version.object
    marked = parse_time(dig(new, "metadata", "deletionTimestamp"))
    if marked and not before.deleting:
        grace = dig(new, "metadata", "deletionGracePeriodSeconds")
        return marked - (grace if isinstance(grace, int) else 0) * SECOND
    if not before.has_managed_fields:
        return None
    entries = managed.entries(new)
    touched = managed.touched(managed.entries(old), entries)
    if not touched and before.content_hash != version.content_hash:
        touched = _rewritten(old, new, entries)
    stamp = max((entry.time for entry in touched if entry.time), default=None)
    # A client that hands fields to another manager, as Flux does, carries their old time over.
    if stamp == managed.last_write_time(old) and _bare(before) == _bare(version):
        return None
    return stamp


def _rewritten(old: Object, new: Object, entries: list[managed.Entry]) -> list[managed.Entry]:
    """A manager's second write in one second moves no time, and shows only in what it holds."""
    changes = diff(old, new, status=False)
    stored = (c.path for c in changes if c.new is not ABSENT and not c.cosmetic)
    held = [entry for path in stored for entry in managed.holders(entries, path)]
    return held if len({entry.key for entry in held}) == 1 else []


def _bare(version: Observation) -> tuple[object, object]:
    return version.content_hash, version.object.get("status")


def raised_in(event: Observation, start: Time, end: Time) -> bool:
    """An Event that was raised again keeps only its first and its last time."""
    obj = event.object
    stamps = [obj.get(name) for name in ("firstTimestamp", "lastTimestamp", "eventTime")]
    times = map(parse_time, (*stamps, dig(obj, "series", "lastObservedTime")))
    return any(time and start <= time <= end for time in times)


def surely_within(first: Observation, second: Observation, limit: int) -> bool:
    """Whether the evidence shows that one version followed another in less than `limit`."""
    start = first.bounds.earliest if first.bounds else first.time
    end = second.deadline
    return start is not None and end is not None and end - start < limit


def possible_at(history: Sequence[Observation], bounds: Bounds) -> Iterator[Observation]:
    """The versions of one object that may have been current when another was written."""
    for version, following in pairwise((*history, None)):
        assert version is not None
        begun = bounds.latest is None or version.moment < bounds.latest + SECOND
        replaced = following.deadline if following else None
        if begun and (replaced is None or replaced >= bounds.earliest):
            yield version
