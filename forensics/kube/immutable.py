"""The fields that the API server refuses to change in an existing object."""

from forensics.kube import schema
from forensics.kube.diff import Change
from forensics.kube.identity import GroupKind
from forensics.kube.paths import Path, overlap
from forensics.kube.quantities import quantity
from forensics.kube.values import ABSENT, Object, string


def is_immutable(live: Object, change: Change) -> bool:
    kind, path = str(GroupKind.of(live)), change.path
    if kind in ("Secret", "ConfigMap") and live.get("immutable") is True:
        return path[0] in ("data", "binaryData", "immutable", "type")
    if kind == "Pod":
        return path[0] == "spec" and path[-1] not in schema.POD_CAN_CHANGE
    if kind == "PersistentVolumeClaim" and path == ("spec", "resources", "requests", "storage"):
        return (quantity(change.new) or 0) < (quantity(change.old) or 0)
    if kind == "Service" and change.new is ABSENT and path[-1] in schema.KEPT_WHEN_LEFT_OUT:
        return string(live, "spec", "clusterIP") == "None"
    fixed: list[Path] = [
        tuple(field.split(".")) for field in schema.IMMUTABLE.get(kind, "").split()
    ]
    return any(overlap(path, field) for field in fixed)
