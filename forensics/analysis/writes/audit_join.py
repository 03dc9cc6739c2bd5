"""Finds the audit log's request behind each version of an object.

With bodies, the response's resourceVersion says which. Without, a request has to fit by manager,
time and order. The log also holds no-op requests, so where two fit, both are kept.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

from forensics.analysis.writes.deltas import Delta
from forensics.evidence.observations import AuditWrite, Source
from forensics.evidence.timing import JITTER, LONGEST_REQUEST, STREAM_SKEW
from forensics.kube import managed
from forensics.kube.times import SECOND, Time, parse_time
from forensics.kube.values import dig
from forensics.reconcilers.registry import Registry

_NEIGHBOURS = 4
# A request is received before its version is seen, so one received this much later is another's.
_LATEST_START = 4 * JITTER
# A tie is broken by time only if every other request is this many tolerances away.
_CLEAR_MARGIN = 5


def _made_as(write: AuditWrite, entry: managed.Entry) -> bool:
    return entry.subresource in ("", write.subresource) and write.manager == entry.manager


def could_leave(write: AuditWrite, entry: managed.Entry, registry: Registry) -> bool:
    """Whether a request could have left an entry. Some logs leave out `fieldManager`."""
    if write.field_manager or entry.subresource not in ("", write.subresource):
        return _made_as(write, entry)
    reconciler = registry.writing_as(entry.manager)
    return entry.manager.lower().startswith(write.agent.lower()) or (
        reconciler is not None and reconciler is registry.writing_as(write.agent)
    )


def by_stamp(
    writes: Sequence[AuditWrite], entry: managed.Entry, registry: Registry
) -> list[AuditWrite]:
    """The requests that an entry's manager had in flight in the second of its time."""
    if entry.time is None:
        return []
    return _of_manager(_in_flight(writes, entry.time, entry.time + SECOND - 1), entry, registry)


def join(
    deltas: Sequence[Delta], writes: Sequence[AuditWrite], offset: int | None, registry: Registry
) -> dict[int, list[AuditWrite]]:
    """The requests that fit each delta, by its index. `offset` is the cluster's rough one."""
    joined = _by_version(deltas, writes, offset, registry)
    blind = [write for write in writes if not write.resource_version]
    if blind:
        rest = [s for s in deltas if s.index not in joined and _is_one_write(s)]
        joined |= _Matching(deltas, rest, blind, joined, offset, registry).solve()
    return joined


def _is_one_write(delta: Delta) -> bool:
    return delta.streamed or delta.is_creation or (delta.after.derived and delta.starts_deletion)


def _by_version(
    deltas: Sequence[Delta], writes: Sequence[AuditWrite], offset: int | None, registry: Registry
) -> dict[int, list[AuditWrite]]:
    answered: dict[str, list[AuditWrite]] = {}
    for write in writes:
        if write.resource_version and write.prior_version != write.resource_version:
            answered.setdefault(write.resource_version, []).append(write)
    joined = {}
    for delta in deltas:
        version = delta.after
        found = [
            w for w in answered.get(version.resource_version, ()) if w.uid in ("", version.uid)
        ]
        if delta.starts_deletion:
            # A Pod is marked and removed by one request, which answers with the later version.
            following = deltas[delta.index + 1 : delta.index + 2]
            found += [
                w
                for s in following
                if s.after.gone
                for w in answered.get(s.after.resource_version, ())
            ]
            found = [write for write in found if write.verb == "delete"]
        elif found and delta.streamed and delta.signature:
            found = _of_manager(found, delta.signature, registry)
        if version.source is Source.WATCH and version.time is not None:
            found = [w for w in found if w.received <= version.time - (offset or 0) + SECOND]
        # A no-op is answered with the version that it found, so it cannot have ended first.
        if found:
            joined[delta.index] = [w for w in found if w.received <= found[0].completed]
    return joined


def _of_manager(
    writes: Sequence[AuditWrite], entry: managed.Entry, registry: Registry
) -> list[AuditWrite]:
    exact = [write for write in writes if _made_as(write, entry)]
    return exact or [write for write in writes if could_leave(write, entry, registry)]


def _in_flight(writes: Sequence[AuditWrite], start: Time, end: Time) -> list[AuditWrite]:
    low = bisect_left(writes, start, key=lambda write: write.completed)
    high = bisect_left(writes, end + LONGEST_REQUEST, key=lambda write: write.completed)
    return [write for write in writes[low:high] if write.received <= end]


