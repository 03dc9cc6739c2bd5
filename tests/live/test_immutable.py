"""What is called immutable is what a real API server refuses."""

import pytest

from forensics.kube.diff import diff
from forensics.kube.identity import GroupKind
from forensics.kube.immutable import FIXED, is_immutable
from forensics.kube.paths import overlap
from forensics.kube.values import ABSENT
from tests.lab.objects import config_map, definition, deployment, manifest
from tests.support.objects import edited

pytestmark = pytest.mark.live

WEB = deployment(replicas=None)
POD = WEB["spec"]["template"]["spec"]
APP, TEMPLATE = "containers[name=app]", "spec.template.spec"
SIZE, RBAC, STORAGE = (
    "spec.resources.requests.storage",
    "rbac.authorization.k8s.io",
    "storage.k8s.io/v1",
)
TERMS = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "pool", "operator": "Exists"}]}]}
ON_NODES = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": TERMS}}
APART = {
    "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}
}
SPOT, GPU = ({"key": key, "operator": "Exists", "effect": "NoExecute"} for key in ("spot", "gpu"))
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "4Gi"}}}
SOURCE = {"kind": "PersistentVolumeClaim", "name": "other"}
NARROWER = ("spec.selector.matchExpressions", [{"key": "app", "operator": "Exists"}])
WORKLOAD = [NARROWER, (f"{TEMPLATE}.{APP}.image", "web:2"), ("spec.minReadySeconds", 5)]
JOB = [
    NARROWER,
    ("spec.parallelism", 3),
    ("spec.completions", 3),
    ("spec.completionMode", "Indexed"),
    ("spec.completionMode", ABSENT),
    ("spec.managedBy", "example.com/queue"),
    ("spec.podFailurePolicy", {"rules": []}),
    ("spec.template.metadata.labels.tier", "batch"),
    ("spec.template.metadata.annotations", {"note": "x"}),
    (f"{TEMPLATE}.{APP}.image", "web:2"),
    (f"{TEMPLATE}.nodeSelector.pool", "gpu"),
    (f"{TEMPLATE}.tolerations", [GPU]),
    (f"{TEMPLATE}.schedulingGates", [{"name": "quota"}]),
    (f"{TEMPLATE}.affinity", ON_NODES),
    (f"{TEMPLATE}.affinity", ON_NODES | APART),
]
PODS = [
    (f"spec.{APP}.image", "web:2"),
    (f"spec.{APP}.env", [{"name": "A", "value": "1"}]),
    (f"spec.{APP}.resources", {"limits": {"cpu": "1"}}),
    *(("spec.activeDeadlineSeconds", value) for value in (30, 90, ABSENT)),
    *(
        ("spec.tolerations", value)
        for value in ([GPU], [SPOT, GPU], [SPOT | {"tolerationSeconds": 5}])
    ),
    ("spec.schedulingGates", ABSENT),
    ("spec.schedulingGates", [{"name": "quota"}, {"name": "more"}]),
    ("spec.nodeSelector.pool", "gpu"),
    ("spec.nodeSelector.zone", "b"),
    ("spec.affinity", ON_NODES),
    ("spec.affinity", APART),
    ("metadata.labels.tier", "web"),
]
CLAIMS = [
    *((SIZE, size) for size in ("1Gi", "2Gi", "3Gi", "4096Mi", "8Gi")),
    *(("spec.volumeMode", value) for value in ("Block", ABSENT)),
    *(("spec.storageClassName", value) for value in ("slow", ABSENT)),
    ("spec.accessModes", ["ReadWriteMany"]),
    ("spec.volumeName", "another"),
    ("spec.volumeAttributesClassName", "gold"),
    ("spec.selector", {"matchLabels": {"a": "b"}}),
    ("spec.dataSource", SOURCE),
    ("spec.dataSourceRef", SOURCE),
]
ADDRESSES = [
    *(("spec.clusterIP", value) for value in ("127.99.0.99", "", ABSENT)),
    ("spec.clusterIPs", ["127.99.0.99"]),
    ("spec.clusterIPs", ABSENT),
    ("spec.selector", {"app": "other"}),
]


def job(name, **spec):
    template = {"spec": POD | {"restartPolicy": "Never"}}
    return manifest("batch/v1", "Job", name, spec={"template": template, "completions": 2, **spec})


