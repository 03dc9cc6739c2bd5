"""Tells cheaply when a reconciler's own object is worth examining: it loops, or it is going."""

from collections.abc import Hashable, Iterator

from cachetools import LRUCache

from forensics.analysis.findings.sync_loops import ROUNDS
from forensics.evidence.observations import EventType, Observation
from forensics.kube.identity import EVENT, Identity
from forensics.reconcilers.base import Reapplies
from forensics.reconcilers.endings import is_going
from forensics.reconcilers.registry import Registry
from forensics.results.deletions import Deletion


class Parents:
    def __init__(self, registry: Registry) -> None:
        self._kinds, self._loops = set(registry.sync_kinds()), registry.having(Reapplies)
        self._alive: set[tuple[Identity, str]] = set()
        self._went: LRUCache[tuple[Identity, str], bool] = LRUCache(50_000)
        #: The mark of each parent's last apply, and how many this run has seen.
        self._applies: LRUCache[Identity, tuple[Hashable, int]] = LRUCache(50_000)

    def due(self, seen: Observation) -> list[Identity]:
        """Give it each version in order."""
        kind = seen.identity.group_kind
        if kind in self._kinds and self._starts_going(seen):
            return [seen.identity]
        asked = not seen.gone and (kind == EVENT or kind in self._kinds)
        return list(self._looping(seen)) if asked else []

    def saw_go(self, deletion: Deletion) -> bool:
        """This run saw the object before its deletion, and it is one that syncs others."""
        return (deletion.object.identity, deletion.object.uid or "") in self._went

    def _starts_going(self, seen: Observation) -> bool:
        key = seen.identity, seen.uid
        if not (is_going(seen) or seen.type is EventType.LEFT):
            self._alive.add(key)
        elif key in self._alive:
            self._alive.remove(key)
            self._went[key] = True
            return is_going(seen)
        return False

    def _looping(self, seen: Observation) -> Iterator[Identity]:
        """A looping object may never get a new version, so its parent's applies are counted."""
        for parent, mark in filter(None, (loop.tells_of(seen) for loop in self._loops)):
            last, number = self._applies.get(parent) or (None, 0)
            if mark != last:
                self._applies[parent] = mark, number + 1
                if number + 1 >= ROUNDS:
                    yield parent
