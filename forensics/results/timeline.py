"""A recording as a sequence of steps."""

from datetime import datetime
from enum import StrEnum

from forensics.results.deletions import Deletion
from forensics.results.document import Document, FieldValue, ObjectRef, Scope
from forensics.results.explanation import Explanation
from forensics.results.findings import TimeBounds, Writer, known_by


class Action(StrEnum):
    #: It already existed, so nobody is known to have written it then.
    SEEN = "first seen"
    CREATED = "created"
    CHANGED = "changed"
    DELETING = "marked for deletion"
    DELETED = "deleted"
    VANISHED = "found gone"
    LEFT = "no longer watched"


#: The actions that have a writer.
WRITTEN = frozenset({Action.CREATED, Action.CHANGED, Action.DELETING, Action.DELETED})


class FieldChange(Document):
    field: str
    old: FieldValue
    new: FieldValue
    noise: bool = False
    """Status, or a controller's bookkeeping."""
    writer: Writer | None = None
    """Given after a gap, where one step may hold the work of several writers."""


class Step(Document):
    """One observation."""

    number: int
    """Its place among all the observations asked for, noise included, from 1."""
    time: datetime | None
    """When it was seen. Null if the source does not say, or if nobody saw it arrive."""
    bounds: TimeBounds | None = None
    """Only for a write that the API server remembered."""
    object: ObjectRef
    resource_version: str | None
    action: Action
    writer: Writer = Writer()
    changes: list[FieldChange] = []
    noise: bool = False
    after_gap: bool = False
    """Versions may be missing between this one and the one that it is compared with."""
    note: str | None = None
    """An Event's message, or that a sync stored nothing."""
    deletion: Deletion | None = None
    """Who deleted the object and why, also where that is routine and so no finding."""
    edits: list[str] = []
    """The IDs of the findings whose edit this is."""
    undoes: list[str] = []
    """The IDs of the findings whose revert, overwrite, round, change back or deletion this is."""

    @property
    def known_by(self) -> datetime | None:
        return known_by(self.time, self.bounds)


class Timeline(Document):
    steps: list[Step] = []
    hidden: int = 0
    """Observations that were left out as noise."""
    findings: Explanation = Explanation()
    searched: str = "all objects"
    scope: Scope = Scope()
