"""Reads replaced versions from etcd, which keeps them until it is compacted."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager

from forensics.evidence.horizons import Limit
from forensics.evidence.observations import EventType
from forensics.kube.kinds import KindInfo
from forensics.kube.resource_versions import number
from forensics.kube.values import Object
from forensics.sources.cluster.at_once import at_once
from forensics.sources.cluster.client import ApiError
from forensics.sources.cluster.connection import Connection, named
from forensics.sources.cluster.watch_cache import Event, version_of

#: Requests that one walk sends at once, and how often it waits for answers.
_WIDTH, _ROUNDS = 8, 8
# How far back to guess: for the rest of a burst of writes, and for an earlier object of the name.
_NEAR = (2, 4, 8, 16, 64, 256, 1024)
_FAR = tuple(4**power for power in range(1, _WIDTH + 1))


class Budget:
    """A number of requests, which several threads may share. It may be part of a larger one."""

    def __init__(
        self, requests: int, within: "Budget | None" = None, *, seconds: float = math.inf
    ) -> None:
        self._left, self._within = threading.Semaphore(requests), within
        self._deadline = time.monotonic() + seconds

    def take(self) -> bool:
        left = time.monotonic() < self._deadline and self._left.acquire(blocking=False)
        return left and (self._within is None or self._within.take())

    def end(self) -> None:
        self._deadline = 0


class ExactLists:
    """Of one kind. Safe to share between threads."""

    def __init__(
        self,
        connection: Connection,
        info: KindInfo,
        scrub: Callable[[Object], Object],
        selectors: Mapping[str, str],
        gate: AbstractContextManager[object],
    ) -> None:
        """`selectors` narrow a list that has no name. `gate` is held during each request."""
        self.kind, self._selectors, self._gate = info.kind, selectors, gate
        self._connection, self._info, self._scrub = connection, info, scrub
        #: The newest version that is known to be compacted.
        self.compacted = 0

    def at(
        self, version: int, namespace: str, name: str = "", keep: Callable[[Object], bool] = bool
    ) -> list[Object] | None:
        """The objects as they were at a version; None if that is compacted."""
        with self._gate:
            return None if version <= self.compacted else self._read(version, namespace, name, keep)

    def _read(
        self, version: int, namespace: str, name: str, keep: Callable[[Object], bool]
    ) -> list[Object] | None:
        query = {"resourceVersion": str(version), "resourceVersionMatch": "Exact"}
        query |= named(name) or self._selectors
        found: list[Object] = []
        try:
            for items, answered in self._connection.pages(self._info, namespace, query):
                later = any((version_of(item) or version + 1) > version for item in items)
                if later or number(answered) != version:
                    how = "with another version than it was asked for"
                    raise ApiError(self._connection.context, 200, how)
                found += map(self._scrub, filter(keep, items))
        except ApiError as error:
            if error.status != 410:
                raise
            self.compacted = max(self.compacted, version)
            return None
        return found


class Walk:
    """Back through one name's versions: a list just before a version shows the one it replaced.

    That takes a round trip a version. With `hurried`, it also guesses where earlier versions lie,
    and walks from all of them at once. A guess only saves time: each step is still read.
    """

    def __init__(
        self, lists: ExactLists, namespace: str, name: str, budget: Budget, *, hurried: bool
    ) -> None:
        self._lists, self._place, self._budget = lists, (namespace, name), budget
        self._hurried, self._rounds = hurried, 0
        self._states: dict[int, Object | None] = {}
        #: Newest first. The last is a first sighting, unless it is ADDED.
        self.events: list[Event] = []
        #: How many of them follow on from the start with no absence between. None is all.
        self.unbroken: int | None = None
        self.cause = ""

    def back_from(self, oldest: Event, stop: int = 0) -> Limit:
        """`events` then begins with `oldest`. It goes no further than a version up to `stop`."""
        self.events.append(oldest)
        return self._guarded(lambda: self._walk(stop))

    def back_from_absence(self, version: int) -> Limit:
        self._states[version], self.unbroken = None, 0
        return self._guarded(lambda: self._walk(0) if self._deletion(version) else Limit.CACHE)

    def _guarded(self, walk: Callable[[], Limit]) -> Limit:
        try:
            return walk()
        except ApiError as error:
            self.cause = error.cause
            return Limit.REFUSAL

    def _walk(self, stop: int) -> Limit:
        while (oldest := self.events[-1]).version > stop:
            before = oldest.version - 1
            if before not in self._states and before > self._lists.compacted:
                self._read([before, *self._guesses(before)])
            if before not in self._states:
                return Limit.COMPACTION if before <= self._lists.compacted else Limit.BOUND
            if obj := self._states[before]:
                self.events.append(Event(version_of(obj) or 0, EventType.MODIFIED, obj))
                continue
            self.events[-1] = oldest._replace(type=EventType.ADDED)
            if self.unbroken is None:
                self.unbroken = len(self.events)
            if not (self._hurried and self._deletion(before)):
                return Limit.CREATION
        return Limit.RESUMED

    def _guesses(self, before: int) -> list[int]:
        """None at first, since the first answer is most often that nothing is left."""
        if not (self._hurried and self._states):
            return []
        spans = [(version_of(obj) or 0, at) for at, obj in self._states.items() if obj]
        steps = sorted({low - 1 for low, _ in spans if low <= before}, reverse=True)
        further = (before - distance for distance in _NEAR)
        return [*steps, *(v for v in further if not any(a <= v <= b for a, b in spans))]

    def _deletion(self, absent: int) -> bool:
        """Adds the deletion of an earlier object of this name, if guessing finds one."""
        for stretch in (1, 2):
            if not self._last_present(absent):
                self._read(absent - stretch * distance for distance in _FAR)
        while present := self._last_present(absent):
            gone = min(version for version in self._states if version > present)
            if gone == present + 1:
                self.events.append(Event.deletion(self._states[present] or {}, gone))
                return True
            step = -((present - gone) // (_WIDTH + 1))
            if not self._read(range(present + step, gone, step)):
                break
        return False

    def _last_present(self, before: int) -> int:
        return max((at for at, obj in self._states.items() if obj and at < before), default=0)

    def _read(self, versions: Iterable[int]) -> bool:
        """One round. False if it learned nothing."""
        self._rounds += 1
        if self._hurried and self._rounds > _ROUNDS:
            return False
        new = (v for v in dict.fromkeys(versions) if v not in self._states)
        wanted = [v for v in new if v > self._lists.compacted][:_WIDTH]
        wanted = [v for v in wanted if self._budget.take()]
        answers = at_once(lambda at: self._lists.at(at, *self._place), wanted, _WIDTH)
        for version, found in zip(wanted, answers, strict=True):
            if found is not None:
                self._states[version] = found[0] if found else None
        return any(found is not None for found in answers)
