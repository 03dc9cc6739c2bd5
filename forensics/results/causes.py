"""Why a reconciler wrote what it did."""

import re
from enum import StrEnum

from forensics.results.document import Document, FieldValue, ObjectRef

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class Mechanism(StrEnum):
    APPLICATIONSET = "applicationset"
    SELF_HEAL = "self-heal"
    AUTO_SYNC = "auto-sync"
    MANUAL_SYNC = "manual-sync"
    AUTOSCALER = "autoscaler"
    OWNER = "owner"
    OPERATOR = "operator"
    FLUX = "flux"
    HELM = "helm"
    CONTROLLER = "controller"
    CLIENT = "client"
    UNKNOWN = "unknown"


class SourceRef(Document):
    """A repository that a reconciler reads."""

    url: str | None = None
    """Null if only `holder` would tell, and it was not seen."""
    path: str | None = None
    target: str | None = None
    """As written: a branch, say."""
    revision: str | None = None
    """As last resolved."""
    holder: ObjectRef | None = None
    """The object that stands for the repository, where one does."""

    @property
    def place(self) -> str:
        return self.url or str(self.holder or "")

    def __str__(self) -> str:
        revision = short_revision(self.revision or "")
        at = self.target or revision
        at += f" ({revision})" if revision not in ("", at) else ""
        place = f"{self.holder} ({self.url})" if self.holder and self.url else self.place
        return ", ".join(
            filter(None, (place, self.path and f"path {self.path}", at and f"at {at}"))
        )


def short_revision(revision: str) -> str:
    return revision[:7] if _COMMIT.fullmatch(revision) else revision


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
    sources: list[SourceRef] = []
    """For `git`, the repositories that the reconciler reads."""
