"""Kinds by the names that kubectl users and audit logs give them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from forensics.errors import UsageError
from forensics.kube.identity import GroupKind


@dataclass(frozen=True, slots=True)
class KindInfo:
    kind: GroupKind
    plural: str
    namespaced: bool = True
    short_names: tuple[str, ...] = ()
    #: The served versions, the preferred one first. Empty unless a cluster's discovery said.
    versions: tuple[str, ...] = ()

    @classmethod
    def guess(cls, kind: GroupKind, *short_names: str, namespaced: bool = True) -> "KindInfo":
        word = kind.kind.lower()
        if word.endswith("endpoints"):
            plural = word
        elif word.endswith(("s", "x", "ch", "sh")):
            plural = f"{word}es"
        elif word.endswith("y") and word[-2:-1] not in "aeiou":
            plural = f"{word[:-1]}ies"
        else:
            plural = f"{word}s"
        return cls(kind, plural, namespaced, short_names)

    @property
    def names(self) -> tuple[str, ...]:
        return self.kind.kind.lower(), self.plural, *self.short_names


# A `!` marks a cluster-scoped kind, and short names follow a colon.
_BUILT_IN = {
    "": "ConfigMap:cm Endpoints:ep Event:ev LimitRange:limits !Namespace:ns !Node:no "
    "!PersistentVolume:pv PersistentVolumeClaim:pvc Pod:po ReplicationController:rc "
    "ResourceQuota:quota Secret Service:svc ServiceAccount:sa",
    "apps": "ControllerRevision DaemonSet:ds Deployment:deploy ReplicaSet:rs StatefulSet:sts",
    "batch": "CronJob:cj Job",
    "autoscaling": "HorizontalPodAutoscaler:hpa",
    "policy": "PodDisruptionBudget:pdb",
    "coordination.k8s.io": "Lease",
    "discovery.k8s.io": "EndpointSlice",
    "networking.k8s.io": "Ingress:ing !IngressClass NetworkPolicy:netpol",
    "rbac.authorization.k8s.io": "!ClusterRole !ClusterRoleBinding Role RoleBinding",
    "storage.k8s.io": "!CSIDriver !StorageClass:sc",
    "scheduling.k8s.io": "!PriorityClass:pc",
    "node.k8s.io": "!RuntimeClass",
    "apiextensions.k8s.io": "!CustomResourceDefinition:crd:crds",
    "apiregistration.k8s.io": "!APIService",
    "admissionregistration.k8s.io": "!MutatingWebhookConfiguration "
    "!ValidatingWebhookConfiguration !MutatingAdmissionPolicy !MutatingAdmissionPolicyBinding "
    "!ValidatingAdmissionPolicy !ValidatingAdmissionPolicyBinding",
}


def _built_in() -> Iterator[KindInfo]:
    for group, words in _BUILT_IN.items():
        for word in words.split():
            kind, *short_names = word.lstrip("!").split(":")
            yield KindInfo.guess(GroupKind(group, kind), *short_names, namespaced=word[0] != "!")


class Kinds:
    """Kubernetes' own kinds, then those given; a later entry replaces an earlier one."""

    def __init__(self, known: Iterable[KindInfo] = ()) -> None:
        self._by_kind = {info.kind: info for info in (*_built_in(), *known)}
        self._by_plural = {(info.kind.group, info.plural): info for info in self}

    def __iter__(self) -> Iterator[KindInfo]:
        return iter(self._by_kind.values())

    def __contains__(self, kind: GroupKind) -> bool:
        return kind in self._by_kind

    def info(self, kind: GroupKind) -> KindInfo:
        return self._by_kind.get(kind) or KindInfo.guess(kind)

    def by_resource(self, group: str, plural: str) -> KindInfo | None:
        return self._by_plural.get((group, plural))

    def has_name(self, word: str) -> bool:
        """Whether a word, without any group, is the name of a kind."""
        return any(word.lower() in info.names for info in self)

    def matching(self, word: str) -> list[KindInfo]:
        """The kinds that `KIND`, `KIND.GROUP` or `KIND.VERSION.GROUP` may mean; at least one."""
        name, _, group = word.lower().partition(".")
        version, _, rest = group.partition(".")
        groups = (group, rest) if version[:1] == "v" and version[1:2].isdigit() else (group,)
        found = [i for i in self if name in i.names and (not group or i.kind.group in groups)]
        if not found:
            names = {alias: str(info.kind) for info in self for alias in info.names}
            close = get_close_matches(name, names, n=1)
            hint = f"Did you mean {names[close[0]]}?" if close else "Check its spelling and group."
            raise UsageError(f"No kind is called {word!r}. {hint}")
        return found
