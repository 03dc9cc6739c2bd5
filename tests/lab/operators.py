"""The lab with real KEDA and prometheus-operator, built from their modules."""

from tests.lab.go import GoProgram
from tests.lab.lab import Lab
from tests.lab.objects import manifest

KEDA = GoProgram("keda", "github.com/kedacore/keda/v2", "v2.20.2", "cmd/operator")
PROMETHEUS = GoProgram(
    "prometheus-operator",
    "github.com/prometheus-operator/prometheus-operator",
    "v0.91.0",
    "cmd/operator",
)
_MONITORING = "example/prometheus-operator-crd/monitoring.coreos.com"
# prometheus-operator runs without its other kinds, whose large schemas slow the whole lab down.
_DEFINITIONS = [
    (KEDA, "config/crd/bases"),
    *(
        (PROMETHEUS, f"{_MONITORING}_{plural}.yaml")
        for plural in (
            "prometheuses",
            "prometheusrules",
            "servicemonitors",
            "podmonitors",
            "probes",
        )
    ),
]
_ALWAYS, _NEVER = ("0 0 1 1 *", "59 23 31 12 *"), ("0 0 29 2 *", "1 0 29 2 *")


class OperatorLab(Lab):
    """KEDA has no metrics adapter here, so its autoscalers only enforce their bounds."""

    def reset(self):
        kinds = ["Application", "ScaledObject", "Prometheus"]
        self.until(lambda: not sum(map(self._sweep, kinds)), "the operators' objects to go")
        super().reset()

    def _start(self):
        super()._start()
        start(self)
        self._permanent |= {o["metadata"]["uid"] for o in self.list("CustomResourceDefinition")}


def start(lab):
    sources = {program: program.source() for program in (KEDA, PROMETHEUS)}
    files = (f"--filename={sources[program] / path}" for program, path in _DEFINITIONS)
    lab.kubectl("create", "--validate=false", *files)
    lab.kubectl("wait", "--for=condition=Established", "crd", "--all")
    lab.until(lambda: lab.api.serves("ScaledObject") and lab.api.serves("Prometheus"), "CRDs")
    (certificates := lab.folder / "keda").mkdir()
    key, certificate = certificates / "tls.key", certificates / "tls.crt"
    made = ["-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    lab.run("openssl", "req", "-x509", "-subj", "/CN=keda", *made)
    (certificates / "ca.crt").write_bytes(certificate.read_bytes())
    # By default each would serve on every interface.
    lab.spawn(
        KEDA.built(),
        env={"WATCH_NAMESPACE": "", "KUBECONFIG": str(lab.kubeconfig(KEDA.name))}
        | dict.fromkeys(("POD_NAMESPACE", "KEDA_CLUSTER_OBJECT_NAMESPACE"), "default"),
        metrics_bind_address=0,
        enable_prometheus_metrics="false",
        health_probe_bind_address=0,
        metrics_service_bind_address="127.0.0.1:0",
        cert_dir=certificates,
    )
    lab.spawn(
        PROMETHEUS.built(),
        "--web.listen-address=127.0.0.1:0",
        env={"KUBECONFIG": str(lab.kubeconfig(PROMETHEUS.name))},
    )


def scaled_object(active, least, most=6, namespace=None):
    start, end = _ALWAYS if active else _NEVER
    window = {"start": start, "end": end, "timezone": "Etc/UTC", "desiredReplicas": "2"}
    spec = {"scaleTargetRef": {"name": "web"}, "minReplicaCount": least, "maxReplicaCount": most}
    spec |= {"pollingInterval": 2, "cooldownPeriod": 2}
    spec["triggers"] = [{"type": "cron", "metadata": window}]
    return manifest("keda.sh/v1alpha1", "ScaledObject", "web", namespace, spec=spec)


def prometheus(namespace=None):
    spec = {"replicas": 1, "serviceMonitorSelector": {}}
    return manifest("monitoring.coreos.com/v1", "Prometheus", "main", namespace, spec=spec)
