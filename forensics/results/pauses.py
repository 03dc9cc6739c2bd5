"""What is paused across a cluster."""

from datetime import datetime
from enum import StrEnum

from forensics.results.document import Document, FieldValue, ObjectRef, Scope
from forensics.results.findings import Writer
from forensics.results.governance import Verdict
from forensics.results.runbooks import Runbook


class PauseKind(StrEnum):
    #: A script of `freeze` or `fix` made it.
    MARKED = "marked"
    #: It was set on the live object, and no source has it.
    BY_HAND = "by-hand"
    #: The evidence does not show whether a source declares it.
    UNCERTAIN = "uncertain"
    #: It is declared, or has been there since its object was made.
    PERMANENT = "permanent"


class PauseState(StrEnum):
    IN_FORCE = "in-force"
    #: Some of what its marks record is gone, so it may no longer hold.
    PARTIAL = "partial"
    #: Only its marks are left.
    LAPSED = "lapsed"


class PauseSetting(Document):
    object: ObjectRef
    field: str | None
    description: str


class Hotfix(Document):
    """A live edit that lifting a pause would wipe."""

    object: ObjectRef
    field: str | None
    """Null where the object is missing, and would be made again."""
    value: FieldValue | None = None
    managers: list[str] = []
    verdict: Verdict
    """What becomes of it then. `unknown` where its source may or may not differ."""
    also_held: bool = False
    """Another pause of the same object keeps it until that is lifted too."""


class ListedPause(Document):
    object: ObjectRef
    """What was paused. Its settings may be on other objects."""
    description: str
    since: datetime | None
    since_is_bound: bool = False
    """It began then or earlier."""
    by: str | None
    """The person, if a mark or the evidence names one; else the field manager."""
    writer: Writer | None = None
    """Of a pause without marks."""
    reason: str | None = None
    until: datetime | None = None
    """Nothing lifts it then: it is only reported as expired."""
    expired: bool = False
    kind: PauseKind
    state: PauseState = PauseState.IN_FORCE
    mark: str | None = None
    settings: list[PauseSetting] = []
    lost: list[PauseSetting] = []
    """What its marks record, and is gone."""
    affects: list[ObjectRef] = []
    wipes: list[Hotfix] = []
    unchecked: list[str] = []
    """Why lifting it may wipe more."""


class Pauses(Document):
    pauses: list[ListedPause]
    """The most pressing first."""
    permanent: list[ListedPause] = []
    """Configuration that stops a reconciler too. What lifting it would wipe is not worked out."""
    maybe_older: list[ObjectRef] = []
    """Left out by `--older-than`, though the evidence does not show that they are younger."""
    complete: bool = True
    """False if some reconcilers' objects could not be seen."""
    runbook: Runbook | None = None
    """The steps and the script that lift them, where that was asked for."""
    scope: Scope = Scope()
