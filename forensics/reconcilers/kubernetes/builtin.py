"""Writers that no object stands for: Kubernetes' own, and the programs in `managers`."""

from collections.abc import Callable

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.identity import CONFIG_MAP, NAMESPACE, GroupKind
from forensics.kube.paths import Path, get
from forensics.kube.values import ABSENT, dig, same
from forensics.reconcilers import declared, managers
from forensics.reconcilers.base import Edit, Stance
from forensics.results.governance import Verdict

_CLUSTER_ROLE = GroupKind("rbac.authorization.k8s.io", "ClusterRole")
_AUTOUPDATE = "rbac.authorization.kubernetes.io/autoupdate"


def stance(view: View, edit: Edit, spoken_for: Callable[[str], object]) -> Stance | None:
    """What such a writer would do. `spoken_for` says if a reconciler answers for a manager."""
    if same(get(edit.target.object, edit.path), edit.value):
        return None
    found = _at_once(view, edit.target, edit.path) or _later(edit.target, edit.path)
    return found or _program(edit, spoken_for)


def restores(view: View, target: Observation, path: Path) -> str | None:
    """Why Kubernetes itself puts this field back at once, if it does."""
    found = _at_once(view, target, path)
    return found.reason if found else None


def _at_once(view: View, target: Observation, path: Path) -> Stance | None:
    kind, name = target.identity.group_kind, target.identity.name

    def reverted(reason: str, *warnings: str) -> Stance:
        return Stance(Verdict.REVERTED, reason, "at once", warnings)

    if kind == _CLUSTER_ROLE and path[0] == "rules" and dig(target.object, "aggregationRule"):
        return reverted(
            "it is an aggregated ClusterRole, whose rules Kubernetes recomputes",
            "Put the rule in a ClusterRole whose labels its aggregationRule selects.",
        )
    if kind == CONFIG_MAP and name == "kube-root-ca.crt" and path[0] == "data":
        return reverted("Kubernetes publishes this ConfigMap in every namespace")
    if kind == NAMESPACE and path == ("metadata", "labels", "kubernetes.io/metadata.name"):
        return reverted("the API server sets this label on every write")
    if kind == ("", "Endpoints") and path[0] == "subsets":
        service = view.get(target.identity.sibling(GroupKind("", "Service"), name)).last_seen
        if service and dig(service.object, "spec", "selector"):
            return reverted(f"Kubernetes computes it from the selector of Service/{name}")
    return None


def _later(target: Observation, path: Path) -> Stance | None:
    if target.annotations.get(_AUTOUPDATE) == "true" and path[0] in ("rules", "subjects"):
        return Stance(
            Verdict.ON_NEXT_SYNC,
            "the API server adds back the default rules and subjects that are missing",
            "when an API server next starts",
            (f"To stop it: set {_AUTOUPDATE} to false.",),
        )
    is_addon = target.labels.get("addonmanager.kubernetes.io/mode") == "Reconcile"
    if is_addon and get(declared.last_applied(target), path) is not ABSENT:
        return Stance(Verdict.REVERTED, "the add-on manager applies it again", "within minutes")
    return None


def _program(edit: Edit, spoken_for: Callable[[str], object]) -> Stance | None:
    for entry in managed.holders_in(edit.target.object, edit.path):
        if entry.manager == managers.KUBECTL_APPLY or (
            entry.operation == "Apply" and managers.is_client(entry.manager)
        ):
            warning = (
                f"It was applied as {entry.manager}: whoever applies that again undoes the edit."
            )
            return Stance(Verdict.HOLDS, "no other program holds this field", warnings=(warning,))
        if spoken_for(entry.manager) or entry.manager in managers.CONTROLLER_MANAGERS:
            continue
        program = managers.known(entry.manager)
        if program and program.restores:
            reason = f"{program.name} holds this field, as {entry.manager}"
            return Stance(Verdict.REVERTED, reason, "at its next reconcile", program.warnings)
        if managers.nature(entry.manager, None) is managers.Nature.AUTOMATIC:
            return Stance(
                Verdict.UNKNOWN,
                f"{program.name if program else entry.manager} holds this field, and the objects "
                "do not say whether it restores it",
                warnings=program.warnings if program else (),
                command=managers.TRIAL,
            )
    return None