def pod(name, **spec):
    spec |= {"tolerations": [SPOT], "nodeSelector": {"zone": "a"}}
    return manifest("v1", "Pod", name, spec=POD | spec)


def service(name, **spec):
    return manifest("v1", "Service", name, spec={"ports": [{"port": 80}], **spec})


def claim(name, **spec):
    return manifest("v1", "PersistentVolumeClaim", name, spec=CLAIM | spec)


def volume(name, **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}}
    return manifest("v1", "PersistentVolume", name, spec=spec)


def binding(kind):
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "view"}
    return manifest(f"{RBAC}/v1", kind, "readers", roleRef=role)


#: An object, with the status to give it, and the edits to try on it one at a time.
ROWS = [
    *((WEB | {"kind": kind}, WORKLOAD) for kind in ("Deployment", "DaemonSet", "ReplicaSet")),
    (
        WEB | {"kind": "StatefulSet"},
        [
            *WORKLOAD,
            ("spec.serviceName", "web"),
            ("spec.revisionHistoryLimit", 3),
            ("spec.volumeClaimTemplates", [{"metadata": {"name": "data"}, "spec": CLAIM}]),
            *(("spec.podManagementPolicy", value) for value in ("Parallel", ABSENT)),
        ],
    ),
    (job("running"), JOB),
    (job("held", suspend=True), JOB),
    (job("interrupted", suspend=True) | {"status": {"startTime": "2026-03-01T08:00:00Z"}}, JOB),
    (
        job("indexed", completionMode="Indexed", parallelism=3),
        [
            ("spec.completions", 3),
            ("spec.completionMode", ABSENT),
            ("spec.backoffLimitPerIndex", 1),
            ("spec.successPolicy", {"rules": [{"succeededCount": 1}]}),
        ],
    ),
    (pod("free", activeDeadlineSeconds=60), PODS),
    (pod("gated", schedulingGates=[{"name": "quota"}]), PODS),
    (service("plain"), ADDRESSES),
    (service("headless", clusterIP="None", selector={"app": "web"}), ADDRESSES),
    (
        service("balanced", type="LoadBalancer", externalTrafficPolicy="Local"),
        [
            ("spec.loadBalancerClass", "example.com/lb"),
            *(("spec.healthCheckNodePort", value) for value in (30001, ABSENT)),
        ],
    ),
    (
        manifest("v1", "Secret", "open", data={"a": "YQ=="}),
        [("type", "example.com/x"), ("type", ABSENT), ("data.a", "Yg=="), ("immutable", True)],
    ),
    *(
        (
            obj | {"immutable": True},
            [("data.a", "Yg=="), ("immutable", False), ("metadata.labels.a", "b")],
        )
        for obj in (
            manifest("v1", "Secret", "sealed", data={"a": "YQ=="}),
            config_map("sealed", a="a"),
        )
    ),
    (
        manifest("v1", "Node", "new"),
        [("spec.providerID", "x://2"), ("spec.podCIDR", "10.1.0.0/24")],
    ),
    (
        manifest("v1", "Node", "old", spec={"providerID": "x://1", "podCIDR": "10.0.0.0/24"}),
        [
            ("spec.providerID", "x://2"),
            ("spec.podCIDR", "10.1.0.0/24"),
            ("spec.podCIDRs", ["10.0.0.0/24", "fd00::/64"]),
            ("spec.unschedulable", True),
        ],
    ),
    (
        manifest(
            STORAGE, "StorageClass", "fast", provisioner="a.example.com", allowVolumeExpansion=True
        ),
        [
            ("provisioner", "b.example.com"),
            ("parameters", {"type": "ssd"}),
            ("mountOptions", ["ro"]),
            *(("reclaimPolicy", value) for value in ("Retain", ABSENT)),
            *(("volumeBindingMode", value) for value in ("WaitForFirstConsumer", ABSENT)),
        ],
    ),
    (claim("pending"), CLAIMS),
    (
        claim("growing", storageClassName="fast", volumeName="disk")
        | {"status": {"phase": "Bound", "capacity": {"storage": "2Gi"}}},
        CLAIMS,
    ),
    (
        volume("csi", csi={"driver": "a.example.com", "volumeHandle": "1"}),
        [
            ("spec.csi.volumeHandle", "2"),
            ("spec.csi.controllerExpandSecretRef", {"name": "key", "namespace": "default"}),
            ("spec.nodeAffinity", {"required": TERMS}),
            ("spec.capacity.storage", "2Gi"),
            *(("spec.volumeMode", value) for value in ("Block", ABSENT)),
        ],
    ),
    (volume("nfs", nfs={"server": "files", "path": "/a"}), [("spec.nfs.path", "/b")]),
    (volume("host", hostPath={"path": "/a"}), [("spec.hostPath.path", "/b")]),
    (
        volume("local", local={"path": "/a"}, nodeAffinity={"required": TERMS}),
        [
            ("spec.local.path", "/b"),
            ("spec.nodeAffinity.required.nodeSelectorTerms", TERMS["nodeSelectorTerms"] * 2),
        ],
    ),
    (
        manifest("v1", "ResourceQuota", "quota", spec={"hard": {"pods": "9"}}),
        [("spec.scopes", ["Terminating"]), ("spec.hard.pods", "8")],
    ),
    (
        manifest("discovery.k8s.io/v1", "EndpointSlice", "web", addressType="IPv4"),
        [("addressType", "IPv6")],
    ),
    *(
        (binding(kind), [("roleRef.name", "edit"), ("subjects", [{"kind": "User", "name": "eve"}])])
        for kind in ("RoleBinding", "ClusterRoleBinding")
    ),
    (
        manifest(STORAGE, "CSIDriver", "a.example.com", spec={}),
        [
            *(("spec.attachRequired", value) for value in (False, ABSENT)),
            *(("spec.volumeLifecycleModes", value) for value in (["Ephemeral"], ABSENT)),
            ("spec.podInfoOnMount", True),
        ],
    ),
    (
        manifest("scheduling.k8s.io/v1", "PriorityClass", "high", value=5),
        [
            ("value", 6),
            ("preemptionPolicy", "Never"),
            ("preemptionPolicy", ABSENT),
            ("description", "x"),
        ],
    ),
    (
        manifest("networking.k8s.io/v1", "IngressClass", "edge", spec={"controller": "a.io/a"}),
        [("spec.controller", "a.io/b")],
    ),
    (manifest("node.k8s.io/v1", "RuntimeClass", "boxed", handler="a"), [("handler", "b")]),
    (
        definition("example.com/v1", "Widget"),
        [
            ("spec.group", "example.org"),
            ("spec.scope", "Cluster"),
            ("spec.names.kind", "Gadget"),
            ("spec.names.plural", "gadgets"),
            ("spec.names.shortNames", ["w"]),
        ],
    ),
]


