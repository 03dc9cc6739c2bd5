"""Which API groups are Kubernetes' own."""

from forensics.kube.identity import GroupKind
from forensics.kube.kinds import Kinds

_OWN = {info.kind.group for info in Kinds()} | {"flowcontrol.apiserver.k8s.io", "resource.k8s.io"}


def is_custom(kind: GroupKind) -> bool:
    return kind.group not in _OWN
