"""Since when a pause that was made by hand has been in force."""

from typing import NamedTuple

from forensics.evidence.observations import Observation, Source
from forensics.evidence.versions import earlier
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.paths import get
from forensics.kube.times import Time
from forensics.kube.values import ABSENT, same, without_empties
from forensics.reconcilers.base import ActivePause


class Onset(NamedTuple):
    #: It has been in force at least from then on. None if nothing dates it.
    since: Time | None
    #: The earliest version from which it has been there without a break.
    first: Observation
    #: The version before that, which lacks it.
    before: Observation | None = None
    #: It began at `since`, and not just by then.
    exact: bool = False


def onset(view: View, pause: ActivePause) -> Onset:
    first, before = _run(view, pause)
    if before and first.source in (Source.WATCH, Source.AUDIT) and first.dated:
        skipped = (first.generation or 0) - (before.generation or 0) > 1
        if not skipped and before.source is not Source.DUMP:
            return Onset(first.dated, first, before, exact=True)
    # An entry's time is that of its manager's last write to any field, so it is only a bound.
    bounds = [entry.time for entry in managed.holders_in(first.object, pause.path)]
    if not view.live or first.recalled:
        bounds.append(first.deadline)
    if first.generation == 1 and pause.path[:1] == ("spec",) and first.created:
        return Onset(first.created, first, exact=True)
    return Onset(min(filter(None, bounds), default=None), first, before)


def _run(view: View, pause: ActivePause) -> tuple[Observation, Observation | None]:
    first = holder = pause.holder
    for version in earlier(view, holder) if pause.path else ():
        if not (version.has_content_of(first) or _has(version, pause)):
            return first, version
        first = version
    return first, None


def _has(version: Observation, pause: ActivePause) -> bool:
    value = get(version.object, pause.path)
    if pause.entry is ABSENT:
        return same(value, get(pause.holder.object, pause.path))
    wanted = without_empties(pause.entry)
    return isinstance(value, list) and any(same(without_empties(e), wanted) for e in value)
