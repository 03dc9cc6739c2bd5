"""The tracking marks on an object."""

from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.values import string
from forensics.reconcilers.argocd.kinds import (
    APPLICATION,
    CONTROLLER_MANAGERS,
    INSTANCE_LABEL,
    PROGRAM,
    SYNC_MANAGER,
    SYNC_MANAGERS,
    TRACKING_ID,
)

USUAL_LABELS = (INSTANCE_LABEL, "argocd.argoproj.io/instance")
_SENT_BY_SYNCS = (
    *(("metadata", "annotations", key) for key in (TRACKING_ID, LAST_APPLIED)),
    *(("metadata", "labels", key) for key in USUAL_LABELS),
)


def sync_managers(obj: Observation) -> tuple[str, ...]:
    """Those that stand for syncs of an object. `argocd` is a person, unless it set the marks."""
    plain = [entry for entry in managed.entries(obj.object) if entry.manager == PROGRAM]
    syncs = bool(plain) and any(managed.holders(plain, path) for path in _SENT_BY_SYNCS)
    return SYNC_MANAGERS if syncs else CONTROLLER_MANAGERS


def is_synced(obj: Observation) -> bool:
    own = (SYNC_MANAGER,) if obj.identity.group_kind == APPLICATION else sync_managers(obj)
    return any(entry.manager in own for entry in managed.entries(obj.object))


def is_applied_server_side(obj: Observation) -> bool:
    return any(
        entry.operation == "Apply" and entry.manager in SYNC_MANAGERS
        for entry in managed.entries(obj.object)
    )


def is_marked(obj: Observation) -> bool:
    return TRACKING_ID in obj.annotations or any(key in obj.labels for key in USUAL_LABELS)


def annotated_instance(obj: Observation) -> str | None:
    """The Application that an object's annotation names, unless that is malformed or a copy."""
    instance, *parts = string(obj.annotations, TRACKING_ID).split(":", 2)
    own = obj.identity
    if len(parts) != 2 or parts[0] != f"{own.group}/{own.kind}":
        return None
    namespace, _, name = parts[1].partition("/")
    # A cluster-scoped object carries its Application's destination namespace.
    return instance if name == own.name and own.namespace in ("", namespace) else None
