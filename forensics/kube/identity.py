"""Which object is meant."""

from typing import NamedTuple

from forensics.kube.values import Object, string


class GroupKind(NamedTuple):
    group: str
    kind: str

    def __str__(self) -> str:
        return f"{self.kind}.{self.group}" if self.group else self.kind

    @classmethod
    def of(cls, obj: Object) -> "GroupKind":
        """The kind of an object, or of a reference that has `apiVersion` and `kind`."""
        return cls(string(obj, "apiVersion").rpartition("/")[0], string(obj, "kind"))


class Identity(NamedTuple):
    """The same identity with a new UID is another incarnation. No namespace is `""`."""

    cluster: str
    group: str
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def group_kind(self) -> GroupKind:
        return GroupKind(self.group, self.kind)

    @classmethod
    def of(cls, cluster: str, obj: Object) -> "Identity":
        namespace, name = string(obj, "metadata", "namespace"), string(obj, "metadata", "name")
        return cls(cluster, *GroupKind.of(obj), namespace, name)

    def sibling(self, kind: GroupKind, name: str, namespace: str | None = None) -> "Identity":
        """Another object in the same cluster and, unless given, the same namespace."""
        where = self.namespace if namespace is None else namespace
        return Identity(self.cluster, *kind, where, name)


EVENT = GroupKind("", "Event")
SECRET = GroupKind("", "Secret")
CONFIG_MAP = GroupKind("", "ConfigMap")
NAMESPACE = GroupKind("", "Namespace")
POD = GroupKind("", "Pod")
SERVICE = GroupKind("", "Service")
SERVICE_ACCOUNT = GroupKind("", "ServiceAccount")
DEPLOYMENT = GroupKind("apps", "Deployment")
REPLICA_SET = GroupKind("apps", "ReplicaSet")
STATEFUL_SET = GroupKind("apps", "StatefulSet")
AUTOSCALER = GroupKind("autoscaling", "HorizontalPodAutoscaler")
#: Workloads, what they own, and what usually stands beside them.
WORKLOAD_KINDS = (
    *(GroupKind("apps", k) for k in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")),
    *(GroupKind("batch", k) for k in ("CronJob", "Job")),
    *(POD, SERVICE, CONFIG_MAP),
)