def stored(cluster, obj):
    target = f"{obj['kind']}/{obj['metadata']['name']}"
    (cluster.define if obj["kind"] == "CustomResourceDefinition" else cluster.create)(obj)
    if "status" in obj:
        cluster.api.request(
            "PUT", f"{cluster.path(target)}/status", cluster.get(target) | {"status": obj["status"]}
        )
    return target, cluster.get(target)


def refusal(cluster, target, obj):
    try:
        cluster.api.request("PUT", cluster.path(target), obj, dryRun="All")
    except RuntimeError as error:
        assert ": 422 " in str(error) or ": 403 " in str(error)
        return str(error)
    return ""


def test_each_row_against_the_api_server(bare):
    wrong, refused = [], set()
    for obj, edits in ROWS:
        target, live = stored(bare, obj)
        for field, value in edits:
            after = edited(live, {field: value})
            changes, why = diff(live, after), refusal(bare, target, after)
            if any(is_immutable(live, change) for change in changes) != bool(why):
                wrong.append(f"{target} {field}={value}: {why[:400] or 'accepted'}")
            refused |= {(str(GroupKind.of(live)), change.path) for change in changes if why}
    assert not wrong, "\n".join(wrong)
    untried = [
        (kind, rule)
        for kind, rules in FIXED.items()
        for rule in rules.split()
        if not any(
            tried == kind and overlap(path, tuple(rule.partition("=")[0].rstrip("?").split(".")))
            for tried, path in refused
        )
    ]
    assert not untried
