"""The objects that an object names, by Kubernetes' conventions alone."""

from collections.abc import Iterator
from typing import Any

from forensics.kube.values import Object, mapping, mappings, string


def references(obj: Object) -> set[tuple[str, str, str]]:
    """Kind, namespace and name of its owners, its subject, and references in spec and status.

    A reference without a namespace may mean the object's own or none, so it gives both.
    """
    own = string(obj, "metadata", "namespace")
    found = set()
    for ref in _candidates(obj):
        if not isinstance(ref, dict):
            continue
        kind, name, namespace = ref.get("kind"), ref.get("name"), ref.get("namespace")
        if isinstance(kind, str) and isinstance(name, str):
            if namespace and isinstance(namespace, str):
                found.add((kind, namespace, name))
            else:
                found.update(((kind, own, name), (kind, "", name)))
    return found


def _candidates(obj: Object) -> Iterator[Any]:
    yield from mappings(obj, "metadata", "ownerReferences")
    yield obj.get("involvedObject") or obj.get("regarding")
    for section in ("spec", "status"):
        for value in mapping(obj, section).values():
            if isinstance(value, list):
                yield from value
            else:
                yield value