class _Matching:
    def __init__(
        self,
        deltas: Sequence[Delta],
        open_deltas: list[Delta],
        writes: list[AuditWrite],
        joined: dict[int, list[AuditWrite]],
        offset: int | None,
        registry: Registry,
    ) -> None:
        self._registry = registry
        self._deltas, self._open, self._writes, self._offset = deltas, open_deltas, writes, offset
        self._stamped = {s.index: self._by_own_time(s) for s in open_deltas}
        sure = {**joined, **{i: found for i, found in self._stamped.items() if found}}
        # How long after the log's time the recorder saw a version: clock offset plus lag.
        # A list shows a version of any age.
        self._delays = [
            (index, seen - found[0].completed)
            for index, found in sorted(sure.items())
            if len(found) == 1
            and deltas[index].after.source is not Source.LIST
            and (seen := deltas[index].after.time) is not None
        ]

    def solve(self) -> dict[int, list[AuditWrite]]:
        fits = {delta.index: found for delta in self._open if (found := self._candidates(delta))}
        _narrow(fits)
        for tie_break in (self._without_bookkeepers, self._on_time):
            for index, found in fits.items():
                if len(found) > 1:
                    fits[index] = tie_break(self._deltas[index], found) or found
            _narrow(fits)
        return {index: found for index, found in fits.items() if found}

    def _by_own_time(self, delta: Delta) -> list[AuditWrite] | None:
        """What fits by the server's own time in the object; None if the delta left none."""
        if delta.starts_deletion:
            metadata = delta.after.object.get("metadata")
            asked = parse_time(dig(metadata, "deletionTimestamp"))
            if asked is None or dig(metadata, "deletionGracePeriodSeconds"):
                return None
            return [
                w for w in _in_flight(self._writes, asked, asked + SECOND) if w.verb == "delete"
            ]
        if delta.signature is None or delta.signature.time is None:
            return None
        # A write to managedFields itself, as in a takeover, leaves its manager's old time.
        if before := delta.before:
            latest = managed.last_write_time(before.object) or 0
            idle = delta.only_status and not delta.signature.subresource
            idle = idle and before.object.get("status") == delta.after.object.get("status")
            if delta.signature.time < latest or (idle and delta.signature.time == latest):
                return None
        return [
            w
            for w in by_stamp(self._writes, delta.signature, self._registry)
            if _can_make(w, delta)
        ]

    def _candidates(self, delta: Delta) -> list[AuditWrite]:
        stamped, expected = self._stamped[delta.index], self._expected(delta)
        if stamped is not None:
            latest = expected[0] + expected[1] + _LATEST_START if expected else None
            return [write for write in stamped if latest is None or write.received <= latest]
        if expected:
            start, end = (
                expected[0] - expected[1] - STREAM_SKEW,
                expected[0] + expected[1] + _LATEST_START,
            )
        else:
            start, end = self._between_stamps(delta)
        found = [w for w in _in_flight(self._writes, start, end) if _can_make(w, delta)]
        return _of_manager(found, delta.signature, self._registry) if delta.signature else found

    def _expected(self, delta: Delta) -> tuple[Time, int] | None:
        """When the log should have this write, and how far that may be out."""
        seen = delta.after.time
        if seen is None:
            return None
        if delta.after.derived:
            return seen - (self._offset or 0), 0
        place = bisect_left(self._delays, (delta.index,))
        near = [d for _, d in self._delays[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS]]
        if near:
            return seen - median_low(near), median_low(near) - min(near)
        return None if self._offset is None else (seen - self._offset, SECOND)

    def _between_stamps(self, delta: Delta) -> tuple[Time, Time]:
        start = managed.last_write_time(delta.after.object) or 0
        later = (s.signature.time for s in self._deltas[delta.index + 1 :] if s.signature)
        return start, next(filter(None, later), self._writes[-1].completed) + SECOND

    def _without_bookkeepers(self, delta: Delta, found: list[AuditWrite]) -> list[AuditWrite]:
        idle = self._registry.bookkeepers(delta.after.identity.group_kind) if delta.changes else ()
        return [write for write in found if write.manager not in idle]

    def _on_time(self, delta: Delta, found: list[AuditWrite]) -> list[AuditWrite]:
        """One request that the recorder's time points at, with every other far from it."""
        expected = self._expected(delta)
        if expected is None or len(self._delays) < 2:
            return found
        moment, tolerance = expected[0], expected[1] + JITTER
        apart = [max(w.received - moment, moment - w.completed, 0) for w in found]
        if sum(distance <= _CLEAR_MARGIN * tolerance for distance in apart) != 1:
            return found
        return [
            write for write, distance in zip(found, apart, strict=True) if distance <= tolerance
        ]


def _can_make(write: AuditWrite, delta: Delta) -> bool:
    if (write.verb == "delete") != delta.starts_deletion or write.uid not in ("", delta.after.uid):
        return False
    if write.verb == "delete":
        return True
    if delta.before is None:
        return write.verb == "create" or write.code == 201
    if write.verb == "create" or write.prior_version not in ("", delta.before.resource_version):
        return False
    return write.subresource != "status" or all(c.path[0] != "spec" for c in delta.changes)


def _narrow(fits: dict[int, list[AuditWrite]]) -> None:
    """Drops requests that another version needs, or that would put two versions out of order."""
    changed = True
    while changed:
        size = sum(map(len, fits.values()))
        taken = {id(found[0]) for found in fits.values() if len(found) == 1}
        for index, found in fits.items():
            if len(found) > 1:
                fits[index] = [write for write in found if id(write) not in taken] or found
        pairs = list(pairwise(fits))
        for a, b in (*pairs, *reversed(pairs)):
            earlier, later = fits[a], fits[b]
            if len(earlier) == len(later) == 1 and earlier[0] is later[0]:
                continue
            fits[a] = [x for x in earlier if any(_may_precede(x, y) for y in later)] or earlier
            fits[b] = [y for y in later if any(_may_precede(x, y) for x in earlier)] or later
        changed = sum(map(len, fits.values())) < size
    # One request made one version, so two versions that need the same one both stay unnamed.
    needed = [id(found[0]) for found in fits.values() if len(found) == 1]
    if len(set(needed)) < len(needed):
        counts = Counter(needed)
        for index, found in fits.items():
            if len(found) == 1 and counts[id(found[0])] > 1:
                fits[index] = []


def _may_precede(a: AuditWrite, b: AuditWrite) -> bool:
    return a is not b and a.received <= b.completed
