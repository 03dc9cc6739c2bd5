"""The tracking marks on an object."""

from forensics.evidence.observations import Observation
from forensics.kube.values import string
from forensics.reconcilers.argocd.kinds import INSTANCE_LABEL, TRACKING_ID

USUAL_LABELS = (INSTANCE_LABEL, "argocd.argoproj.io/instance")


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
