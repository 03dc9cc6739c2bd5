"""Flux's kinds, and the field managers of their controllers."""

from forensics.kube.identity import GroupKind

KUSTOMIZATION = GroupKind("kustomize.toolkit.fluxcd.io", "Kustomization")
HELM_RELEASE = GroupKind("helm.toolkit.fluxcd.io", "HelmRelease")
MANAGERS = {KUSTOMIZATION: "kustomize-controller", HELM_RELEASE: "helm-controller"}
SOURCE_GROUP = "source.toolkit.fluxcd.io"
SOURCES = tuple(
    GroupKind(SOURCE_GROUP, kind)
    for kind in (
        *("GitRepository", "OCIRepository", "Bucket", "ExternalArtifact"),
        *("HelmRepository", "HelmChart"),
    )
)
