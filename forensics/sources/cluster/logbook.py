"""How far one watch can vouch for its kind: its coverage, its holes and its gaps."""

import threading
from dataclasses import replace

from forensics.evidence.narrowing import WHOLE
from forensics.evidence.observations import Access, Coverage, Gap
from forensics.evidence.timing import MARGIN
from forensics.kube.times import MILLISECOND, SECOND, Time, now
from forensics.sources.cluster.subscription import Subscription

# A connection that is quiet for this long has no backlog.
_QUIET = 50 * MILLISECOND
# A break that is mended sooner, with nothing lost, is not worth a mention.
_OUTAGE = 5 * SECOND


class Logbook:
    """Written by the watch's thread, and read by the one that stores."""

    def __init__(self, cluster: str, subscription: Subscription) -> None:
        self._cluster, self._subscription = cluster, subscription
        self._lock = threading.Lock()
        self._finished: list[Coverage | Gap] = []
        self._watched: Coverage | None = None
        self._gap: Gap | None = None
        self._gap_open = False
        self.hole: Coverage | None = None
        #: Every write up to here has been handed over.
        self.confirmed: Time = 0
        self._connected = False
        self._behind = True
        self._reading_since: Time | None = None

    def lost(self, reason: str, since: Time | None = None) -> None:
        """Opens a gap, which the next list closes."""
        with self._lock:
            self._close_watched()
            if since is None and self.confirmed:
                since = self.confirmed - MARGIN
            if self._gap is None and since is not None:
                kind, namespace = self._subscription[:2]
                self._gap = Gap(self._cluster, kind, namespace, since, since, reason)
            self._gap_open = True

    def listing(self, moment: Time) -> None:
        """The first page is here. The others show the same moment, however long they take."""
        with self._lock:
            self._gap_open = False
            if self._gap:
                self._gap = replace(self._gap, end=moment)

    def listed(self, moment: Time) -> None:
        with self._lock:
            self._close_hole(moment)
            self._finished += filter(None, [self._gap])
            self._gap, self.confirmed = None, moment
            self._watched = self._span(Access.WATCHED, moment)
        self.broken()

    def absent(self, *, certain: bool) -> None:
        """The kind is not served. Once that is `certain`, nothing more is being missed."""
        with self._lock:
            moment = now()
            if certain and self._gap:
                self._finished.append(replace(self._gap, end=moment))
                self._gap = None
            if self._gap is None:
                self.confirmed = moment
        self.refused(Access.NOT_SERVED, "")

    def connected(self) -> None:
        with self._lock:
            self._reading_since = moment = now()
            self._close_hole(moment)
            self._connected = True

    def heard(self, moment: Time) -> None:
        """All up to a line that arrived at this moment has been handed over."""
        if self._caught_up(moment):
            self._behind, self.confirmed = False, moment
        self._reading_since = now() if self._behind else moment

    def held_up(self) -> None:
        self._behind, self._reading_since = True, None

    def ended(self, *, in_full: bool) -> None:
        """The server ended the watch; `in_full` if it ran to its time unhindered."""
        if in_full:
            self._behind = False
        self.heard(now())
        self._connected = False

    def broken(self) -> None:
        self._connected, self._behind, self._reading_since = False, True, None

    def refused(self, access: Access, reason: str) -> None:
        with self._lock:
            moment = now()
            if self.hole is None or self.hole.access is not access:
                self._close_hole(moment)
                self.hole = self._span(access, moment, reason)

    def through(self, moment: Time) -> Time:
        """The time up to which nothing is outstanding, as far as can be told."""
        return moment if self._connected and self._caught_up(moment) else self.confirmed

    def entries(self, moment: Time) -> list[Coverage | Gap]:
        """What to store, once all that was handed over before this call is stored."""
        with self._lock:
            entries, self._finished = self._finished, []
            if self._watched:
                entries.append(replace(self._watched, end=self.through(moment)))
            if self._gap:
                entries.append(replace(self._gap, end=moment) if self._gap_open else self._gap)
            return [*entries, *self.stated_hole(moment)]

    def _caught_up(self, moment: Time) -> bool:
        since = self._reading_since
        return not self._behind or (since is not None and moment - since > _QUIET)

    def _span(self, access: Access, moment: Time, reason: str = "") -> Coverage:
        kind, namespace = self._subscription[:2]
        narrowing = WHOLE if access is Access.NOT_SERVED else self._subscription.narrowing
        return Coverage(self._cluster, kind, namespace, access, moment, moment, narrowing, reason)

    def _close_watched(self) -> None:
        if self._watched:
            self._finished.append(replace(self._watched, end=self.confirmed))
            self._watched = None

    def _close_hole(self, moment: Time) -> None:
        self._finished += self.stated_hole(moment)
        self.hole = None

    def stated_hole(self, moment: Time) -> list[Coverage]:
        hole = self.hole
        if hole is None or (self._watched and moment - hole.start < _OUTAGE):
            return []
        return [replace(hole, end=max(moment, hole.start))]
