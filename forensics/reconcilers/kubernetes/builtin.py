"""What Kubernetes itself puts back, with no object that stands for the writer."""

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.identity import CONFIG_MAP, NAMESPACE, SERVICE, GroupKind, Identity
from forensics.kube.paths import Path, get
from forensics.kube.values import ABSENT, dig, same
from forensics.kube.well_known import ADDON_MODE, NAMESPACE_NAME, ROOT_CA
from forensics.reconcilers import declared, managers
from forensics.reconcilers.base import Edit, Stance
from forensics.results.governance import Verdict

_CLUSTER_ROLE = GroupKind("rbac.authorization.k8s.io", "ClusterRole")
_GROUPS = ("", "apps", "batch")


def is_built_in(owner: Identity) -> bool:
    return owner.group in _GROUPS


def stance(view: View, edit: Edit) -> Stance | None:
    if same(get(edit.target.object, edit.path), edit.value):
        return None
    found = _at_once(view, edit.target, edit.path) or _later(view, edit.target, edit.path)
    return found or _applied(edit)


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
    if kind == CONFIG_MAP and name == ROOT_CA and path[0] == "data":
        return reverted("Kubernetes publishes this ConfigMap in every namespace")
    if kind == NAMESPACE and path == ("metadata", "labels", NAMESPACE_NAME):
        return reverted("the API server sets this label on every write")
    if path[0] == "subsets" and follows_a_service(view, target):
        return reverted(f"Kubernetes computes it from the selector of Service/{name}")
    return None


def follows_a_service(view: View, target: Observation) -> bool:
    identity = target.identity
    if identity.group_kind != ("", "Endpoints"):
        return False
    service = view.get(identity.sibling(SERVICE, identity.name)).last_seen
    return bool(service and dig(service.object, "spec", "selector"))


def _later(view: View, target: Observation, path: Path) -> Stance | None:
    if path[:2] == ("metadata", "labels") and follows_a_service(view, target):
        reason = f"Kubernetes replaces its labels with those of Service/{target.identity.name}"
        return Stance(Verdict.ON_NEXT_SYNC, reason, "when that Service or its Pods next change")
    # Older add-on managers run kubectl, and so leave no field manager of their own.
    is_addon = target.labels.get(ADDON_MODE) == "Reconcile"
    if is_addon and get(declared.last_applied(target), path) is not ABSENT:
        return Stance(Verdict.REVERTED, "the add-on manager applies it again", "within minutes")
    return None


def _applied(edit: Edit) -> Stance | None:
    for entry in managed.holders_in(edit.target.object, edit.path):
        if entry.manager == managers.KUBECTL_APPLY or (
            entry.operation == "Apply" and managers.is_client(entry.manager)
        ):
            warning = (
                f"It was applied as {entry.manager}: whoever applies that again undoes the edit."
            )
            return Stance(Verdict.HOLDS, "no other program holds this field", warnings=(warning,))
    return None
