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

#: The annotations in which the printed scripts write down a pause.
PAUSE_MARKS = "forensics.pause/"

# Maps, as opposed to structs: an empty one is not stored, but an empty value inside one is.
MAPS = (
    *("labels", "annotations", "data", "binaryData", "nodeSelector", "matchLabels"),
    *("limits", "requests", "hard", "parameters", "volumeAttributes"),
)


def is_atomic_map(kind: str, path: Path) -> bool:
    """A server-side apply replaces it whole, where a client-side one merges its keys."""
    return path[-1:] == ("nodeSelector",) or (kind, path) == ("Service", ("spec", "selector"))


def is_map(kind: str, path: Path) -> bool:
    """Of a built-in kind, or of any kind's metadata."""
    return bool(path) and (path[-1] in MAPS or (path[-1], kind) == ("selector", "Service"))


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

QUANTITY_MAPS = (
    *("limits", "requests", "hard", "capacity", "overhead", "podFixed", "min", "max"),
    *("default", "defaultRequest", "maxLimitRequestRatio", "minAllowed", "maxAllowed"),
)
QUANTITY_FIELDS = ("sizeLimit", "divisor", "averageValue", "targetAverageValue")
