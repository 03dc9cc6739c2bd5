"""Look-ups in a parent's list of members, which may be thousands long and is read for each one."""

from collections.abc import Iterable
from itertools import pairwise
from threading import Lock
from typing import Any

from cachetools import LRUCache, cached

from forensics.kube.values import Object, string

# Up to this length, a scan is cheaper than an index.
_SHORT = 16


def entries_with(entries: Any, key: str, value: str) -> list[Object]:
    if not isinstance(entries, list):
        return []
    if len(entries) <= _SHORT:
        return [entry for entry in entries if isinstance(entry, dict) and entry.get(key) == value]
    return _index(entries, key)[1].get(value, [])


def was_dropped(listed: Iterable[bool]) -> bool:
    """Whether one of a list's successive versions lacks an entry that the one before had."""
    return (True, False) in pairwise(listed)


def has_entries(entries: Any) -> bool:
    return isinstance(entries, list) and any(isinstance(entry, dict) for entry in entries)


@cached(LRUCache(16), key=lambda entries, key: (id(entries), key), lock=Lock())
def _index(entries: list[Any], key: str) -> tuple[list[Any], dict[str, list[Object]]]:
    """The list is kept with its index, so that no other can come to have its `id`."""
    index: dict[str, list[Object]] = {}
    for entry in entries:
        if isinstance(entry, dict):
            index.setdefault(string(entry, key), []).append(entry)
    return entries, index
