"""The fields that the campaign edits, by kind."""

from dataclasses import dataclass

from forensics.kube.paths import get, parse_path
from forensics.kube.values import ABSENT
from tests.lab.scenes import ENABLED, IMAGE, LOG_LEVEL


@dataclass(frozen=True)
class Field:
    text: str
    #: What a manifest says, if it declares the field.
    declared: object = ABSENT
    edits: tuple = ()
    #: What a later release may say.
    released: object = ABSENT
    #: A manifest may leave it out. It is then defaulted, or absent.
    optional: bool = True
    removable: bool = True
    #: Its controller drops `false` when it saves the object.
    omit_false: bool = False

    @property
    def path(self):
        return parse_path(self.text)

    def read(self, obj):
        value = get(obj, self.path)
        return ABSENT if self.omit_false and value is False else value


def _required(text, declared, edit, released=ABSENT):
    return Field(text, declared, (edit,), released, optional=False, removable=False)


def _computed(text, *edits):
    """Of an object that an operator makes."""
    return Field(text, edits=edits, removable=False)


_POD, _HOST = "spec.template.spec", "registry.example.com"
_APP = f"{_POD}.containers[name=app]"
_AUTOMATED = "spec.syncPolicy.automated"
_PROMETHEUS = f"{_POD}.containers[name=prometheus]"
_HTTPS = {"name": "https", "port": 443, "protocol": "TCP"}
_SIDECAR = {"name": "sidecar", "image": f"{_HOST}/proxy:1.0"}
_READ = {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}

REPLICAS = Field("spec.replicas", 2, (0, 1, 4, 9), 3)
SUSPEND = Field("spec.suspend", False, (True,), removable=False, omit_false=True)
_METADATA = [
    Field("metadata.labels.team", "shop", ("oncall",), "web"),
    Field('metadata.annotations["example.com/note"]', "calm", ("incident",), "busy"),
]
_OWN = {
    "Deployment": [
        *[REPLICAS] * 3,
        _required(IMAGE, f"{_HOST}/web:1.0", f"{_HOST}/web:hotfix", f"{_HOST}/web:2.0"),
        _required(LOG_LEVEL, "info", "debug", "warn"),
        Field(
            f"{_APP}.env[name=TRACE]",
            {"name": "TRACE", "value": "off"},
            ({"name": "TRACE", "value": "on"},),
        ),
        Field(f"{_POD}.containers[name=sidecar]", _SIDECAR, (_SIDECAR | {"image": "proxy:2.0"},)),
        Field("spec.minReadySeconds", 5, (10,), 7),
        Field("spec.revisionHistoryLimit", 4, (2,), 6),
        Field(f"{_APP}.imagePullPolicy", "Always", ("Never",)),
        Field(f"{_APP}.resources.limits.memory", "1024Mi", ("2Gi",), "512Mi"),
        Field(f"{_APP}.args", ["--serve"], (["--serve", "--verbose"],)),
        Field(f"{_POD}.nodeSelector.disk", "ssd", ("any",), "nvme"),
        Field(
            f"{_POD}.tolerations",
            [{"key": "spot", "operator": "Exists"}],
            ([{"key": "drain", "operator": "Exists"}],),
        ),
        Field(
            'spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]',
            edits=("2026-01-01T00:00:00Z",),
        ),
    ],
    "Service": [
        Field("spec.ports[port=80,protocol=TCP].targetPort", 8080, (9090,), 8081),
        Field(
            "spec.ports[port=443,protocol=TCP]",
            _HTTPS | {"targetPort": 8443},
            (_HTTPS | {"targetPort": 9443},),
        ),
        Field("spec.selector.track", "blue", ("green",), "red"),
        Field("spec.internalTrafficPolicy", "Cluster", ("Local",), removable=False),
    ],
    "ConfigMap": [
        Field("data.mode", "normal", ("maintenance",), "fast"),
        Field('data["app.properties"]', "a=1\nb=2\n", ("a=1\nb=3\n",), "a=2\n"),
    ],
    "CronJob": [
        Field("spec.suspend", False, (True,), removable=False),
        _required("spec.schedule", "0 0 29 2 *", "5 0 29 2 *", "9 0 29 2 *"),
    ],
    "Role": [_required("rules", [_READ], [_READ | {"verbs": ["get", "delete"]}])],
    "Widget": [
        Field("spec.size", 1, (2,), 3),
        Field("spec.tags", ["a"], (["a", "b"],)),
        Field("spec.options.colour", "red", ("blue",), "green"),
    ],
    "HorizontalPodAutoscaler": [
        _required("spec.maxReplicas", 6, 9, 7),
        _required("spec.minReplicas", 2, 4),
    ],
    "ScaledObject": [
        _required("spec.maxReplicaCount", 6, 9, 7),
        Field('metadata.annotations["autoscaling.keda.sh/paused"]', edits=("true",)),
    ],
    "Prometheus": [Field("spec.retention", "1d", ("2d",), "3d"), _required("spec.replicas", 1, 0)],
    "Application": [
        *[Field(ENABLED, True, (False,), removable=False)] * 2,
        Field(f"{_AUTOMATED}.selfHeal", True, (False,), optional=False, omit_false=True),
        Field(_AUTOMATED, {"selfHeal": True, "prune": True}, optional=False),
        _required("spec.source.targetRevision", "main", "HEAD"),
        Field("spec.revisionHistoryLimit", 4, (2,), 6),
        Field("spec.syncPolicy.syncOptions", ["Validate=false"], (["PruneLast=true"],)),
    ],
    "ApplicationSet": [
        Field(
            f"spec.template.{_AUTOMATED}.selfHeal", True, (False,), optional=False, omit_false=True
        ),
        Field("spec.template.metadata.labels.team", "shop", ("oncall",), "web"),
        Field("spec.syncPolicy.applicationsSync", "sync", ("create-only",)),
    ],
    "Kustomization": [
        *[SUSPEND] * 2,
        _required("spec.prune", True, False),
        Field("spec.timeout", "5m0s", ("9m0s",), "7m0s"),
    ],
    "HelmRelease": [
        *[SUSPEND] * 2,
        Field("spec.values.mode", "calm", ("maintenance",), "fast"),
        Field("spec.maxHistory", 4, (2,), 6),
    ],
}
FIELDS = {kind: [*own, *_METADATA] for kind, own in _OWN.items()}

_LABEL = _computed("metadata.labels.team", "oncall")
#: By the operator that makes the object.
COMPUTED = {
    "keda": [_computed("spec.maxReplicas", 20), _computed("spec.minReplicas", 3), _LABEL],
    "prometheus": [
        _computed("spec.replicas", 0, 3),
        _computed(f"{_PROMETHEUS}.image", f"{_HOST}/prometheus:hotfix"),
        _computed(f"{_PROMETHEUS}.env[name=TRACE]", {"name": "TRACE", "value": "on"}),
        _LABEL,
    ],
}
