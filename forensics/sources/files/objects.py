"""Recognises a Kubernetes object, and refuses one that was garbled on the way."""

import re
from functools import lru_cache
from typing import Any

from forensics.kube.identity import GroupKind
from forensics.kube.kinds import Kinds
from forensics.kube.values import Object, mapping, string
from forensics.sources.files.faults import FileFault, check_depth, turned_into_text

# Argo CD's API and CLI leave `kind` and `apiVersion` out. These keys of `spec` tell them apart.
_ARGO_VERSION = "argoproj.io/v1alpha1"
_ARGO_SHAPES = {
    "Application": ({"destination", "project"}, {"destination", "source"}),
    "ApplicationSet": ({"generators", "template"},),
    "AppProject": ({"sourceRepos"}, {"destinations"}),
}
_KIND = re.compile(r"[A-Za-z][A-Za-z0-9-]*")
_SPELLINGS = {
    (group, kind.lower()): kind
    for group, kind in (
        *(info.kind for info in Kinds()),
        *(("argoproj.io", kind) for kind in _ARGO_SHAPES),
        ("", "List"),
    )
}


def as_object(record: Object) -> Object | None:
    """The record with its kind, or None if it is no named object."""
    if "kind" in record:
        _check_kind(*GroupKind.of(record))
    metadata = mapping(record, "metadata")
    if not string(metadata, "name"):
        return None
    if "kind" not in record:
        keys = mapping(record, "spec").keys()
        kind = next((k for k, shapes in _ARGO_SHAPES.items() if any(s <= keys for s in shapes)), "")
        if not kind:
            return None
        record = {"apiVersion": _ARGO_VERSION, "kind": kind, **record}
    if not string(record, "apiVersion"):
        raise FileFault("has an object with no apiVersion. Save it again with `kubectl get`.")
    check_depth(record)
    generation = metadata.get("generation")
    if isinstance(generation, str) or isinstance(metadata.get("managedFields"), str):
        raise turned_into_text()
    return whole_numbers(record) if isinstance(generation, float) else record


def whole_numbers(value: Any) -> Any:
    """Undoes a detour through floating point: Kubernetes never writes `3.0`."""
    if isinstance(value, dict):
        return {key: whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [whole_numbers(item) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return int(value)
    return value


@lru_cache(maxsize=1024)
def _check_kind(group: str, kind: str) -> None:
    # A misspelt Secret would be stored with its values.
    spelling = _SPELLINGS.get((group, kind.lower()), kind)
    if spelling != kind:
        raise FileFault(f"starts a document whose kind should be spelt {spelling}. Mend it.")
    if not _KIND.fullmatch(kind):
        raise FileFault("starts a document whose `kind` is not the name of a kind. Mend it.")
