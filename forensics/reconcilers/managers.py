"""Field managers seen in the wild: which program each is, and how to opt out of it."""

from dataclasses import dataclass
from enum import StrEnum

from forensics.evidence.observations import AuditWrite
from forensics.kube.users import is_person


class Nature(StrEnum):
    CLIENT = "client"
    AUTOMATIC = "automatic"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Program:
    name: str
    nature: Nature = Nature.AUTOMATIC
    #: It is known to put back the fields that it holds.
    restores: bool = False
    opt_out: str = ""

    @property
    def warnings(self) -> tuple[str, ...]:
        return (f"To stop {self.name}: {self.opt_out}.",) if self.opt_out else ()


def _loop(name: str, opt_out: str) -> Program:
    return Program(name, restores=True, opt_out=opt_out)


def _client(name: str) -> Program:
    return Program(name, Nature.CLIENT)


# Distributions that bundle the control plane in one binary write under that binary's name.
CONTROLLER_MANAGERS = ("kube-controller-manager", "k3s", "kubelite", "hyperkube")
KUBECTL_APPLY = "kubectl-client-side-apply"
# The API server's own labels for fields whose writer it has lost.
PLACEHOLDERS = ("before-first-apply", "ancient-changes", "kubectl-last-applied")

_EDITORS = (
    *(f"kubectl-{verb}" for verb in ("patch", "edit", "set", "label", "annotate", "rollout")),
    *("k9s", "node-fetch"),
)
#: The only way to learn what an unknown program does.
TRIAL = "forensics record trial.rec --for 5m  # then make the edit"

_CAINJECTOR = _loop("cert-manager's cainjector", "remove the cert-manager.io/inject-* annotation")
_KEDA = _loop("KEDA", "annotate the ScaledObject with autoscaling.keda.sh/paused-replicas=N")
_PROGRAMS = {
    **dict.fromkeys(CONTROLLER_MANAGERS, Program("a built-in Kubernetes controller")),
    **{name: Program(name) for name in ("kubelet", "kube-scheduler", "kube-apiserver")},
    "clusterrole-aggregation-controller": _loop(
        "ClusterRole aggregation", "edit a ClusterRole that its aggregationRule selects"
    ),
    "keda": _KEDA,
    "keda-operator": _KEDA,
    "cainjector": _CAINJECTOR,
    "cert-manager-cainjector": _CAINJECTOR,
    "eks": _loop("the EKS add-on manager", "set the value in the add-on's configurationValues"),
    "kube-addon-manager": _loop(
        "the add-on manager", "change the add-on's manifest; mode EnsureExists leaves edits alone"
    ),
    "admissionsenforcer": _loop(
        "the AKS admissions enforcer", "annotate it with admissions.enforcer/disabled=true"
    ),
    "external-secrets": _loop(
        "External Secrets", "change the provider's value, or set the refreshInterval to 0"
    ),
    "pilot-discovery": _loop("istiod", "change Istio's installation values"),
    "kyverno": Program("Kyverno", opt_out="add a PolicyException, or set synchronize to false"),
    "fleetagent": Program("Rancher Fleet", opt_out="set spec.paused on the GitRepo"),
    "kube-webhook-certgen": Program("the webhook certificate job"),
    "manager": Program("an operator that kept kubebuilder's default name"),
    "argocd-server": _client("the Argo CD UI, CLI or API"),
    "flux": _client("the Flux CLI"),
    "flux-client-side-apply": _client("kubectl, under the name that Flux leaves alone"),
    "node-fetch": _client("Lens, or another Node.js client"),
    "Mozilla": _client("a web console"),
    **dict.fromkeys(("Terraform", "HashiCorp"), _client("Terraform")),
    **{name: _client(name) for name in ("k9s", "oc", "curl", "headlamp", "dashboard", "kubeadm")},
    "gkebackup": _client("a GKE restore"),
}
_PREFIXES = {
    "kubectl": _client("kubectl"),
    "pulumi-kubernetes": _client("Pulumi"),
    "terraform-provider": _client("Terraform"),
    "apiextensions.crossplane.io/": _loop(
        "Crossplane", "annotate it with crossplane.io/paused=true"
    ),
    "externalsecrets.external-secrets.io": _PROGRAMS["external-secrets"],
}


def known(manager: str) -> Program | None:
    return _PROGRAMS.get(manager) or next(
        (program for prefix, program in _PREFIXES.items() if manager.startswith(prefix)), None
    )


def is_client(manager: str) -> bool:
    program = known(manager)
    return program is not None and program.nature is Nature.CLIENT


def is_editor(manager: str, subresource: str = "") -> bool:
    """A manager that changes single fields of an object that exists."""
    return manager in _EDITORS or (subresource == "scale" and is_client(manager))


def nature(manager: str, audit: AuditWrite | None) -> Nature:
    """Whether a person or script made a write, or something that runs by itself."""
    program = known(manager)
    if audit and is_person(audit.user) and (program is None or is_client(audit.agent)):
        return Nature.CLIENT
    if program:
        return program.nature
    if any(word in manager.lower() for word in ("controller", "operator", "reconciler")):
        return Nature.AUTOMATIC
    return Nature.CLIENT if audit and is_client(audit.agent) else Nature.UNKNOWN
