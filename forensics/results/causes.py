"""Why a reconciler wrote what it did."""

from enum import StrEnum

from forensics.results.document import Document, FieldValue


class Mechanism(StrEnum):
    APPLICATIONSET = "applicationset"
    SELF_HEAL = "self-heal"
    AUTO_SYNC = "auto-sync"
    MANUAL_SYNC = "manual-sync"
    AUTOSCALER = "autoscaler"
    OWNER = "owner"
    FLUX = "flux"
    HELM = "helm"
    CONTROLLER = "controller"
    CLIENT = "client"
    UNKNOWN = "unknown"


class Declaration(Document):
    """Where a reconciler gets a field's value from."""

    source: str
    """`template`, `generator`, `templatePatch`, `RollingSync`, `git`, `spec` or `release`."""
    description: str
    field: str | None = None
    """The reconciler's own field that holds the value, if one does."""
    expression: str | None = None
    """The template text as written, where it is not a literal."""
    evaluated: bool = True
    value: FieldValue | None = None
    """Null if the objects do not show it."""
