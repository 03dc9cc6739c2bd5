"""How the recorder's clock, the API server's and the audit log's stand to each other."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from statistics import median_low
from typing import NamedTuple

from forensics.evidence.observations import AuditWrite, EventType, Observation, Source
from forensics.kube import managed
from forensics.kube.identity import Identity
from forensics.kube.times import MILLISECOND, SECOND, Time
from forensics.recording import schema
from forensics.recording.tables import Tables

_SAMPLE = 300
# Two estimates of the shift between clocks agree if they are this near: delivery times vary.
_TOLERANCE = 100 * MILLISECOND
# The largest shift that is looked for. Further apart, a request and a version are not compared.
_WIDEST_SKEW = 3600 * SECOND


class _Stamp(NamedTuple):
    """A watched write whose managedFields time moved."""

    identity: Identity
    manager: str
    stamped: Time
    seen: Time


class Clocks:
    def __init__(
        self,
        tables: Tables,
        cluster: str,
        writes: Callable[[Identity, Time, Time], Sequence[AuditWrite]],
    ) -> None:
        self._tables, self._cluster, self._writes = tables, cluster, writes

    @cached_property
    def recorder_offset(self) -> int | None:
        """Roughly how far the recorder ran ahead of the log, once `log_skew` is taken off it."""
        if self._paired:
            return median_low(self._paired)
        delays = [stamp.seen - stamp.stamped - SECOND // 2 for stamp in self._stamps]
        return median_low(delays) if delays else None

    @cached_property
    def log_skew(self) -> int:
        """How far a log without bodies runs ahead of managedFields, as an exporter's times may.

        A log of another hour can hold a like incident, so nearly every write has to line up.
        """
        if self._paired or not self._stamps:
            return 0
        times = [time for stamp in self._stamps for time in (stamp.seen, stamp.stamped)]
        span = min(times) - _WIDEST_SKEW, max(times) + _WIDEST_SKEW
        of_object = cache(lambda identity: self._writes(identity, *span))
        of_manager = cache(
            lambda identity, name: [w for w in of_object(identity) if name.startswith(w.manager)]
        )
        logged = [(stamp, of_manager(stamp.identity, stamp.manager)) for stamp in self._stamps]
        in_step = sum(
            any(w.received - SECOND < stamp.stamped <= w.completed for w in writes)
            for stamp, writes in logged
        )
        if in_step * 2 >= sum(bool(writes) for _, writes in logged):
            return 0
        votes = sorted(
            (write.completed - stamp.seen, number)
            for number, (stamp, writes) in enumerate(logged)
            for write in writes
            if abs(write.completed - stamp.seen) < _WIDEST_SKEW
        )
        scored = sorted(_agreeing(votes), reverse=True)
        if not scored:
            return 0
        support, low, high = scored[0]
        best = votes[low:high]
        shift, seen = best[len(best) // 2][0], [logged[number][0].seen for _, number in best]
        rival = next((n for n, i, _ in scored if abs(votes[i][0] - shift) > SECOND), 0)
        # One burst proves nothing, since a controller reacts alike every time.
        bursts = max(seen) - min(seen) > 3 * _TOLERANCE
        convincing = bursts and support >= max(3, 0.9 * len(logged), rival + 1)
        return self._against_stamps(shift) if convincing else 0

    def _against_stamps(self, shift: int) -> int:
        """Turns a shift against the recorder's clock into one against the server's."""
        delays = [stamp.seen - stamp.stamped for stamp in self._stamps]
        low, high = max(delays) - SECOND - _TOLERANCE, min(delays) + _TOLERANCE
        skew = shift + (0 if low <= 0 <= high else (low + high) // 2)
        whole = round(skew / SECOND) * SECOND
        return whole if abs(skew - whole) < _TOLERANCE else skew

    @cached_property
    def _paired(self) -> list[int]:
        """From versions that both the watch and the audit log hold."""
        audit, watch = map(schema.SOURCES.index, (Source.AUDIT, Source.WATCH))
        db = self._tables.db
        if not {audit, watch} <= {source for (source,) in db.execute("SELECT source FROM tally")}:
            return []
        rows = db.execute(
            "SELECT w.moment - a.moment FROM observations a "
            "CROSS JOIN observations w USING (object, resource_version) "
            "CROSS JOIN objects o ON o.id = a.object "
            "WHERE a.source = ? AND w.source = ? AND w.timed = 1 AND w.type = ? AND o.cluster = ? "
            "LIMIT ?",
            (audit, watch, schema.TYPES.index(EventType.MODIFIED), self._cluster, _SAMPLE),
        )
        return [delay for (delay,) in rows]

    @cached_property
    def _stamps(self) -> list[_Stamp]:
        streamed = self._tables.observations(
            "v.object IN (SELECT w.object FROM observations w "
            "CROSS JOIN objects p ON p.id = w.object WHERE w.source = ?1 AND w.type = ?2 "
            "AND w.timed = 1 AND p.cluster = ?3 AND p.kind != 'Event' LIMIT ?4) AND v.source <= ?5",
            schema.SOURCES.index(Source.WATCH),
            schema.TYPES.index(EventType.MODIFIED),
            self._cluster,
            _SAMPLE,
            schema.SOURCES.index(Source.LIST),
        )
        latest: dict[Identity, Observation] = {}
        found: list[_Stamp] = []
        for after in (version for version in streamed if not version.recalled):
            before, latest[after.identity] = latest.get(after.identity), after
            if before and after.type is EventType.MODIFIED and after.time is not None:
                moved = managed.touched(*(managed.entries(v.object) for v in (before, after)))
                if len(moved) == 1 and moved[0].time:
                    found.append(
                        _Stamp(after.identity, moved[0].manager, moved[0].time, after.time)
                    )
            if len(found) == _SAMPLE:
                break
        return found


def _agreeing(votes: list[tuple[int, int]]) -> Iterator[tuple[int, int, int]]:
    """For each run of shifts within the tolerance: how many stamps vote in it, and its bounds."""
    voters: Counter[int] = Counter()
    high = 0
    for low, (shift, voter) in enumerate(votes):
        while high < len(votes) and votes[high][0] <= shift + _TOLERANCE:
            voters[votes[high][1]] += 1
            high += 1
        yield len(voters), low, high
        voters[voter] -= 1
        if not voters[voter]:
            del voters[voter]
