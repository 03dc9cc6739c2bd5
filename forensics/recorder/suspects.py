"""Tells cheaply which changes could undo an earlier one. When in doubt, it says that they could."""

from collections.abc import Callable
from dataclasses import dataclass

import orjson
from cachetools import LRUCache

from forensics.analysis.writes.author import CONTROL_PLANE
from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.diff import diff, without_stamps
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, overlap
from forensics.kube.values import Object, canonical_json, compact, dig, mappings
from forensics.reconcilers.registry import CHATTER, Registry

_LARGEST_KEPT = 16_000
_MOST_FIELDS = 32
_ANYONE = ""


@dataclass(slots=True)
class _Trail:
    #: The last version without status and stamps, or the hash of a large one.
    content: bytes | int
    entries: bytes
    #: Who has changed each field. The empty path stands for every field.
    writers: dict[Path, str]


class Suspects:
    def __init__(self, registry: Registry, is_managed: Callable[[Identity], bool]) -> None:
        self._registry, self._is_managed = registry, is_managed
        self._trails: dict[Identity, _Trail] = {}
        self._deleted: LRUCache[Identity, bool] = LRUCache(5_000)

    def could_undo(self, seen: Observation, *, has_past: bool) -> bool:
        """Give it each version in order. `has_past` says that earlier ones are recorded."""
        identity = seen.identity
        if identity.group_kind in CHATTER:
            return False
        if seen.out_of_sight:
            self._trails.pop(identity, None)
            self._deleted[identity] = True
            return False
        current = without_stamps(seen.object, status=False)
        raw = canonical_json(current)
        content = compact(raw) if len(raw) <= _LARGEST_KEPT else hash(raw)
        trail = self._trails.get(identity)
        if trail is None:
            has_past = has_past or bool(self._deleted.get(identity))
            writers: dict[Path, str] = {(): _ANYONE} if has_past else {}
            self._trails[identity] = _Trail(content, _entries(seen.object), writers)
            return has_past
        if content == trail.content:
            return False
        paths: list[Path] = [()]
        if isinstance(trail.content, bytes):
            changes = diff(orjson.loads(trail.content), current)
            kind = identity.group_kind
            paths = [c.path for c in changes if not self._registry.is_bookkeeping(kind, c.path)]
        before, trail.entries, trail.content = trail.entries, _entries(seen.object), content
        governed = self._is_managed(identity) or dig(current, "metadata", "ownerReferences")
        writer = _ANYONE if governed else self._writer(before, trail.entries)
        return _note(trail.writers, paths, writer)

    def _writer(self, old: bytes, new: bytes) -> str | None:
        """The one party that made a write. None if the entries stand still."""
        if old == new:
            return _ANYONE if new == b"[]" else None
        before, after = ({"metadata": {"managedFields": orjson.loads(raw)}} for raw in (old, new))
        moved = managed.touched(managed.entries(before), managed.entries(after))
        if len(moved) != 1:
            return _ANYONE
        # A reconciler's or an operator's objects share one name, as a client's users do.
        name = moved[0].manager
        known = self._registry.writing_as(name) or self._registry.programs.known(name)
        return _ANYONE if known and name not in CONTROL_PLANE else "/".join(moved[0].key)


def _note(writers: dict[Path, str], paths: list[Path], writer: str | None) -> bool:
    """Whether a field had been changed before, perhaps by someone else."""
    contested = False
    for path in paths:
        earlier = {name for known, name in writers.items() if overlap(known, path)}
        # Entries that stand still mean that whoever holds the field has written it again.
        name = writer if writer is not None else writers.get(path, _ANYONE)
        if earlier and (not name or earlier != {name}):
            contested, name = True, _ANYONE
        writers[path] = name
    if len(writers) > _MOST_FIELDS:
        writers.clear()
        writers[()] = _ANYONE
    return contested


def _entries(obj: Object) -> bytes:
    found = mappings(obj, "metadata", "managedFields")
    return compact(orjson.dumps([e for e in found if e.get("subresource") != "status"]))
