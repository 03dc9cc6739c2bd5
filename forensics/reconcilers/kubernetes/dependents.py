"""What Kubernetes itself deletes along with an object, and what holds a deletion up."""

from collections.abc import Iterator, Sequence

from forensics.evidence.observations import Observation
from forensics.evidence.view import Lookup, View
from forensics.kube.definitions import CRD, defined_kind
from forensics.kube.identity import (
    CONFIG_MAP,
    NAMESPACE,
    POD,
    REPLICA_SET,
    SECRET,
    GroupKind,
    Identity,
)
from forensics.kube.values import Object, mappings, string, strings

CLAIM, VOLUME = GroupKind("", "PersistentVolumeClaim"), GroupKind("", "PersistentVolume")
#: Those that an application is usually made of.
COMMON_KINDS = (
    *(GroupKind("apps", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet")),
    *(GroupKind("batch", kind) for kind in ("CronJob", "Job")),
    *(GroupKind("", kind) for kind in ("Service", "ServiceAccount")),
    *(CLAIM, CONFIG_MAP, SECRET, GroupKind("networking.k8s.io", "Ingress")),
)
_OWNED_KINDS = (
    *COMMON_KINDS,
    *(POD, REPLICA_SET, GroupKind("apps", "ControllerRevision")),
    GroupKind("discovery.k8s.io", "EndpointSlice"),
)
_PROTECTIONS = ("kubernetes.io/pvc-protection", "kubernetes.io/pv-protection")


def children(view: View, parent: Observation, kind: GroupKind) -> list[Observation]:
    """The objects of a kind that this incarnation owns."""
    return [
        child
        for child in view.referrers(parent.identity, kind)
        if any(
            ref.get("uid") == parent.uid if parent.uid else ref.get("name") == parent.identity.name
            for ref in mappings(child.object, "metadata", "ownerReferences")
        )
    ]


def owner_of(view: View, child: Identity, ref: Object) -> tuple[Identity, Lookup]:
    """Whatever has the name in an ownerReference: beside the child, or else in no namespace."""
    kind = GroupKind.of(ref)
    namespace = None if view.kinds.info(kind).namespaced else ""
    identity = child.sibling(kind, string(ref, "name"), namespace)
    lookup = view.get(identity)
    if lookup.observation is None and not view.live and identity.namespace:
        # Imported files do not say which custom kinds are cluster-scoped.
        unscoped = identity._replace(namespace="")
        other = view.get(unscoped)
        if other.last_seen and other.last_seen.uid == string(ref, "uid"):
            return unscoped, other
    return identity, lookup


def collected(
    view: View, doomed: Observation, kinds: Sequence[GroupKind], *, orphan: bool
) -> list[Observation]:
    """Dependents among the common kinds and `kinds`, and the contents of a Namespace or a CRD."""
    searched = sorted({*_OWNED_KINDS, *kinds})
    found = {seen.identity: seen for seen in _contents(view, doomed, searched)}
    queue, gone = [] if orphan or found else [doomed], {doomed.uid}
    while queue:
        owner = queue.pop()
        for kind in () if owner.identity.group_kind == POD else searched:
            for child in children(view, owner, kind):
                is_new = child.identity not in found and child.identity != doomed.identity
                if is_new and not _has_another_owner(view, child, gone):
                    found[child.identity] = child
                    gone.add(child.uid)
                    queue.append(child)
    for claim in [seen for seen in (doomed, *found.values()) if seen.identity.group_kind == CLAIM]:
        volume = _volume(view, claim)
        if volume and _reclaim_policy(volume) == "Delete":
            found[volume.identity] = volume
    return list(found.values())


def lost_data(view: View, doomed: Observation) -> str:
    """What becomes of the data of a claim that is deleted."""
    name = string(doomed.object, "spec", "volumeName")
    if doomed.identity.group_kind != CLAIM or not name:
        return ""
    if (volume := _volume(view, doomed)) is None:
        return (
            f"The data of {doomed.identity} is lost, unless the reclaim policy of "
            f"PersistentVolume/{name}, which was not seen, is Retain."
        )
    if (policy := _reclaim_policy(volume)) in ("Delete", "Recycle"):
        return (
            f"The data of {doomed.identity} is lost: the reclaim policy of {volume.identity} "
            f"is {policy}."
        )
    return (
        f"{volume.identity} keeps the data of {doomed.identity}, but no new claim binds to it "
        "until its claimRef is cleared."
    )


def delays(view: View, doomed: Observation) -> Iterator[str]:
    """Why a deleted object would stay Terminating."""
    own, finalizers = doomed.identity, strings(doomed.object, "metadata", "finalizers")
    if own.group_kind == CLAIM:
        pods = view.find(POD, cluster=own.cluster, namespace=own.namespace)
        if users := [str(pod.identity) for pod in pods if _mounts(pod, own)]:
            yield f"It stays Terminating for as long as {', '.join(users[:3])} uses it."
    elif own.group_kind == VOLUME and string(doomed.object, "status", "phase") == "Bound":
        yield "It stays Terminating for as long as a claim is bound to it."
    if others := [name for name in finalizers if name not in _PROTECTIONS]:
        yield (
            f"It stays Terminating until a controller has removed {', '.join(others)} from its "
            "finalizers."
        )


def _contents(view: View, doomed: Observation, kinds: Sequence[GroupKind]) -> Iterator[Observation]:
    cluster = doomed.identity.cluster
    if doomed.identity.group_kind == CRD:
        yield from view.find(defined_kind(doomed.object), cluster=cluster)
    elif doomed.identity.group_kind == NAMESPACE:
        for kind in (kind for kind in kinds if view.kinds.info(kind).namespaced):
            yield from view.find(kind, cluster=cluster, namespace=doomed.identity.name)


def _has_another_owner(view: View, child: Observation, gone: set[str]) -> bool:
    """An object is collected only with the last of its owners."""
    for ref in mappings(child.object, "metadata", "ownerReferences"):
        uid = string(ref, "uid")
        if uid and uid not in gone:
            owner = owner_of(view, child.identity, ref)[1].last_seen
            if owner and owner.uid == uid:
                return True
    return False


def _volume(view: View, claim: Observation) -> Observation | None:
    name = string(claim.object, "spec", "volumeName")
    return view.get(claim.identity.sibling(VOLUME, name, "")).observation if name else None


def _reclaim_policy(volume: Observation) -> str:
    return string(volume.object, "spec", "persistentVolumeReclaimPolicy")


def _mounts(pod: Observation, claim: Identity) -> bool:
    """Only a Pod that has a node holds a claim."""
    volumes = mappings(pod.object, "spec", "volumes")
    named = any(string(v, "persistentVolumeClaim", "claimName") == claim.name for v in volumes)
    return named and bool(string(pod.object, "spec", "nodeName"))
