"""Flux's kinds."""

from forensics.kube.identity import GroupKind

KUSTOMIZATION = GroupKind("kustomize.toolkit.fluxcd.io", "Kustomization")
HELM_RELEASE = GroupKind("helm.toolkit.fluxcd.io", "HelmRelease")
SOURCE_GROUP = "source.toolkit.fluxcd.io"
SOURCES = tuple(
    GroupKind(SOURCE_GROUP, kind)
    for kind in ("GitRepository", "OCIRepository", "Bucket", "HelmRepository", "HelmChart")
)
