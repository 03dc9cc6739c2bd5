"""Keeps count of a run, and says when the recording starts or stops lacking something."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from cachetools import LRUCache

from forensics.evidence.holes import describe_holes
from forensics.evidence.observations import Access, Coverage, Gap
from forensics.kube.times import SECOND, Time, now, to_datetime
from forensics.recorder.alerts import Alerts
from forensics.recorder.ledger import Ledger
from forensics.recorder.listener import RecordListener
from forensics.recorder.pause_watch import PauseWatch
from forensics.results.recorder import RecorderStatus
from forensics.sources.cluster.follower import Follower
from forensics.sources.cluster.stream import Stream


class Progress:
    def __init__(
        self, path: Path, started: Time, ledger: Ledger, alerts: Alerts, listener: RecordListener
    ) -> None:
        self._path, self._started = path, started
        self._ledger, self._alerts, self._listener = ledger, alerts, listener
        self._gaps = 0
        self._announced = False
        self._known_gaps: LRUCache[tuple[object, ...], bool] = LRUCache(10_000)
        self._untold: dict[tuple[str, str], set[str]] = {}
        self._holes: list[Coverage] = []
        #: For other threads to read, with the time at which it was made.
        self.latest: tuple[RecorderStatus, Time] | None = None
        self.listening: str | None = None
        self.looks_back = False
        self.tally = alerts.tally
        self.pauses: PauseWatch | None = None

    def announce(self, status: RecorderStatus) -> None:
        self._listener.ready(status)
        self._announced = True

    def note(self, entries: Iterable[Coverage | Gap]) -> None:
        for gap in entries:
            if isinstance(gap, Gap):
                key = gap.cluster, gap.kind, gap.namespace, gap.start
                if not self._known_gaps.get(key):
                    self._known_gaps[key] = True
                    self._gaps += 1
                    kind = gap.kind.kind if gap.kind else "every kind"
                    self._untold.setdefault((gap.cluster, gap.reason), set()).add(kind)

    def update(self, followers: Sequence[Follower], *, ready: bool) -> RecorderStatus:
        moment = now()
        streams = [stream for follower in followers for stream in follower.streams.values()]
        holes = [hole for follower in followers for hole in follower.holes(moment)]
        holes = [hole for hole in holes if hole.access is not Access.NOT_SERVED]
        heard = [s.logbook.through(moment) for s in streams if s.resumable and s.running]
        watched = [stream.subscription for stream in streams if _is_watched(stream, moment)]
        status = RecorderStatus(
            recording=str(self._path),
            started=to_datetime(self._started),
            seconds=(moment - self._started) / SECOND,
            ready=ready,
            clusters=[follower.name for follower in followers],
            kinds=len({subscription.kind for subscription in watched}),
            namespaces=sorted({subscription.namespace for subscription in watched} - {""}),
            objects=self._ledger.objects,
            observations=self._ledger.stored,
            recalled=self._ledger.recalled,
            reverts=self._alerts.reverts,
            overwrites=self._alerts.overwrites,
            fights=self._alerts.fights,
            sync_loops=self._alerts.sync_loops,
            deletions=self._alerts.deletions,
            gaps=self._gaps,
            lag_seconds=(moment - min(filter(None, heard), default=moment)) / SECOND,
            size_bytes=sum(self._sizes()),
            holes=describe_holes(holes, fleet=len(followers) > 1, ongoing=True),
            forbidden_kinds=len(
                {h.kind for h in holes if h.access is Access.FORBIDDEN and not h.namespace}
            ),
            listening=self.listening,
        )
        if self._announced:
            self._tell(holes, fleet=len(followers) > 1)
        self._holes, self.latest = holes, (status, moment)
        return status

    def _tell(self, holes: list[Coverage], *, fleet: bool) -> None:
        before, after = ({_place(h): h for h in spans} for spans in (self._holes, holes))
        for word, these, others in (("Now", after, before), ("No longer", before, after)):
            changed = [hole for place, hole in these.items() if place not in others]
            for line in describe_holes(changed, fleet=fleet, ongoing=True):
                self._listener.notice(f"{word} {line}.")
        for (cluster, reason), kinds in self._untold.items():
            where = f" of {cluster}" if fleet else ""
            rest = " `forensics info` shows what a look back leaves of it." * self.looks_back
            self._listener.notice(f"A gap in {', '.join(sorted(kinds))}{where}: {reason}.{rest}")
        self._untold.clear()

    def _sizes(self) -> Iterator[int]:
        for path in (self._path, Path(f"{self._path}-wal")):
            with suppress(OSError):
                yield path.stat().st_size


def _is_watched(stream: Stream, moment: Time) -> bool:
    return stream.resumable and not stream.logbook.stated_hole(moment)


def _place(hole: Coverage) -> tuple[object, ...]:
    return hole.cluster, hole.kind, hole.namespace, hole.access
