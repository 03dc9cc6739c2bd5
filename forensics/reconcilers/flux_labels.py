"""The labels by which Flux ties an object to its parent. Helm's rules have to know them too."""

from forensics.evidence.observations import Observation
from forensics.kube.identity import GroupKind
from forensics.kube.paths import Path
from forensics.kube.values import string

HELM_RELEASE = GroupKind("helm.toolkit.fluxcd.io", "HelmRelease")
HELM_CONTROLLER = "helm-controller"


def label_paths(kind: GroupKind) -> dict[Path, str]:
    """Each with the part of the parent's identity that it holds."""
    return {("metadata", "labels", f"{kind.group}/{key}"): key for key in ("name", "namespace")}


def named_by_labels(kind: GroupKind, child: Observation) -> tuple[str, str]:
    """The name and the namespace of a parent of that kind; empty where a label is missing."""
    name, namespace = (string(child.labels, str(path[-1])) for path in label_paths(kind))
    return name, namespace
