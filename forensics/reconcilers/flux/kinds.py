"""Flux's kinds, and the field managers of their controllers."""

from forensics.kube.identity import GroupKind
from forensics.reconcilers import flux_labels

KUSTOMIZATION = GroupKind("kustomize.toolkit.fluxcd.io", "Kustomization")
HELM_RELEASE = flux_labels.HELM_RELEASE
MANAGERS = {KUSTOMIZATION: "kustomize-controller", HELM_RELEASE: flux_labels.HELM_CONTROLLER}
SOURCE_GROUP = "source.toolkit.fluxcd.io"
SOURCES = tuple(
    GroupKind(SOURCE_GROUP, kind)
    for kind in (
        *("GitRepository", "OCIRepository", "Bucket", "ExternalArtifact"),
        *("HelmRepository", "HelmChart"),
    )
)
