"""managedFields: which field manager holds which field."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

import orjson

from forensics.kube.paths import Key, Path, get
from forensics.kube.times import Time, parse_time
from forensics.kube.values import ABSENT, Object, mapping, mappings, string


class Entry(NamedTuple):
    manager: str
    operation: str
    subresource: str
    time: Time | None
    fields: Object

    @property
    def key(self) -> tuple[str, str, str]:
        return self.manager, self.operation, self.subresource

    def node(self, path: Path) -> Object | None:
        """This entry's fields under a path, or None if it holds nothing there."""
        node, depth = self.reach(path)
        return node if depth == len(path) else None

    def reach(self, path: Path) -> tuple[Object, int]:
        """The deepest node on the way to a path, and how many steps led to it."""
        node = self.fields
        for depth, step in enumerate(path):
            if isinstance(step, Key):
                child = next((v for k, v in node.items() if _key(k) == step), None)
            else:
                child = node.get(f"f:{step}")
            if not isinstance(child, dict):
                return node, depth
            node = child
        return node, len(path)

    def paths(self) -> Iterator[Path]:
        """Every field that this entry holds. A set (`v:`) counts as one field."""
        return _paths(self.fields, ())


def entries(obj: Object) -> list[Entry]:
    return [
        Entry(
            _text(entry.get("manager")),
            _text(entry.get("operation")),
            _text(entry.get("subresource")),
            parse_time(entry.get("time")),
            fields if isinstance(fields := entry.get("fieldsV1"), dict) else {},
        )
        for entry in mappings(obj, "metadata", "managedFields")
    ]


def holders(all_entries: list[Entry], path: Path) -> list[Entry]:
    """The entries that hold a field, something inside it, or the atomic value around it."""
    reached = [(entry, *entry.reach(path)) for entry in all_entries]
    if exact := [entry for entry, _, depth in reached if depth == len(path)]:
        return exact
    deepest = max((depth for _, _, depth in reached), default=0)
    around = [(entry, node) for entry, node, depth in reached if depth == deepest]
    # An empty node is an atomic value only if nobody holds anything inside it.
    if deepest == 0 or any(node for _, node in around):
        return []
    return [entry for entry, _ in around]


def holders_in(obj: Object, path: Path) -> list[Entry]:
    """Who holds a field. An absent one is held only as part of an atomic value around it."""
    if get(obj, path) is ABSENT and not get(obj, path[:-1]):
        return []
    return holders(entries(obj), path)


def touched(before: list[Entry], after: list[Entry]) -> list[Entry]:
    """The entries that a write added, moved in time, or gave more fields."""
    earlier = {entry.key: entry for entry in before}
    return [
        entry
        for entry in after
        if (old := earlier.get(entry.key)) is None
        or old.time != entry.time
        or _gained(old.fields, entry.fields)
    ]


def _gained(old: Object, new: Object) -> bool:
    return old != new and any(
        name not in old or (isinstance(node, dict) and _gained(mapping(old, name), node))
        for name, node in new.items()
    )


def key_names(all_entries: list[Entry], path: Path) -> tuple[str, ...] | None:
    """The fields that key the list at a path: () if it is one value, None if nobody holds it."""
    nodes = [node for entry in all_entries if (node := entry.node(path)) is not None]
    for node in nodes:
        for name in node:
            if key := _key(name):
                return tuple(field for field, _ in key.fields)
    return () if nodes else None


def last_write_time(obj: Object) -> Time | None:
    """The server's time of the last write that left one: the version is no older than this."""
    stamps = [_text(entry.get("time")) for entry in mappings(obj, "metadata", "managedFields")]
    return parse_time(max([string(obj, "metadata", "creationTimestamp"), *stamps]))


def last_stored(obj: Object, managers: Collection[str]) -> Time:
    """When one of these managers last stored a value; 0 if that left no time."""
    return max((entry.time or 0 for entry in entries(obj) if entry.manager in managers), default=0)


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


@lru_cache(maxsize=4096)
def _key(name: str) -> Key | None:
    if not name.startswith("k:"):
        return None
    try:
        fields = orjson.loads(name[2:])
    except orjson.JSONDecodeError:
        return None
    return Key.of(fields, tuple(fields)) if isinstance(fields, dict) and fields else None


def _paths(node: Object, path: Path) -> Iterator[Path]:
    if path and (not node or any(name[:2] not in ("f:", "k:") for name in node)):
        yield path
    for name, child in node.items():
        step = name[2:] if name.startswith("f:") else _key(name)
        if step is not None and isinstance(child, dict):
            yield from _paths(child, (*path, step))
