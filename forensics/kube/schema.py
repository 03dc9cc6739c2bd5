"""What the API server does with which field, where the objects themselves do not say."""

from forensics.kube.paths import Path

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def _metadata(*names: str) -> frozenset[Path]:
    return frozenset(("metadata", name) for name in names)


#: What it stamps on every version, under `metadata`.
STAMPS = ("managedFields", "resourceVersion", "generation")
IDENTITY = _metadata("name", "namespace") | {("apiVersion",), ("kind",)}
#: No writer chooses these.
SERVER_SET = IDENTITY | _metadata(*STAMPS, "uid", "creationTimestamp", "selfLink")
#: A manifest does not decide these, even where it has them.
NOT_AUTHORED = SERVER_SET | {("status",), ("metadata", "annotations", LAST_APPLIED)}
#: A change to one of these is never a finding, in any kind.
BOOKKEEPING = NOT_AUTHORED | _metadata(
    *("deletionTimestamp", "deletionGracePeriodSeconds"),
    *("finalizers", "ownerReferences", "generateName"),
)

# The API server never fills these in, so whoever holds one sent it.
NEVER_DEFAULTED = frozenset(
    {"labels", "annotations", "data", "binaryData", "image", "env", "envFrom", "command", "args"}
    | {"limits", "nodeSelector", "tolerations", "affinity", "minReadySeconds", "rules", "subjects"}
)

# Maps, as opposed to structs: an empty one is not stored, but an empty value inside one is.
MAPS = (
    *("labels", "annotations", "data", "binaryData", "nodeSelector", "matchLabels"),
    *("limits", "requests", "hard", "parameters", "volumeAttributes"),
)
# The built-in fields whose `false` or `0` is not stored. Elsewhere its absence is a real change,
# as with `allowPrivilegeEscalation: false`.
ZERO_NOT_STORED = (
    *("hostNetwork", "hostPID", "hostIPC", "readOnly", "stdin", "stdinOnce", "tty", "paused"),
    *("publishNotReadyAddresses", "minReadySeconds", "initialDelaySeconds", "hostPort"),
    *("nodePort", "healthCheckNodePort", "globalDefault", "preserveUnknownFields", "deprecated"),
    *("nullable", "uniqueItems", "exclusiveMinimum", "exclusiveMaximum", "priority", "start"),
    "insecureSkipTLSVerify",
)
# The built-in fields for which `""` or `0` asks the server, or a controller, to choose.
ZERO_IS_FILLED = (
    *("clusterIP", "nodePort", "healthCheckNodePort", "targetPort", "caBundle", "volumeName"),
    *("imagePullPolicy", "protocol", "type", "dnsPolicy", "restartPolicy", "schedulerName"),
    *("sessionAffinity", "externalTrafficPolicy", "terminationMessagePath", "apiGroup", "scheme"),
    *("timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"),
)

_NAME = ("name",)
_CONTAINERS = ("containers", "initContainers", "ephemeralContainers")
# By the field that holds the list's parent, then the list's own name.
LIST_KEYS: dict[tuple[str, str], tuple[str, ...]] = {
    **{("spec", name): _NAME for name in _CONTAINERS},
    **{(parent, "env"): _NAME for parent in _CONTAINERS},
    **{(parent, "ports"): ("containerPort", "protocol") for parent in _CONTAINERS},
    **{(parent, "volumeMounts"): ("mountPath",) for parent in _CONTAINERS},
    **{(parent, "volumeDevices"): ("devicePath",) for parent in _CONTAINERS},
    ("spec", "volumes"): _NAME,
    ("spec", "imagePullSecrets"): _NAME,
    ("spec", "schedulingGates"): _NAME,
    ("spec", "resourceClaims"): _NAME,
    ("spec", "hostAliases"): ("ip",),
    ("spec", "topologySpreadConstraints"): ("topologyKey", "whenUnsatisfiable"),
    ("spec", "ports"): ("port", "protocol"),
    ("metadata", "ownerReferences"): ("uid",),
    ("status", "conditions"): ("type",),
    ("", "webhooks"): _NAME,
    ("", "secrets"): _NAME,
    ("webhooks", "matchConditions"): _NAME,
}

IMMUTABLE = {
    "Deployment.apps": "spec.selector",
    "DaemonSet.apps": "spec.selector",
    "ReplicaSet.apps": "spec.selector",
    "StatefulSet.apps": "spec.selector spec.serviceName spec.volumeClaimTemplates "
    "spec.podManagementPolicy",
    "Job.batch": "spec.selector spec.template spec.completions spec.completionMode "
    "spec.podFailurePolicy spec.backoffLimitPerIndex",
    "Service": "spec.clusterIP spec.clusterIPs spec.loadBalancerClass spec.healthCheckNodePort",
    "Secret": "type",
    "PersistentVolumeClaim": "spec.accessModes spec.storageClassName spec.volumeMode "
    "spec.volumeName spec.selector spec.dataSource spec.dataSourceRef",
    "PersistentVolume": "spec.volumeMode spec.csi spec.nfs spec.hostPath spec.local",
    "ResourceQuota": "spec.scopes",
    "RoleBinding.rbac.authorization.k8s.io": "roleRef",
    "ClusterRoleBinding.rbac.authorization.k8s.io": "roleRef",
    "StorageClass.storage.k8s.io": "provisioner parameters reclaimPolicy volumeBindingMode",
    "PriorityClass.scheduling.k8s.io": "value preemptionPolicy",
    "IngressClass.networking.k8s.io": "spec.controller",
    "RuntimeClass.node.k8s.io": "handler",
    "CustomResourceDefinition.apiextensions.k8s.io": "spec.scope spec.names.kind",
}
# Taking these out of a manifest changes nothing: the server keeps what it assigned.
KEPT_WHEN_LEFT_OUT = ("clusterIP", "clusterIPs", "healthCheckNodePort")
POD_CAN_CHANGE = ("image", "activeDeadlineSeconds", "tolerations", "schedulingGates")

QUANTITY_MAPS = (
    *("limits", "requests", "hard", "capacity", "overhead", "podFixed", "min", "max"),
    *("default", "defaultRequest", "maxLimitRequestRatio", "minAllowed", "maxAllowed"),
)
QUANTITY_FIELDS = ("sizeLimit", "divisor", "averageValue", "targetAverageValue")
