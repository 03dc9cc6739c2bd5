"""Tells cheaply which changes could undo an earlier one. When in doubt, it says that they could."""

from collections.abc import Callable
from dataclasses import dataclass, field

import orjson
from cachetools import LRUCache

from forensics.evidence.observations import EventType, Observation
from forensics.kube.diff import diff, without_stamps
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, overlap
from forensics.kube.values import Object, canonical_json, dig, mappings
from forensics.reconcilers.registry import BUILT_IN as registry
from forensics.reconcilers.registry import CHATTER

_LARGEST_KEPT = 16_000
_MOST_FIELDS = 32
_ANYONE = ""


@dataclass(slots=True)
class _Trail:
    #: The last version without status and stamps, or the hash of a large one.
    content: bytes | int
    entries: bytes
    #: Who has changed each field. The empty path stands for every field.
    writers: dict[Path, str] = field(default_factory=dict)


class Suspects:
    def __init__(self, is_managed: Callable[[Identity], bool]) -> None:
        self._is_managed = is_managed
        self._trails: dict[Identity, _Trail] = {}
        self._deleted: LRUCache[Identity, bool] = LRUCache(5_000)

    def could_undo(self, seen: Observation, *, has_past: bool) -> bool:
        """Give it each version in order. `has_past` says that earlier ones are recorded."""
        identity = seen.identity
        if identity.group_kind in CHATTER:
            return False
        if seen.gone or seen.type is EventType.LEFT:
            self._trails.pop(identity, None)
            self._deleted[identity] = True
            return False
        current = without_stamps(seen.object, status=False)
        raw = canonical_json(current)
        content = raw if len(raw) <= _LARGEST_KEPT else hash(raw)
        trail = self._trails.get(identity)
        if trail is None:
            has_past = has_past or bool(self._deleted.get(identity))
            self._trails[identity] = _Trail(
                _compact(content), _entries(seen.object), {(): _ANYONE} if has_past else {}
            )
            return has_past
        if content == trail.content:
            return False
        paths: list[Path] = [()]
        if isinstance(trail.content, bytes):
            changes = diff(orjson.loads(trail.content), current)
            kind = identity.group_kind
            paths = [c.path for c in changes if not registry.is_bookkeeping(kind, c.path)]
        before, trail.entries, trail.content = (
            trail.entries,
            _entries(seen.object),
            _compact(content),
        )
        # One manager's writes are one party's, unless several reconcilers write under its name.
        governed = self._is_managed(identity) or dig(current, "metadata", "ownerReferences")
        return _note(trail.writers, paths, _ANYONE if governed else _writer(before, trail.entries))


def _compact(content: bytes | int) -> bytes | int:
    """orjson's results keep their whole buffer, which may be many times their length."""
    return bytes(memoryview(content)) if isinstance(content, bytes) else content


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
    """Each managedFields entry's name, with its time and the size of what it holds."""
    summary = {
        f"{entry.get('operation')}/{entry.get('subresource')}/{entry.get('manager')}": (
            entry.get("time"),
            len(orjson.dumps(entry.get("fieldsV1"))),
        )
        for entry in mappings(obj, "metadata", "managedFields")
        if entry.get("subresource") != "status"
    }
    return bytes(memoryview(orjson.dumps(summary)))


def _writer(old: bytes, new: bytes) -> str | None:
    """None if the entries stand still."""
    before, after = orjson.loads(old), orjson.loads(new)
    if before == after:
        return None if after else _ANYONE
    moved: list[str] = [
        name
        for name, (stamp, size) in after.items()
        if name not in before or stamp != before[name][0] or size > before[name][1]
    ]
    return moved[0] if len(moved) == 1 else _ANYONE
