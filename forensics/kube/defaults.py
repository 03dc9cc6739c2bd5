"""Whether a value may be the API server's default, which an Update holds as if it had sent it."""

from typing import Any

from forensics.kube.paths import Key, Path, get
from forensics.kube.values import Object, same, string

# It fills in nothing under these, in any kind.
_NEVER = frozenset(
    {"labels", "annotations", "data", "binaryData", "image", "env", "envFrom", "command", "args"}
    | {"limits", "nodeSelector", "tolerations", "affinity", "minReadySeconds", "rules", "subjects"}
)
_WORKLOAD = {"revisionHistoryLimit": 10}
#: By kind, the default of a field of `spec`. None is for one that has no default.
_SPEC: dict[tuple[str, str], dict[str, Any]] = {
    ("apps", "Deployment"): _WORKLOAD | {"progressDeadlineSeconds": 600, "paused": None},
    ("apps", "StatefulSet"): _WORKLOAD,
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


def may_be_default(obj: Object, path: Path) -> bool:
    value = get(obj, path)
    if path == ("spec", "replicas"):
        return bool(value == 1)
    if not _NEVER.isdisjoint(step for step in path if isinstance(step, str)):
        return False
    kind = string(obj, "apiVersion").rpartition("/")[0], string(obj, "kind")
    if kind in _WITHOUT_DEFAULTS:
        # Its controller fills this in, under the name that a Replace has too.
        return path[:1] != ("spec",) or len(path) < 2 or (path[1], value) == ("project", "default")
    if kind not in _SPEC or len(path) < 2 or path[0] != "spec":
        return True
    if isinstance(path[-1], Key):
        return False
    if path[1] in _SPEC[kind]:
        return same(value, _SPEC[kind][str(path[1])])
    if path[1] == "ports" and path[-1] == "targetPort":
        return same(value, get(obj, (*path[:-1], "port")))
    if not any(path[: len(template)] == template for template in _TEMPLATES):
        return True
    if path[-1] == "imagePullPolicy":
        return _may_be_default_policy(obj, value, string(get(obj, path[:-1]), "image"))
    known = next((step for step in path if isinstance(step, str) and step in _POD), None)
    return known is None or same(value, _POD[known])


def _may_be_default_policy(obj: Object, policy: Any, image: str) -> bool:
    """It follows the tag of the first image, which only the first generation is sure to have."""
    if policy == "Never":
        return False
    name, _, digest = image.partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    default = "Always" if tag == "latest" or not (tag or digest) else "IfNotPresent"
    return same(policy, default) or not same(get(obj, ("metadata", "generation")), 1)
