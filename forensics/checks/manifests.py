"""Rendered manifests, each with the identity that it would have in a cluster."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from forensics.kube.definitions import CRD, defined_kind
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.tokens import without_tokens
from forensics.kube.values import Object, canonical_json, string
from forensics.reconcilers.estate import Estate


class Manifest(NamedTuple):
    identity: Identity
    object: Object

    @property
    def generated_name(self) -> bool:
        """Its name is chosen on creation, so no live object can be matched to it."""
        return not string(self.object, "metadata", "name")


def place(objects: Sequence[Object], view: Estate, cluster: str, namespace: str) -> list[Manifest]:
    """Of two manifests for one object the later counts, as it does when they are applied."""
    scopes = {
        defined_kind(obj): string(obj, "spec", "scope") != "Cluster"
        for obj in objects
        if GroupKind.of(obj) == CRD
    }
    placed: dict[object, Manifest] = {}
    for number, obj in enumerate(objects):
        identity = Identity.of(cluster, obj)
        kind = identity.group_kind
        if kind not in scopes:
            scopes[kind] = _is_namespaced(view, kind)
        home = (identity.namespace or namespace) if scopes[kind] else ""
        identity = identity._replace(namespace=home)
        if identity.name:
            placed[identity] = Manifest(identity, obj)
        else:
            prefix = string(obj, "metadata", "generateName")
            placed[number] = Manifest(identity._replace(name=f"{prefix}*"), obj)
    return list(placed.values())


def _is_namespaced(view: Estate, kind: GroupKind) -> bool:
    """Imported files come without discovery, so there the objects themselves tell."""
    info = view.kinds.info(kind)
    if view.live or info.versions or not info.namespaced:
        return info.namespaced
    return not view.find(kind, namespace="").observations


def digest(value: Any) -> str:
    """Tokens are left out, so it is the same under every key and says nothing of a Secret."""
    return f"sha256:{hashlib.sha256(without_tokens(canonical_json(value))).hexdigest()}"


def input_digest(objects: Iterable[Object]) -> str:
    """Sorted by name alone, since the order of two manifests for one object matters."""
    return digest(sorted(objects, key=lambda obj: Identity.of("", obj)))


def checksum(document: Object) -> str:
    return f"sha256:{hashlib.sha256(canonical_json(document)).hexdigest()}"
