"""Objects that were deleted, and why."""

from datetime import datetime
from enum import StrEnum

from forensics.results.causes import Action, Mechanism, Origin, Root
from forensics.results.document import Document, ObjectRef
from forensics.results.findings import Confidence, FieldWrite


class DeletionCause(StrEnum):
    #: Its source did not declare it.
    PRUNED = "pruned"
    #: The reconciler that made it, such as an ApplicationSet, no longer wanted it.
    REMOVED = "removed"
    #: It went with its owner, its Application or its namespace.
    COLLECTED = "collected"
    EXPIRED = "expired"
    #: By a person or a script.
    DELETED = "deleted"
    UNKNOWN = "unknown"

    @property
    def is_unwanted(self) -> bool:
        """Whether the reconciler that had made the object no longer wanted it."""
        return self in (DeletionCause.PRUNED, DeletionCause.REMOVED)


class Span(Document):
    start: datetime
    end: datetime


class Deletion(Document):
    id: str
    object: ObjectRef
    deleter: FieldWrite
    """The version in which the deletion was asked for, and who asked."""
    between: Span | None = None
    """For one that went while nothing was watching, and so has no time."""
    cause: DeletionCause
    mechanism: Mechanism
    reconciler: str | None = None
    """The name of the reconciler that deleted it, as the registry has it."""
    chain: list[ObjectRef] = []
    chain_end: str | None = None
    """Why the chain goes no higher."""
    chain_root: Root | None = None
    """What its top reads. Null if it ends short of a root."""
    revision: str | None = None
    """The source revision that was synced."""
    origin: Origin | None = None
    """For one that was pruned or removed: the commit that took it out of its source."""
    git_log: str | None = None
    """The command that lists the commits since the sync before."""
    action: Action | None = None
    """What Flux or Helm was doing, where the evidence shows it."""
    initiator: str | None = None
    """Who started the sync, if it was a manual one."""
    confidence: Confidence
    occasion: list[str] = []
    """What set the deleter off, such as the change to a generator."""
    follows: str | None = None
    """The ID of the deletion that took this object with it. That need not be listed."""
    routine: bool = False
    """Such as a hook's or a rollout's. These are listed only for an object that is named."""
    came_back: bool = False
    """Its name was in use again by the end of the evidence."""
    evidence: list[str] = []
    unknown: list[str] = []
