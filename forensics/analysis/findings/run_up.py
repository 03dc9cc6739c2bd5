"""Which of an object's changes a query has to judge, so that its cost follows its window."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate, chain, pairwise

from forensics.analysis.findings.recreation import was_replaced
from forensics.analysis.writes.deltas import Delta
from forensics.analysis.writes.history import History
from forensics.evidence.query import Query, Window
from forensics.evidence.timing import RUN_UP
from forensics.kube.diff import Change
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, get, overlap
from forensics.kube.times import Time
from forensics.kube.values import same
from forensics.reconcilers.estate import Estate

#: However long ago, this many of a field's writes on each side are judged: two fights' worth.
CONTEXT = 8


def field_changes(history: History) -> Iterator[tuple[Delta, list[Change] | None]]:
    """Each version's changes; None where an incarnation begins afresh."""
    for delta in history.deltas:
        if delta.before is not None:
            yield delta, delta.changes
        elif delta.index and was_replaced(history, delta):
            # Deleting and creating in one sync is, to the fields, one more write.
            last = history.deltas[delta.index - 1].after
            yield delta, [] if delta.after.gone else delta.changes_from(last)
        else:
            yield delta, None


def _inside(moments: list[Time], window: Window) -> tuple[int, int]:
    end = len(moments) if window.until is None else bisect_right(moments, window.until)
    return 0 if window.since is None else bisect_left(moments, window.since), end


class RunUp:
    """An object's history, read far enough back for each field that changed in the window."""

    def __init__(self, view: Estate, identity: Identity, query: Query) -> None:
        self._query, self._around = query, query.window.widened(RUN_UP)
        #: For each such field, the first and last version to judge. None is all of everything.
        self._spans: dict[Path, range] | None = None
        #: The fields that have writes which are not judged.
        self.trimmed: set[Path] = set()
        self.history = History(view, identity, self._around.since)
        if (query.window or query.latest) and not self._choose():
            self.history = History(view, identity)
            self._choose()

    def judges(self, delta: Delta, path: Path) -> bool:
        return self._spans is None or any(
            delta.index in span and overlap(path, field) for field, span in self._spans.items()
        )

    def _choose(self) -> bool:
        """False if a field needs writes from before those that were read."""
        query, self._spans, self.trimmed = self._query, {}, set()
        changed: dict[Path, list[Delta]] = {}
        for delta, changes in field_changes(self.history):
            for change in changes or ():
                changed.setdefault(change.path, []).append(delta)
        for field, own in changed.items():
            if not any(query.window.admits(delta.after) for delta in own):
                continue
            near = {d.index: d for path, ds in changed.items() if overlap(path, field) for d in ds}
            writes = [near[index] for index in sorted(near)]
            first, last = self._bounds(self._moments(writes))
            # The first write that is judged needs the one that it replaced.
            if first <= 0 and self._changed_earlier(field):
                return False
            if first > 0 and len(own) == len(writes):
                first = max(first, self._fresh_start(field, writes))
            if first > 0 or last < len(writes):
                self.trimmed.add(field)
            judged = writes[max(first, 0) : last]
            self._spans[field] = range(judged[0].index, judged[-1].index + 1)
        return True

    def _moments(self, writes: list[Delta]) -> list[Time]:
        """A write that may lie in the window counts as in it."""
        window, versions = self._query.window, (delta.after for delta in writes)
        moments = (max(v.moment, (window.since or 0) * window.admits(v)) for v in versions)
        return list(accumulate(moments, max))

    def _bounds(self, moments: list[Time]) -> tuple[int, int]:
        """As a slice of a field's writes, which may reach beyond them."""
        latest = self._query.latest
        first, last = _inside(moments, self._query.window)
        earliest, furthest = _inside(moments, self._around)
        if latest is not None and last - first > latest:
            first = earliest = last - latest
        return min(first - CONTEXT, earliest), max(last + CONTEXT, furthest)

    def _fresh_start(self, field: Path, writes: list[Delta]) -> int:
        """The window's first write, if nothing in the window continues an earlier run; else 0.

        A person who replaces a controller's value is editing, whatever came before. And while the
        two take turns, none of their writes is a round of a fight.
        """
        first, last = _inside(self._moments(writes), self._query.window)
        if not first:
            return 0
        turns = (self.history.author(d, field).automatic for d in writes[first - 1 : last + 1])
        return first if all(a != b for a, b in pairwise(chain([False], turns))) else 0

    def _changed_earlier(self, field: Path) -> bool:
        history = self.history
        value = get(history.deltas[0].after.object, field)
        return any(not same(get(state.object, field), value) for state in history.earlier)
