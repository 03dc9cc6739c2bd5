"""What `why` and `predict` answer."""

from datetime import datetime
from enum import StrEnum

from forensics.results.causes import Declaration, Origin, Root
from forensics.results.changed_back import ChangedBack
from forensics.results.deletions import Deletion
from forensics.results.document import Document, FieldValue, ObjectRef, Scope
from forensics.results.findings import Fight, Lead, Revert
from forensics.results.fixes import Fix, Pause
from forensics.results.sync_loops import SyncLoop


class Verdict(StrEnum):
    """What becomes of an edit, the gravest first."""

    REVERTED = "reverted"
    UNKNOWN = "unknown"
    ON_NEXT_SYNC = "on-next-sync"
    HOLDS = "holds"


class Timing(StrEnum):
    """When an object would be deleted, the soonest first."""

    #: With no further step by anyone.
    AT_ONCE = "at-once"
    ON_NEXT_SYNC = "on-next-sync"
    #: The objects cannot tell whether it would be.
    UNKNOWN = "unknown"
    #: Only if someone asks for pruning, or confirms it.
    ON_REQUEST = "on-request"


class Casualty(Document):
    """An object that would be deleted."""

    object: ObjectRef
    timing: Timing
    by: ObjectRef | None
    """What deletes it, or takes it along; null where no object that was seen does."""
    reason: str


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
    field: str | None
    """Null, as are the two values, where the question is about deleting the object."""
    current: FieldValue | None
    proposed: FieldValue | None
    origin: Origin | None = None
    """Of the current value."""
    reason: str
    when: str | None
    command: str | None
    """For an unknown verdict, the command that would tell."""
    loops: list[Standpoint]
    deletes: list[Casualty] = []
    """What a deletion takes with it, or an edit gets deleted. That may be the edited object."""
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
    root: Root | None = None
    """On that loop, what it reads. Null if the chain ends short of a root."""


class Sign(Document):
    """A trace that an earlier edit may have left. It is inference, never proof."""

    time: datetime | None
    description: str


class Governance(Document):
    object: ObjectRef
    deletion: Deletion | None = None
    """For an object that is gone, or is being deleted. Nothing governs one that is gone."""
    gone: bool = False
    field: str | None = None
    reverts: list[Revert] = []
    """This and the next five are what `explain` finds in the object's or the field's past."""
    overwrites: list[Revert] = []
    fights: list[Fight] = []
    sync_loops: list[SyncLoop] = []
    changed_back: list[ChangedBack] = []
    leads: list[Lead] = []
    save: str | None = None
    """The command that saves their evidence, where only the API server has it."""
    value: FieldValue | None = None
    origin: Origin | None = None
    git_log: str | None = None
    """The command that lists the commits of the last sync that had any."""
    managers: list[str] = []
    """The field managers that hold the field."""
    meaning: list[str] = []
    verdict: Verdict | None = None
    """What would become of a change to the field."""
    switch: bool | None = None
    """Where the field is a switch: the value that this change, and its fixes, are about."""
    reason: str | None = None
    warnings: list[str] = []
    loops: list[Loop]
    traces: list[Sign]
    pauses: list[Pause]
    fixes: list[Fix] = []
    assumptions: list[str]
    scope: Scope = Scope()

    @property
    def findings(self) -> list[Revert | Fight | SyncLoop | ChangedBack | Lead]:
        undone = *self.reverts, *self.overwrites
        return [*undone, *self.fights, *self.sync_loops, *self.changed_back, *self.leads]
