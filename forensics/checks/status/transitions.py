"""An entry's way through the cells of the matrix, from a recording."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from forensics.evidence.observations import EventType, Observation
from forensics.evidence.query import Window
from forensics.evidence.timing import RUN_UP
from forensics.kube.identity import Identity
from forensics.kube.times import SECOND, Time, maybe_datetime
from forensics.reconcilers.base import Reading
from forensics.reconcilers.estate import Estate
from forensics.results.findings import TimeBounds
from forensics.results.status import PrecedingChange, StatusEntry, Transition, cell_name

_DELETED = "deleted"


class _Sample(NamedTuple):
    moment: Time
    timed: bool
    version: Observation
    reading: Reading | None

    @property
    def cell(self) -> str:
        return cell_name(self.reading.sync, self.reading.health) if self.reading else _DELETED


def add_history(view: Estate, entry: StatusEntry, window: Window) -> None:
    identity, since, end = entry.object.identity, window.since, window.until
    samples = _entered(view, identity, window)
    gaps = _merged([(gap.start, gap.end) for gap in view.gaps() if gap.hides(identity)])
    spent: Counter[str] = Counter()
    unobserved = 0
    for sample, following in zip(samples, [*samples[1:], None], strict=False):
        until = following.moment if following else end
        if since is not None and following and following.moment <= since:
            continue
        start, watched = max(sample.moment, since or 0), None
        if sample.timed and until is not None and (following is None or following.timed):
            hidden = sum(max(0, min(until, b) - max(start, a)) for a, b in gaps)
            watched = max(0, until - start - hidden)
            spent[sample.cell] += watched
            unobserved += hidden
        entry.transitions.append(
            Transition(
                time=maybe_datetime(sample.moment if sample.timed else None),
                bounds=TimeBounds.of(sample.version) if _is_recalled(sample) else None,
                cell=sample.cell,
                sync=sample.reading.sync if sample.reading else None,
                health=sample.reading.health if sample.reading else None,
                resource_version=sample.version.resource_version or None,
                seconds=None if watched is None else watched / SECOND,
                after_gap=any(a < sample.moment <= b + SECOND for a, b in gaps),
            )
        )
    entry.seconds_in_cell = {cell: span / SECOND for cell, span in spent.most_common()}
    entry.seconds_unobserved = unobserved / SECOND


def attach(entry: StatusEntry, changes: Sequence[PrecedingChange]) -> None:
    """Puts each change before the first transition that followed it."""
    timed = [(t.time, t) for t in entry.transitions if t.time]
    times = [time for time, _ in timed]
    for time, change in sorted(((c.time, c) for c in changes if c.time), key=lambda pair: pair[0]):
        if (index := bisect_left(times, time)) < len(timed):
            timed[index][1].preceded_by.append(change)


def _entered(view: Estate, identity: Identity, window: Window) -> list[_Sample]:
    """Each entry into a cell, back to that into the cell where the window begins."""
    start, reach = window.since, RUN_UP
    while True:
        samples = [
            next(run)
            for _, run in groupby(
                _samples(view, identity, start, window.until), lambda sample: sample.cell
            )
        ]
        if start is None or (samples[1:] and samples[1].moment <= (window.since or 0)):
            return samples
        start, reach = start - reach, reach * 8
        if start <= (view.census().start or start):
            start = None


def _samples(
    view: Estate, identity: Identity, start: Time | None, end: Time | None
) -> Iterator[_Sample]:
    """A reading for each version of the entry, and of the source that it is compared with."""
    versions = [v for v in view.history(identity, start) if end is None or v.moment <= end]
    sources = {source for version in versions if (source := view.compared_with(version))}
    others = [v for s in sources for v in view.history(s, start) if end is None or v.moment <= end]
    current, began = None, view.census().start or 0
    placed = ((at, v) for v in (*versions, *others) if (at := _place(v, began)) is not None)
    for moment, version in sorted(placed, key=itemgetter(0)):
        if version.identity == identity:
            current = version
        if current and current.type is not EventType.LEFT and (end is None or moment <= end):
            reading = None if current.gone else view.at(moment, nearest=True).reading(current)
            yield _Sample(moment, version.time is not None or version.recalled, current, reading)


def _is_recalled(sample: _Sample) -> bool:
    return sample.version.recalled and sample.moment != sample.version.listed_at


def _place(version: Observation, began: Time) -> Time | None:
    """Time in a cell counts from the recorder's start. A recalled version needs a time after it."""
    if not version.recalled:
        return version.moment
    if version.dated and version.moment > began:
        return version.moment
    return (
        version.listed_at or (version.gone and version.moment > began and version.deadline) or None
    )


def _merged(spans: list[tuple[Time, Time]]) -> list[tuple[Time, Time]]:
    merged: list[tuple[Time, Time]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
