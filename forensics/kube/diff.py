"""The fields that differ between two versions of an object."""

from functools import cached_property
from typing import Any, NamedTuple

from forensics.kube import lists, managed
from forensics.kube.paths import Path, put
from forensics.kube.schema import STAMPS
from forensics.kube.tokens import incomparable
from forensics.kube.values import ABSENT, Object, mapping, same


class Change(NamedTuple):
    path: Path
    old: Any
    new: Any
    #: Only a list's order changed, or whether a map without labels is there at all.
    cosmetic: bool = False


def diff(old: Object, new: Object, *, status: bool = True) -> list[Change]:
    """Changes in document order, leaving out the server's stamps and, if asked, `status`."""
    walk = _Walk(old, new)
    walk.compare((), without_stamps(old, status=status), without_stamps(new, status=status))
    return walk.changes


def apply(obj: Object, changes: list[Change]) -> Object:
    for change in changes:
        obj = put(obj, change.path, change.new)
    return obj


def without_stamps(obj: Object, *, status: bool = True) -> Object:
    kept = {name: value for name, value in obj.items() if status or name != "status"}
    if metadata := mapping(obj, "metadata"):
        kept["metadata"] = {k: v for k, v in metadata.items() if k not in STAMPS}
    return kept


class _Walk:
    def __init__(self, old: Object, new: Object) -> None:
        self._versions = old, new
        self.changes: list[Change] = []

    @cached_property
    def _entries(self) -> list[managed.Entry]:
        return [entry for version in self._versions for entry in managed.entries(version)]

    def compare(self, path: Path, old: Any, new: Any) -> None:
        if same(old, new):
            return
        if isinstance(old, dict) and isinstance(new, dict):
            self._children(path, old, new)
        elif _is_label_map(path) and all(v is ABSENT or isinstance(v, dict) for v in (old, new)):
            self._children(path, old or {}, new or {})
            if not new:
                self.changes.append(Change(path, old, new, cosmetic=True))
        elif not (
            (isinstance(old, list) and isinstance(new, list) and self._list(path, old, new))
            or incomparable(old, new)
        ):
            self.changes.append(Change(path, old, new))

    def _children(self, path: Path, old: dict[Any, Any], new: dict[Any, Any]) -> None:
        for step in old | new:
            self.compare((*path, step), old.get(step, ABSENT), new.get(step, ABSENT))

    def _list(self, path: Path, old: list[Any], new: list[Any]) -> bool:
        names = lists.key_names(path, self._entries)
        before, after = lists.keyed(old, names), lists.keyed(new, names)
        if before is None or after is None:
            return False
        self._children(path, before, after)
        if [key for key in before | after if key in after] != list(after):
            self.changes.append(Change(path, old, new, cosmetic=True))
        return True


def _is_label_map(path: Path) -> bool:
    return path[-2:] in (("metadata", "labels"), ("metadata", "annotations"))
