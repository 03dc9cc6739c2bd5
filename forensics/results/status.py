"""What `status` reports: each reconciler's place on the two axes, sync and health."""

from datetime import datetime
from enum import StrEnum

from forensics.results.document import Document, FieldValue, ObjectRef, Scope
from forensics.results.findings import TimeBounds
from forensics.results.sync_loops import LoopCause


class Sync(StrEnum):
    SYNCED = "Synced"
    OUT_OF_SYNC = "OutOfSync"
    UNKNOWN = "Unknown"


class Health(StrEnum):
    HEALTHY = "Healthy"
    PROGRESSING = "Progressing"
    DEGRADED = "Degraded"
    SUSPENDED = "Suspended"
    MISSING = "Missing"
    UNKNOWN = "Unknown"


def cell_name(sync: Sync, health: Health) -> str:
    return f"{sync}-{health}".lower()


class FalseGreenKind(StrEnum):
    WAITING_PODS = "waiting-pods"
    MISSING_PREREQUISITE = "missing-prerequisite"
    UNHEALTHY_OBJECT = "unhealthy-object"
    FROZEN = "frozen"
    STALE = "stale"
    DEGRADED_CHILD = "degraded-child"
    IGNORED_DRIFT = "ignored-drift"


class FalseGreen(Document):
    """Why a reported Synced or Healthy should not be believed."""

    kind: FalseGreenKind
    object: ObjectRef
    summary: str
    evidence: list[str] = []


class PrecedingChange(Document):
    """An edit or a revert before a transition. That it came first does not make it the cause."""

    kind: str
    """`edit`, `revert`, `overwrite`, `fight`, or `change` if its writer is unknown."""
    time: datetime | None
    bounds: TimeBounds | None = None
    """Only for a write that the API server remembered, whose `time` is a whole second."""
    object: ObjectRef
    field: str | None
    """Null if the whole object was deleted or came back."""
    manager: str | None
    user: str | None
    mechanism: str | None = None
    finding: str | None = None
    """The ID under which `explain` lists it."""


class Transition(Document):
    time: datetime | None
    bounds: TimeBounds | None = None
    """Only for a write that the API server remembered, whose `time` is a whole second."""
    cell: str
    """The cell entered, or `deleted`."""
    sync: Sync | None
    health: Health | None
    resource_version: str | None
    seconds: float | None
    """How long it was seen to stay there, without gaps."""
    after_gap: bool = False
    """It happened at some time in a gap, and `time` is when it was first seen."""
    preceded_by: list[PrecedingChange] = []


class Difference(Document):
    """Something that keeps an entry OutOfSync."""

    object: ObjectRef
    field: str | None
    cause: LoopCause | None = None
    """Null unless the evidence has a sync loop."""
    summary: str
    finding: str | None = None
    """The ID under which `explain` lists that loop."""
    applied: FieldValue | None = None
    """Without a loop: the value in last-applied, and the live one."""
    live: FieldValue | None = None


class StatusEntry(Document):
    object: ObjectRef
    sync: Sync
    health: Health
    cell: str
    revision: str | None
    look_first: str
    details: list[str] = []
    out_of_sync: list[Difference] = []
    self_heals: int | None = None
    """For an OutOfSync entry, how many self-heals in a row its status counts."""
    false_greens: list[FalseGreen] = []
    not_checked: list[str] = []
    """What could not be read while looking for false greens."""
    transitions: list[Transition] = []
    seconds_in_cell: dict[str, float] = {}
    seconds_unobserved: float = 0


class StatusCell(Document):
    cell: str
    sync: Sync
    health: Health
    count: int


class StatusReport(Document):
    matrix: list[StatusCell]
    """Every cell, empty ones too."""
    entries: list[StatusEntry]
    searched: str
    complete: bool
    """False if there may be entries that this account or this recording could not see."""
    scope: Scope
