"""The fields that the API server refuses to change in an existing object, as of Kubernetes 1.34.

A change that is accepted together with some other one is not called immutable.
"""

from collections.abc import Callable
from typing import Any

from forensics.kube.diff import Change, diff
from forensics.kube.identity import GroupKind
from forensics.kube.paths import Path, get, overlap, put, within_any
from forensics.kube.quantities import quantity
from forensics.kube.values import ABSENT, Object, dig, mapping, mappings, string, strings

#: `=` gives a field's default: leaving that value out changes nothing. `?` may be set once.
FIXED = {
    "Deployment.apps": "spec.selector",
    "DaemonSet.apps": "spec.selector",
    "ReplicaSet.apps": "spec.selector",
    "StatefulSet.apps": "spec.selector spec.serviceName spec.volumeClaimTemplates "
    "spec.podManagementPolicy=OrderedReady",
    "Job.batch": "spec.selector spec.template spec.completions spec.completionMode=NonIndexed "
    "spec.podFailurePolicy spec.backoffLimitPerIndex spec.successPolicy spec.managedBy",
    "Pod": "spec",
    "Service": "spec.clusterIP? spec.clusterIPs? spec.loadBalancerClass spec.healthCheckNodePort?",
    "Secret": "type=Opaque",
    "Node": "spec.podCIDR? spec.podCIDRs? spec.providerID?",
    "PersistentVolumeClaim": "spec.accessModes spec.storageClassName? spec.volumeMode=Filesystem "
    "spec.volumeName? spec.selector spec.dataSource spec.dataSourceRef spec.resources "
    "spec.volumeAttributesClassName",
    "PersistentVolume": "spec.volumeMode=Filesystem spec.csi spec.nfs spec.hostPath spec.local "
    "spec.nodeAffinity?",
    "ResourceQuota": "spec.scopes",
    "EndpointSlice.discovery.k8s.io": "addressType",
    "RoleBinding.rbac.authorization.k8s.io": "roleRef",
    "ClusterRoleBinding.rbac.authorization.k8s.io": "roleRef",
    "StorageClass.storage.k8s.io": "provisioner parameters reclaimPolicy=Delete "
    "volumeBindingMode=Immediate",
    "CSIDriver.storage.k8s.io": "spec.attachRequired=True spec.volumeLifecycleModes=['Persistent']",
    "PriorityClass.scheduling.k8s.io": "value preemptionPolicy=PreemptLowerPriority",
    "IngressClass.networking.k8s.io": "spec.controller",
    "RuntimeClass.node.k8s.io": "handler",
    "CustomResourceDefinition.apiextensions.k8s.io": "spec.group spec.scope spec.names.kind "
    "spec.names.plural",
}
_STORAGE = ("spec", "resources", "requests", "storage")
_NODE_AFFINITY = ("spec", "affinity", "nodeAffinity")
#: Admission gives a Pod these tolerations again if they are left out.
_ADMITTED = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
#: What a Job's template may change while the Job is suspended and has not started.
_SCHEDULING: frozenset[Path] = frozenset(
    ("spec", "template", *path)
    for path in (
        *(("metadata", name) for name in ("labels", "annotations")),
        *(("spec", name) for name in ("nodeSelector", "tolerations", "schedulingGates")),
        _NODE_AFFINITY,
    )
)


def is_immutable(live: Object, change: Change) -> bool:
    kind = str(GroupKind.of(live))
    if change.cosmetic and not isinstance(change.new, list):
        return False
    is_sealed = kind in ("Secret", "ConfigMap") and live.get("immutable") is True
    if is_sealed and change.path[0] in ("data", "binaryData", "stringData", "immutable"):
        return True
    excepted = _EXCEPTIONS.get(kind)
    return any(
        _breaks(live, part, rule) and not (excepted and excepted(live, part))
        for part in _parts(change)
        for rule in FIXED.get(kind, "").split()
    )


def _parts(change: Change) -> list[Change]:
    """A map that is added or removed whole may hold both kinds of field."""
    old, new = (value if isinstance(value, dict) else {} for value in (change.old, change.new))
    if not (old or new) or any(v and not isinstance(v, dict) for v in (change.old, change.new)):
        return [change]
    inside = diff({"": old}, {"": new})
    return [p for c in inside for p in _parts(c._replace(path=(*change.path, *c.path[1:])))]


def _breaks(live: Object, change: Change, rule: str) -> bool:
    name, _, default = rule.partition("=")
    field = tuple(name.removesuffix("?").split("."))
    if not overlap(change.path, field):
        return False
    current = get(live, field)
    if name.endswith("?") and current in (ABSENT, None):
        return False
    is_left_out = change.path == field and change.new in (ABSENT, None)
    return not (is_left_out and default and str(current) == default)


def _job(live: Object, change: Change) -> bool:
    if change.path == ("spec", "completions"):
        # Together with parallelism.
        return string(live, "spec", "completionMode") == "Indexed"
    is_held = dig(live, "spec", "suspend") is True and not dig(live, "status", "startTime")
    return is_held and within_any(change.path, _SCHEDULING)


def _pod(live: Object, change: Change) -> bool:
    path, after = change.path, put(live, change.path, change.new)

    def keeps(name: str, old: Object, new: Object, but: str = "") -> bool:
        def items(pod: Object) -> list[Object]:
            found = mappings(pod, "spec", name)
            return [item | {but: None} for item in found if item.get("key") not in _ADMITTED]

        return all(item in items(new) for item in items(old))

    match path[1:]:
        case ("containers" | "initContainers", _, "image"):
            return True
        case ("activeDeadlineSeconds",):
            return type(change.new) is int and (
                type(change.old) is not int or change.new <= change.old
            )
        case ("tolerations", *_):
            return keeps("tolerations", live, after, but="tolerationSeconds")
        case ("schedulingGates", *_):
            return keeps("schedulingGates", after, live)
    # While it is gated, its choice of nodes may be narrowed.
    return bool(dig(live, "spec", "schedulingGates")) and (
        path[:3] == _NODE_AFFINITY or (path[:2] == ("spec", "nodeSelector") and not change.old)
    )


def _service(live: Object, change: Change) -> bool:
    if change.path[-1] == "loadBalancerClass":
        # It comes and goes with the type.
        return string(live, "spec", "type") != "LoadBalancer" or not change.new
    if change.path[-1] == "clusterIPs" and isinstance(change.new, list) and change.new:
        # A second IP family may be added or released.
        return change.new[:1] == strings(live, "spec", "clusterIPs")[:1]
    # The server keeps what it assigned, if that is left out.
    return not change.new


def _claim(live: Object, change: Change) -> bool:
    may_be_bound = string(live, "status", "phase") in ("Bound", "")
    if change.path != _STORAGE:
        return may_be_bound and change.path == ("spec", "volumeAttributesClassName")
    old, new = _size(change.old), _size(change.new)
    # A failed expansion may be taken back in part.
    capacity = _size(mapping(live, "status", "capacity").get("storage")) or old
    return new == old or (may_be_bound and new > min(old, capacity))


def _size(value: Any) -> Any:
    return quantity(value) or 0


def _volume(live: Object, change: Change) -> bool:
    secret = ("spec", "csi", "controllerExpandSecretRef")
    return change.path[:3] == secret and not dig(live, *secret)


#: Each says whether a change to a field in the table is accepted all the same.
_EXCEPTIONS: dict[str, Callable[[Object, Change], bool]] = {
    "Job.batch": _job,
    "Pod": _pod,
    "Service": _service,
    "PersistentVolumeClaim": _claim,
    "PersistentVolume": _volume,
}
