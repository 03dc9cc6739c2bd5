"""The resource lists of an Application: what it manages, what a sync chose, and what it did."""

from typing import Any

from forensics.kube.identity import Identity
from forensics.kube.values import Object, string
from forensics.reconcilers.listed import entries_with


def entry_for(entries: Any, identity: Identity) -> Object | None:
    """Some lists have no namespaces, and some add one."""
    for entry in entries_with(entries, "name", identity.name):
        if (
            entry.get("kind") == identity.kind
            and string(entry, "group") == identity.group
            and (not identity.namespace or string(entry, "namespace") in ("", identity.namespace))
        ):
            return entry
    return None


def identity_of(cluster: str, entry: Object) -> Identity:
    return Identity(cluster, *(string(entry, k) for k in ("group", "kind", "namespace", "name")))
