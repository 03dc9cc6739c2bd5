"""Short walks through one incarnation's versions."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from forensics.evidence.observations import Observation
from forensics.evidence.timing import RUN_UP
from forensics.evidence.view import View
from forensics.kube.times import Time

_LONGEST_WALK = 200


def earlier(view: View, seen: Observation, moment: Time | None = None) -> Iterator[Observation]:
    """The versions up to a moment, or up to `seen`, newest first."""
    history = view.history(seen.identity, (seen.moment if moment is None else moment) - RUN_UP)
    end = bisect_right(history, seen.moment if moment is None else moment, key=_moment)
    if moment is None and seen.recalled:
        # Several remembered versions may share its second, and some of them came after it.
        start = bisect_left(history, seen.moment, key=_moment)
        own = (i for i in range(start, end) if history[i].resource_version == seen.resource_version)
        end = next(own, end - 1) + 1
    for index in range(end - 1, max(end - _LONGEST_WALK, 0) - 1, -1):
        if history[index].uid != seen.uid:
            return
        yield history[index]


def later(view: View, seen: Observation, moment: Time) -> Iterator[Observation]:
    history = view.history(seen.identity, moment)
    for index in range(bisect_right(history, moment, key=_moment), len(history)):
        if history[index].uid != seen.uid:
            return
        yield history[index]


def _moment(version: Observation) -> Time:
    return version.moment
