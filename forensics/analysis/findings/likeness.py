"""Whether two values of a field are the same one, however they are written."""

from typing import Any

from forensics.evidence.observations import Observation
from forensics.kube.diff import diff
from forensics.kube.paths import Path, put
from forensics.kube.values import same
from forensics.reconcilers.registry import Registry


def same_meaning(registry: Registry, version: Observation, path: Path, a: Any, b: Any) -> bool:
    """Equal to the reconciler that reads the field."""
    kind = version.identity.group_kind
    return same(registry.normal(kind, path, a), registry.normal(kind, path, b))


def alike(registry: Registry, version: Observation, path: Path, a: Any, b: Any) -> bool:
    """The same in meaning, or equal but for the order of keyed lists."""
    if same_meaning(registry, version, path, a, b):
        return True
    if not (isinstance(a, dict | list) and type(a) is type(b)):
        return False
    changes = diff(put(version.object, path, a), put(version.object, path, b), status=False)
    return all(change.cosmetic for change in changes)
