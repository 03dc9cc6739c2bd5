"""Follows a kind's objects further back than its watch cache reaches, as far as that pays."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from forensics.evidence.horizons import Limit
from forensics.evidence.observations import EventType
from forensics.kube import managed
from forensics.kube.identity import POD, GroupKind, Identity
from forensics.kube.times import Time, parse_time
from forensics.kube.values import Object, dig, string
from forensics.sources.cluster.at_once import at_once
from forensics.sources.cluster.client import ApiError
from forensics.sources.cluster.exact_lists import Budget, ExactLists, Walk
from forensics.sources.cluster.watch_cache import Event, version_of

_WALKS_AT_ONCE = 8
#: So that one object that never rests leaves requests for the others.
_WALK_REQUESTS = 50
#: Lists of the whole kind, and the objects that they may hold together.
_SAMPLES, _SAMPLED_OBJECTS = 10, 3_000
_NEAREST = 16


def promise(obj: Object) -> Time:
    """When an object may last have been edited; 0 if it shows no write since its creation."""
    entries = [e for e in managed.entries(obj) if e.fields.keys() - {"f:status"}]
    last = managed.last_write_time(obj) or 0
    edited = max((entry.time or last for entry in entries), default=last)
    born = parse_time(dig(obj, "metadata", "creationTimestamp"))
    untouched = len(entries) < 2 and edited == born
    return 0 if untouched and dig(obj, "metadata", "generation") in (None, 1) else edited


def uid_of(obj: Object) -> str:
    return string(obj, "metadata", "uid")


class BeyondCache:
    """Adds earlier events to the front of `runs`, down to the version `stop`."""

    def __init__(
        self,
        lists: ExactLists,
        budget: Budget,
        cluster: str,
        runs: dict[Identity, list[Event]],
        stop: int,
    ) -> None:
        self._lists, self._budget, self._cluster = lists, budget, cluster
        self._runs, self._stop = runs, stop

    def read(self, start: int, namespace: str, name: str, present: Collection[str]) -> None:
        """The cache has the events after `start`. `present` has the UIDs that are listed."""
        gone: list[tuple[Event, int]] = []
        with suppress(ApiError):
            gone += self._gone(start, namespace, name, present)
        unfinished = [
            i for i, run in self._runs.items() if not run[0].creates and _pays(i.group_kind)
        ]
        # Those that were edited last go first: the first that is compacted spares older ones.
        unfinished.sort(key=lambda identity: -promise(self._runs[identity][-1].object))
        at_once(self._extend, unfinished, _WALKS_AT_ONCE)
        for run in at_once(lambda pair: self._last_days(*pair), gone, _WALKS_AT_ONCE):
            if run:
                self._runs.setdefault(Identity.of(self._cluster, run[0].object), [])[:0] = run

    def _gone(
        self, start: int, namespace: str, name: str, present: Collection[str]
    ) -> Iterator[tuple[Event, int]]:
        """Each object that only an earlier list of the kind has, and a version that lacks it."""
        known = {uid_of(event.object) for run in self._runs.values() for event in run}
        pays = _pays(self._lists.kind)

        def is_new(obj: Object) -> bool:
            return pays and uid_of(obj) not in present and uid_of(obj) not in known

        def is_replaced(obj: Object) -> bool:
            run = self._runs.get(Identity.of(self._cluster, obj))
            return bool(run and (version_of(obj) or 0) < run[0].version)

        allowed = min(_SAMPLES if pays else 1, _SAMPLED_OBJECTS // max(len(present), 1))
        low, high, version, distance = max(self._stop - 1, 0), start, start, _NEAREST
        for _ in range(allowed):
            if version <= max(low, self._lists.compacted) or not self._budget.take():
                return
            objects = self._lists.at(
                version, namespace, name, is_replaced if version == start else is_new
            )
            for obj in objects or ():
                if version == start:
                    replaced = Event(version_of(obj) or 0, EventType.MODIFIED, obj)
                    self._runs[Identity.of(self._cluster, obj)].insert(0, replaced)
                else:
                    known.add(uid_of(obj))
                    yield Event(version, EventType.MODIFIED, obj), high
            low, high = (version, high) if objects is None else (low, version)
            # Ever further back, and then towards the compaction.
            version, distance = max(start - distance, self._stop), distance * 4
            if not low < version < high:
                if high - low < _NEAREST:
                    return
                version = (low + high) // 2

    def _extend(self, identity: Identity) -> None:
        run = self._runs[identity]
        run[:1] = self._walk(identity, run[0], Budget(_WALK_REQUESTS, self._budget))

    def _last_days(self, seen: Event, absent: int) -> list[Event]:
        """Of an object that was there at `seen.version`, and no longer at `absent`."""
        identity = Identity.of(self._cluster, seen.object)
        budget, there, last = Budget(_WALK_REQUESTS, self._budget), seen.version, seen.object
        while absent - there > 1:
            middle, found = (there + absent) // 2, None
            with suppress(ApiError):
                if budget.take():
                    found = self._lists.at(middle, identity.namespace, identity.name)
            if found is None:
                return []
            if found and uid_of(found[0]) == uid_of(last):
                there, last = middle, found[0]
            else:
                absent = middle
        before = Event(version_of(last) or 0, EventType.MODIFIED, last)
        return [*self._walk(identity, before, budget), Event.deletion(last, absent)]

    def _walk(self, identity: Identity, oldest: Event, budget: Budget) -> list[Event]:
        walk = Walk(self._lists, identity.namespace, identity.name, budget, hurried=False)
        if walk.back_from(oldest, self._stop) is Limit.REFUSAL:
            self._budget.end()
        return walk.events[::-1]


def _pays(kind: GroupKind) -> bool:
    """Pods are most of a cluster's writes, and are replaced rather than edited."""
    return kind != POD
