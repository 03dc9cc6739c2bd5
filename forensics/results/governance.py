"""What `why` and `predict` answer."""

from datetime import datetime
from enum import StrEnum

from forensics.results.causes import Declaration
from forensics.results.document import Document, FieldValue, ObjectRef, Scope
from forensics.results.fixes import Fix, Pause


class Verdict(StrEnum):
    """What becomes of an edit, the gravest first."""

    REVERTED = "reverted"
    UNKNOWN = "unknown"
    ON_NEXT_SYNC = "on-next-sync"
    HOLDS = "holds"


class Standpoint(Document):
    """What one loop would do about the edit."""

    reconciler: ObjectRef | None
    """Null for a writer that no object stands for."""
    verdict: Verdict
    reason: str
    when: str | None


class Prediction(Document):
    verdict: Verdict
    by: ObjectRef | None
    """The reconciler that would act; null if none would, or no object stands for the writer."""
    object: ObjectRef
    field: str
    current: FieldValue
    proposed: FieldValue
    reason: str
    when: str | None
    command: str | None
    """For an unknown verdict, the command that would tell."""
    loops: list[Standpoint]
    warnings: list[str]
    fixes: list[Fix]
    assumptions: list[str]
    scope: Scope = Scope()


class Loop(Document):
    reconciler: ObjectRef
    governs: ObjectRef
    depth: int
    """0 governs the object itself, 1 governs that, and so on."""
    evidence: str
    active: bool | None
    """Whether it would act now; null if that could not be read."""
    state: str
    reverts: str
    declaration: Declaration | None
    end: str | None
    """On the last loop of a chain, why it goes no higher."""


class Sign(Document):
    """A trace that an earlier edit may have left. It is inference, never proof."""

    time: datetime | None
    description: str


class Governance(Document):
    object: ObjectRef
    field: str | None = None
    value: FieldValue | None = None
    managers: list[str] = []
    """The field managers that hold the field."""
    meaning: list[str] = []
    verdict: Verdict | None = None
    """What would become of a change to the field."""
    reason: str | None = None
    warnings: list[str] = []
    loops: list[Loop]
    traces: list[Sign]
    pauses: list[Pause]
    fixes: list[Fix] = []
    assumptions: list[str]
    scope: Scope = Scope()
