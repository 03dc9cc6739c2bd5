"""What manifests need from a cluster: inferred from them, or declared in a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from forensics.checks.manifests import Manifest
from forensics.errors import InputError
from forensics.kube.definitions import CRD
from forensics.kube.identity import (
    CONFIG_MAP,
    NAMESPACE,
    POD,
    SECRET,
    SERVICE_ACCOUNT,
    GroupKind,
    Identity,
)
from forensics.kube.values import Object, mapping, mappings, string
from forensics.reconcilers.kubernetes.dependents import CLAIM

STORAGE_CLASS = GroupKind("storage.k8s.io", "StorageClass")
_INGRESS = GroupKind("networking.k8s.io", "Ingress")
_INGRESS_CLASS = GroupKind("networking.k8s.io", "IngressClass")
_POD_CLASSES = {
    "priorityClassName": GroupKind("scheduling.k8s.io", "PriorityClass"),
    "runtimeClassName": GroupKind("node.k8s.io", "RuntimeClass"),
}
_DECLARABLE = {
    "requiredSecrets": SECRET,
    "requiredConfigMaps": CONFIG_MAP,
    "requiredCRDs": CRD,
    "requiredNamespaces": NAMESPACE,
    "requiredStorageClasses": STORAGE_CLASS,
    "requiredIngressClasses": _INGRESS_CLASS,
}
# The kinds whose controller writes a Secret, and the field that may give it another name.
_SECRET_MAKERS = {
    GroupKind("cert-manager.io", "Certificate"): ("spec", "secretName"),
    GroupKind("external-secrets.io", "ExternalSecret"): ("spec", "target", "name"),
    GroupKind("bitnami.com", "SealedSecret"): ("spec", "template", "metadata", "name"),
}


@dataclass(frozen=True, slots=True)
class Need:
    identity: Identity
    keys: tuple[str, ...] = ()
    #: None if the prerequisites file declares it.
    by: Identity | None = None
    use: str = ""


def needs(manifest: Manifest) -> Iterator[Need]:
    owner, obj = manifest
    for kind, name, keys, use in _references(owner.group_kind, obj):
        if name:
            namespaced = kind in (SECRET, CONFIG_MAP, SERVICE_ACCOUNT, CLAIM)
            identity = owner.sibling(kind, name, None if namespaced else "")
            yield Need(identity, tuple(filter(None, keys)), owner, use)


def generated_secrets(manifest: Manifest) -> Iterator[Identity]:
    owner, obj = manifest
    if field := _SECRET_MAKERS.get(owner.group_kind):
        yield owner.sibling(SECRET, string(obj, *field) or owner.name)
    issued = {"cert-manager.io/issuer", "cert-manager.io/cluster-issuer", "kubernetes.io/tls-acme"}
    if owner.group_kind == _INGRESS and issued & mapping(obj, "metadata", "annotations").keys():
        for tls in mappings(obj, "spec", "tls"):
            yield owner.sibling(SECRET, string(tls, "secretName"))


_Reference = tuple[GroupKind, str, list[str], str]


def _references(kind: GroupKind, obj: Object) -> Iterator[_Reference]:
    spec = mapping(obj, "spec")
    template = mapping(spec, "jobTemplate", "spec", "template") or mapping(spec, "template")
    pod = spec if kind == POD else mapping(template, "spec")
    if mappings(pod, "containers"):
        yield from _of_pod(pod, {string(t, "metadata", "name") for t in _claim_templates(obj)})
    for claim in [obj] if kind == CLAIM else _claim_templates(obj):
        if not string(claim, "spec", "volumeName"):
            yield STORAGE_CLASS, string(claim, "spec", "storageClassName"), [], "storageClassName"
    if kind == _INGRESS:
        yield _INGRESS_CLASS, string(spec, "ingressClassName"), [], "ingressClassName"
        for tls in mappings(spec, "tls"):
            yield SECRET, string(tls, "secretName"), [], "tls"


def _claim_templates(obj: Object) -> list[Object]:
    return mappings(obj, "spec", "volumeClaimTemplates")


def _of_pod(pod: Object, templated: set[str]) -> Iterator[_Reference]:
    account = string(pod, "serviceAccountName") or string(pod, "serviceAccount")
    if account != "default":
        yield SERVICE_ACCOUNT, account, [], "serviceAccountName"
    for field, kind in _POD_CLASSES.items():
        yield kind, string(pod, field), [], field
    for secret in mappings(pod, "imagePullSecrets"):
        yield SECRET, string(secret, "name"), [], "imagePullSecrets"
    for container in mappings(pod, "initContainers") + mappings(pod, "containers"):
        place = f"of container {string(container, 'name')}"
        for source in mappings(container, "envFrom"):
            yield from _data(source, "Ref", f"envFrom {place}")
        for variable in mappings(container, "env"):
            use = f"env {string(variable, 'name')} {place}"
            yield from _data(mapping(variable, "valueFrom"), "KeyRef", use)
    for volume in mappings(pod, "volumes"):
        if (name := string(volume, "name")) in templated:
            continue
        yield CLAIM, string(volume, "persistentVolumeClaim", "claimName"), [], f"volume {name}"
        for source in (volume, *mappings(volume, "projected", "sources")):
            yield from _data(source, "", f"volume {name}")


def _data(source: Object, suffix: str, use: str) -> Iterator[_Reference]:
    for kind, field in ((SECRET, "secret"), (CONFIG_MAP, "configMap")):
        ref = mapping(source, field + suffix)
        if ref and ref.get("optional") is not True:
            keys = [string(item, "key") for item in (ref, *mappings(ref, "items"))]
            yield kind, string(ref, "name") or string(ref, "secretName"), keys, use


def declared(facts: Any, file: str, cluster: str, namespace: str) -> list[Need]:
    """A key that is misspelt is refused, since skipping it would pass what was never checked."""
    known = ", ".join(_DECLARABLE)
    if not isinstance(facts, dict):
        raise InputError(f"{file} is no prerequisites file. It is a mapping with any of: {known}.")
    found = []
    for section, entries in facts.items():
        if section not in _DECLARABLE:
            raise InputError(f"{file} has the unknown key {section!r}. It takes: {known}.")
        kind = _DECLARABLE[section]
        has_data = kind in (SECRET, CONFIG_MAP)
        if not isinstance(entries, list | None):
            raise InputError(f"{section} in {file} is not a list. Start each entry with a dash.")
        for number, given in enumerate(entries or (), 1):
            entry = {"name": given} if isinstance(given, str) else given
            if not _well_formed(entry, {"name", "namespace", "keys"} if has_data else {"name"}):
                shape = "{name, namespace, keys}, with keys as a list" if has_data else "{name}"
                raise InputError(
                    f"Entry {number} of {section} in {file} is malformed. Write a name, or {shape}."
                )
            where = (string(entry, "namespace") or namespace) if has_data else ""
            identity = Identity(cluster, *kind, where, entry["name"])
            found.append(Need(identity, tuple(entry.get("keys", ()))))
    return found


def _well_formed(entry: Any, allowed: set[str]) -> bool:
    if not isinstance(entry, dict) or entry.keys() - allowed or not string(entry, "name"):
        return False
    keys = entry.get("keys", [])
    return isinstance(keys, list) and all(
        isinstance(word, str) for word in (*keys, entry.get("namespace", ""))
    )
