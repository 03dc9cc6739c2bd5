"""Walks through an object's versions."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, takewhile

from forensics.evidence.observations import Observation
from forensics.evidence.timing import RUN_UP
from forensics.evidence.view import View
from forensics.kube.identity import Identity
from forensics.kube.times import Time

LONGEST_WALK = 200


def backwards(
    view: View, identity: Identity, moment: Time, since: Time | None = None
) -> Iterator[Observation]:
    """Those of every incarnation up to a moment, newest first. `since` is as in `View.history`."""
    history = view.history(identity, since)
    return _back(history, _count_by(history, moment))


def earlier(view: View, seen: Observation, since: Time | None = None) -> Iterator[Observation]:
    """A version and those of its incarnation before it, newest first."""
    history = view.history(seen.identity, since)
    end = _count_by(history, seen.moment)
    # Versions that are dated only to the second may share its moment, and have come after it.
    tied = range(_count_by(history, seen.moment - 1), end)
    own = (i for i in reversed(tied) if _key(history[i]) == _key(seen))
    return _of_incarnation(seen, _back(history, next(own, end - 1) + 1))


def recent(view: View, seen: Observation, moment: Time | None = None) -> Iterator[Observation]:
    """The same, for a short way. With a moment, it begins at the version of that time."""
    if moment is None:
        return islice(earlier(view, seen, seen.moment - RUN_UP), LONGEST_WALK)
    found = backwards(view, seen.identity, moment, moment - RUN_UP)
    return islice(_of_incarnation(seen, found), LONGEST_WALK)


def as_stored(view: View, version: Observation) -> Observation:
    """A version without the edits that a plan is trying on it."""
    return next(earlier(view, version, version.moment), version)


def first_of(view: View, last: Observation, alike: Callable[[Observation], bool]) -> Observation:
    """The oldest of the recent, like versions that end in `last`."""
    return [last, *takewhile(alike, recent(view, last))][-1]


def later(view: View, seen: Observation, moment: Time) -> Iterator[Observation]:
    """Those of a version's incarnation after a moment, oldest first."""
    history = view.history(seen.identity, moment)
    onwards = range(_count_by(history, moment), len(history))
    return _of_incarnation(seen, map(history.__getitem__, onwards))


def between(view: View, seen: Observation, start: Time, end: Time) -> Iterator[Observation]:
    """The version of its incarnation that was there just before `start`, and those up to `end`."""
    yield from islice(recent(view, seen, start - 1), 1)
    yield from takewhile(lambda version: version.moment <= end, later(view, seen, start - 1))


def _count_by(history: Sequence[Observation], moment: Time) -> int:
    return bisect_right(history, moment, key=lambda version: version.moment)


def _back(history: Sequence[Observation], end: int) -> Iterator[Observation]:
    return map(history.__getitem__, reversed(range(end)))


def _key(version: Observation) -> tuple[str, str, bool]:
    return version.uid, version.resource_version, version.gone


def _of_incarnation(seen: Observation, versions: Iterable[Observation]) -> Iterator[Observation]:
    """An export has no UID, and ends no walk."""
    for version in versions:
        if version.uid == seen.uid:
            yield version
        elif version.uid and seen.uid:
            return
