"""What `log` lists."""

from datetime import datetime
from enum import StrEnum

from forensics.results.causes import Action, Mechanism, Origin
from forensics.results.document import Document, FieldValue, ObjectRef, Scope
from forensics.results.findings import TimeBounds, Writer


class ChangeAction(StrEnum):
    CREATED = "created"
    CHANGED = "changed"
    DELETED = "deleted"


class Role(StrEnum):
    """What a write is to a finding."""

    #: It was later reverted or overwritten.
    EDIT = "edit"
    REVERT = "revert"
    OVERWRITE = "overwrite"
    FIGHT_ROUND = "fight-round"
    SYNC_LOOP_ROUND = "sync-loop-round"
    CHANGED_AWAY = "changed-away"
    CHANGED_BACK = "changed-back"


class Citation(Document):
    id: str
    """The finding's, as `explain` gives it."""
    role: Role
    field: str | None


class LoggedChange(Document):
    """One field of one version or, for a creation or a deletion, the whole object."""

    time: datetime | None
    bounds: TimeBounds | None = None
    """Only for a version that the API server remembered. `time` is then its second, or null."""
    object: ObjectRef
    resource_version: str | None = None
    action: ChangeAction
    field: str | None
    """Null for a creation or a deletion, and for a request whose effect the evidence lacks."""
    before: FieldValue | None
    after: FieldValue | None
    writer: Writer
    mechanism: Mechanism
    reconciler: str | None = None
    """The name of the reconciler that wrote, as the registry has it."""
    doing: Action | None = None
    """What Flux was doing, where its status or Events show it."""
    chain: list[ObjectRef]
    revision: str | None = None
    """The source revision that was synced."""
    origin: Origin | None = None
    findings: list[Citation] = []
    group: int = 0
    """Shared by the changes of one action, such as a request or a sync. From 1, in this answer."""
    follows: int | None = None
    """The group that set this one off, as a change to a Deployment does its rollout."""
    after_gap: bool = False
    """Versions may be missing before this one, so `time` is only when the change was noticed."""
    noise: bool = False
    """Status, a controller's bookkeeping, or an Event."""
    note: str | None = None


class Log(Document):
    changes: list[LoggedChange] = []
    """Oldest first."""
    searched: str = "all objects"
    save: str | None = None
    """The command that saves the evidence, where only the API server has it."""
    scope: Scope = Scope()
