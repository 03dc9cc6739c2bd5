"""The API server's defaults, which an Update holds as if it had sent them."""

from typing import Any

from forensics.kube.identity import GroupKind
from forensics.kube.images import split_image
from forensics.kube.paths import Key, Path, get
from forensics.kube.values import ABSENT, Object, same, string
from forensics.kube.well_known import REPLICAS, REVISIONS_KEPT

# It fills in nothing under these, in any kind.
_NEVER = frozenset(
    {"labels", "annotations", "data", "binaryData", "image", "env", "envFrom", "command", "args"}
    | {"limits", "nodeSelector", "tolerations", "affinity", "minReadySeconds", "rules", "subjects"}
)
_WORKLOAD = {"revisionHistoryLimit": REVISIONS_KEPT}
_COUNT = {"replicas": 1}
#: By kind, the default of a field of `spec`. None is for one that has no default.
_SPEC: dict[tuple[str, str], dict[str, Any]] = {
    ("apps", "Deployment"): _WORKLOAD | _COUNT | {"progressDeadlineSeconds": 600, "paused": None},
    ("apps", "StatefulSet"): _WORKLOAD | _COUNT,
    ("apps", "DaemonSet"): _WORKLOAD,
    ("batch", "CronJob"): {"suspend": False, "concurrencyPolicy": "Allow"}
    | {"successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1}
    | dict.fromkeys(("schedule", "timeZone", "startingDeadlineSeconds")),
    ("autoscaling", "HorizontalPodAutoscaler"): {"minReplicas": 1, "maxReplicas": None},
    ("", "Service"): {"type": "ClusterIP", "sessionAffinity": "None", "selector": None}
    | dict.fromkeys(("internalTrafficPolicy", "externalTrafficPolicy"), "Cluster"),
}
_PROBE = {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}
#: The same for a Pod template's spec, wherever in it the field is.
_POD: dict[str, Any] = (
    _PROBE
    | {"terminationGracePeriodSeconds": 30, "dnsPolicy": "ClusterFirst"}
    | dict.fromkeys(("requests", "initialDelaySeconds", "priorityClassName", "hostAliases"))
    | dict.fromkeys(("topologySpreadConstraints", "imagePullSecrets", "volumeMounts"))
)
_WITHOUT_DEFAULTS = [("argoproj.io", k) for k in ("Application", "ApplicationSet", "AppProject")]
_TEMPLATES = ("spec", "template", "spec"), ("spec", "jobTemplate", "spec", "template", "spec")


def default_of(obj: Object, path: Path) -> Any:
    """What is filled in where the field is left out: None if nothing, ABSENT if that is unknown."""
    if not _NEVER.isdisjoint(step for step in path if isinstance(step, str)):
        return None
    if (known := _SPEC.get(GroupKind.of(obj))) is None or len(path) < 2 or path[0] != "spec":
        return ABSENT
    if isinstance(path[-1], Key):
        return None
    if path[1] in known:
        return known[str(path[1])]
    if path[1] == "ports" and path[-1] == "targetPort":
        return get(obj, (*path[:-1], "port"))
    if not any(path[: len(template)] == template for template in _TEMPLATES):
        return ABSENT
    if path[-1] == "imagePullPolicy":
        return _pull_policy(string(get(obj, path[:-1]), "image"))
    return next((_POD[step] for step in path if isinstance(step, str) and step in _POD), ABSENT)


def stored(obj: Object, path: Path, value: Any) -> Any:
    """What a write of a value leaves in the field, since a removal brings its default back."""
    if value is not ABSENT or get(obj, path) is ABSENT:
        return value
    default = default_of(obj, path)
    return ABSENT if default is None else default


def may_be_default(obj: Object, path: Path) -> bool:
    value, default = get(obj, path), default_of(obj, path)
    if path == REPLICAS:
        return bool(value == 1)
    if default is ABSENT and GroupKind.of(obj) in _WITHOUT_DEFAULTS:
        # Its controller fills this in, under the name that a Replace has too.
        return path[:1] != ("spec",) or len(path) < 2 or (path[1], value) == ("project", "default")
    if default is ABSENT or default is None:
        return default is ABSENT
    if path[-1] == "imagePullPolicy" and not same(get(obj, ("metadata", "generation")), 1):
        # It follows the tag of the first image, which only the first generation is sure to have.
        return bool(value != "Never")
    return same(value, default)


def _pull_policy(image: str) -> str:
    _, tag, digest = split_image(image)
    return "Always" if tag == "latest" or not (tag or digest) else "IfNotPresent"
