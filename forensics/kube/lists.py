"""Which lists are keyed, and by what."""

from typing import Any

from forensics.kube import managed, schema
from forensics.kube.paths import Key, Path, Step, get, position
from forensics.kube.values import Object


def key_names(path: Path, entries: list[managed.Entry]) -> tuple[str, ...]:
    """The key fields of the list at a path, or () if the list is one value."""
    names = managed.key_names(entries, path)
    if names is not None:
        return names
    parent, name = ["", "", *(step for step in path if isinstance(step, str))][-2:]
    return schema.LIST_KEYS.get((parent, name), ())


def keyed(items: list[Any], names: tuple[str, ...]) -> dict[Key, Any] | None:
    """A list's items by key, or None if it has no keys, or one is missing or repeated."""
    if not names:
        return None
    found = {key: item for item in items if (key := Key.of(item, names))}
    return found if len(found) == len(items) else None


def canonical(obj: Object, path: Path) -> Path:
    """A path as a diff would write it: positions and partial keys become whole keys."""
    entries = managed.entries(obj)
    steps: list[Step] = []
    value: Any = obj
    for step in path:
        exact = step
        if isinstance(value, list) and (index := position(value, step)) is not None:
            names = key_names(tuple(steps), entries)
            exact = (Key.of(value[index], names) if names else None) or index
        steps.append(exact)
        value = get(value, (step,))
    return tuple(steps)


def whole_field(obj: Object, path: Path) -> Path:
    """The field that an edit at this path changes: a list without keys is one value."""
    exact = canonical(obj, path)
    return exact[: next((i for i, s in enumerate(exact) if isinstance(s, int)), len(exact))]
