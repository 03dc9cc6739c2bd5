"""The objects that run one recorder inside a cluster."""

import re
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from importlib.resources import files

import yaml

from forensics.api.plugins import installed
from forensics.errors import UsageError
from forensics.kube.identity import SECRET
from forensics.kube.kinds import Kinds
from forensics.kube.quantities import parse_size
from forensics.kube.selectors import checked_namespace
from forensics.kube.times import parse_duration
from forensics.kube.values import Object

_NAME, _OWN_NAMESPACE, _PORT = "forensics-recorder", "forensics", 9090
_RBAC = "rbac.authorization.k8s.io"
_MONITORING = "monitoring.coreos.com/v1"
_QUANTITY = re.compile(r"[0-9]+(\.[0-9]+)?[MGT]i?")
_RESOURCE = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)+")
# The rest of the volume is for the write-ahead log, and for a copy made by `export`.
_RECORDING_SHARE = 0.45
_SMALLEST_VOLUME = 100_000_000


def manifests(
    *,
    namespace: str | None = None,
    image: str | None = None,
    storage: str = "5Gi",
    keep: str = "7d",
    resources: Sequence[str] = (),
    secrets: bool = False,
    prometheus_operator: bool = False,
) -> list[Object]:
    """A Deployment, its volume and its read-only rights, in the order in which to apply them.

    A Namespace is among them only if none is given, so that deleting them never deletes yours.
    """
    home = _OWN_NAMESPACE if namespace is None else checked_namespace(namespace)
    if not parse_duration(keep):
        raise UsageError(f"--keep {keep} would keep no history. Give a duration such as 7d.")
    if not _QUANTITY.fullmatch(storage) or parse_size(storage) < _SMALLEST_VOLUME:
        raise UsageError(f"--storage takes a size of 100M or more, such as 5Gi, not {storage!r}.")
    limit = f"{parse_size(storage) * _RECORDING_SHARE / 2**20:.0f}Mi"
    arguments = ["record", "/data/cluster.rec", f"--keep={keep}", f"--max-size={limit}"]
    arguments += [f"--listen=[::]:{_PORT}", "--output=jsonl"]
    image = image or f"gitops-forensics:{version('gitops-forensics')}"
    binding = {
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": _NAME},
        "subjects": [{"kind": "ServiceAccount", "name": _NAME, "namespace": home}],
    }
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": storage}}}
    own = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": home}}]
    return [
        *(own if namespace is None else ()),
        _object("v1", "ServiceAccount", home),
        _object(f"{_RBAC}/v1", "ClusterRole", rules=list(_rules(resources, secrets=secrets))),
        _object(f"{_RBAC}/v1", "ClusterRoleBinding") | binding,
        _object("v1", "PersistentVolumeClaim", home, spec=claim),
        _object("apps/v1", "Deployment", home, spec=_deployment(image, arguments)),
        *(_monitoring(home) if prometheus_operator else ()),
    ]


def alert_rules() -> Object:
    """A Prometheus rule file for the recorder's metrics."""
    text = files("forensics.recorder").joinpath("alert-rules.yaml").read_text("utf-8")
    return dict(yaml.safe_load(text))


def _monitoring(home: str) -> list[Object]:
    # Otherwise the recorder's own namespace would replace that of a finding.
    endpoint = {"port": "metrics", "honorLabels": True}
    monitor = {"selector": {"matchLabels": _labels()}, "podMetricsEndpoints": [endpoint]}
    return [
        _object(_MONITORING, "PodMonitor", home, spec=monitor),
        _object(_MONITORING, "PrometheusRule", home, spec=alert_rules()),
    ]


def _labels() -> Object:
    return {"app.kubernetes.io/name": _NAME}


def _object(api_version: str, kind: str, namespace: str = "", **rest: object) -> Object:
    metadata = {"name": _NAME, **({"namespace": namespace} if namespace else {})}
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": metadata | {"labels": _labels()},
        **rest,
    }


def _rules(extra: Sequence[str], *, secrets: bool) -> Iterator[Object]:
    """No wildcard: one would include Secrets, and subresources on which a GET runs commands."""
    by_group: dict[str, set[str]] = {}
    for info in Kinds(installed().known_kinds()):
        if secrets or info.kind != SECRET:
            by_group.setdefault(info.kind.group, set()).add(info.plural)
    for resource in extra:
        if not _RESOURCE.fullmatch(resource):
            raise UsageError(
                f"--resource takes PLURAL.GROUP, such as certificates.cert-manager.io, not "
                f"{resource!r}. `kubectl get crd` lists such names."
            )
        plural, _, group = resource.partition(".")
        by_group.setdefault(group, set()).add(plural)
    for group, plurals in sorted(by_group.items()):
        verbs = ["get", "list", "watch"]
        yield {"apiGroups": [group], "resources": sorted(plurals), "verbs": verbs}


def _deployment(image: str, arguments: list[str]) -> Object:
    def probe(path: str) -> Object:
        return {
            "httpGet": {"path": path, "port": "metrics"},
            "periodSeconds": 10,
            "timeoutSeconds": 5,
        }

    container = {
        "name": "recorder",
        "image": image,
        "command": ["forensics"],
        "args": arguments,
        "ports": [{"name": "metrics", "containerPort": _PORT}],
        "startupProbe": probe("/healthz") | {"failureThreshold": 30},
        "livenessProbe": probe("/healthz"),
        "readinessProbe": probe("/readyz"),
        "resources": {"requests": {"cpu": "50m", "memory": "256Mi"}, "limits": {"memory": "1Gi"}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
        },
        "volumeMounts": [
            {"name": "data", "mountPath": "/data"},
            {"name": "tmp", "mountPath": "/tmp"},
        ],
    }
    pod = {
        "serviceAccountName": _NAME,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 65532,
            "runAsGroup": 65532,
            "fsGroup": 65532,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [container],
        "volumes": [
            {"name": "data", "persistentVolumeClaim": {"claimName": _NAME}},
            {"name": "tmp", "emptyDir": {}},
        ],
    }
    scrape = {"prometheus.io/scrape": "true", "prometheus.io/port": str(_PORT)}
    return {
        "replicas": 1,
        # A recording has one writer, so the old Pod must end before the new one starts.
        "strategy": {"type": "Recreate"},
        "selector": {"matchLabels": _labels()},
        "template": {"metadata": {"labels": _labels(), "annotations": scrape}, "spec": pod},
    }
