"""CustomResourceDefinitions."""

from forensics.kube.identity import GroupKind
from forensics.kube.values import Object, string

CRD = GroupKind("apiextensions.k8s.io", "CustomResourceDefinition")


def defined_kind(crd: Object) -> GroupKind:
    return GroupKind(string(crd, "spec", "group"), string(crd, "spec", "names", "kind"))
