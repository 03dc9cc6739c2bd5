"""Edits that were undone, and the writes that show it."""

from datetime import datetime
from enum import StrEnum
from typing import Self

from forensics.evidence.observations import Observation
from forensics.kube.times import maybe_datetime
from forensics.results.causes import Action, Declaration, Mechanism, Origin, Root
from forensics.results.causes import Confidence as Confidence
from forensics.results.document import Document, FieldValue, ObjectRef
from forensics.results.fixes import Fix


class Writer(Document):
    """Who made a version. Each part may be unknown."""

    manager: str | None = None
    manager_inferred: bool = False
    """The manager is named by reasoning, not by managedFields or the audit log."""
    user: str | None = None
    """The person where evidence names one, else the audit log's user."""
    proxy: str | None = None
    """The account or program through which that person acted."""
    impersonated: str | None = None
    user_agent: str | None = None
    source_ip: str | None = None
    audit_id: str | None = None


class TimeBounds(Document):
    """The first and the last whole second, on the API server's clock, in which a write may lie."""

    earliest: datetime | None
    latest: datetime | None

    @classmethod
    def of(cls, version: Observation) -> Self | None:
        if (bounds := version.bounds) is None:
            return None
        earliest, latest = (maybe_datetime(end or None) for end in bounds)
        return cls(earliest=earliest, latest=latest)


def known_by(time: datetime | None, bounds: TimeBounds | None) -> datetime | None:
    """For placing a write among others, never for display."""
    return time or (bounds.latest if bounds else None)


class FieldWrite(Writer):
    """One write to a field, and the value that it left."""

    resource_version: str | None = None
    time: datetime | None = None
    """When the version was seen, or with `bounds` the second of the write. Null if unknown."""
    bounds: TimeBounds | None = None
    """Only for a version that the API server remembered, which nobody saw arrive."""
    value: FieldValue | None = None
    """Null where the whole object was deleted or created."""


class Rules(Document):
    """The names of the rules that decided a finding."""

    edit: str
    """The attribution rule for the edit."""
    revert: str
    """The attribution rule for the write that undid it."""
    decision: str


class Revert(Document):
    """A revert or an overwrite: one field, one round."""

    id: str
    object: ObjectRef
    field: str | None
    """Null when a deleted object came back."""
    before: FieldValue | None
    edit: FieldWrite
    revert: FieldWrite
    lasted_seconds: float | None
    mechanism: Mechanism
    reconciler: str | None = None
    """The name of the reconciler that undid it, as the registry has it."""
    chain: list[ObjectRef]
    chain_end: str | None
    """Why the chain goes no higher."""
    chain_root: Root | None = None
    """What its top reads. Null if it ends short of a root."""
    confidence: Confidence
    rules: Rules | None = None
    revision: str | None = None
    """The source revision that was synced."""
    action: Action | None = None
    """What Flux was doing, where its status or Events show it."""
    edited_by: ObjectRef | None = None
    """The reconciler that made the edit, where it was one."""
    occasion: list[str] = []
    """Why the edit stood for a while, and what then set the reconciler off."""
    follows: list[str] = []
    """The IDs of the findings on its reconciler that set it off."""
    declaration: Declaration | None = None
    origin: Origin | None = None
    """Of the value that the reconciler wrote, as it was then."""
    git_log: str | None = None
    """The command that lists the commits that were synced since the edit."""
    evidence: list[str] = []
    meaning: list[str] = []
    """What the values mean, where that is easy to misread."""
    unknown: list[str] = []
    """What is not known, each with the evidence that would settle it."""
    fixes: list[Fix] = []
    """Given on the last round of a field."""
    fixable: bool = False
    """`fix` with the edit's value gives those fixes. Never for a value that a program chose."""
    cautions: list[str] = []
    """What to check before making the edit again."""


class Round(FieldWrite):
    party: ObjectRef
    mechanism: Mechanism


class Fight(Document):
    id: str
    object: ObjectRef
    field: str
    parties: list[ObjectRef]
    chains: list[list[ObjectRef]]
    """For each party, itself and whatever governs it."""
    rounds: list[Round]
    confidence: Confidence
    evidence: list[str] = []
    unknown: list[str] = []
    fixes: list[Fix] = []


class LeadKind(StrEnum):
    #: A field changed and changed back, perhaps by one party.
    BACK_AND_FORTH = "back-and-forth"
    #: A reconciler or another program replaced an edit made before the evidence begins.
    EARLIER_EDIT = "earlier-edit"
    RECREATED = "recreated"
    CHANGED_UNSEEN = "changed-unseen"
    #: An audit log without bodies shows writers following each other.
    REQUESTS = "requests"
    #: A program replaced a value, and no reconciler in the evidence accounts for that.
    UNACCOUNTED = "unaccounted"
    #: A reconciler replaced an edit, but its source may have had that value in between.
    MAYBE_COMMITTED = "maybe-committed"


class Lead(Document):
    """Something worth a look that the evidence cannot make into a finding."""

    id: str
    kind: LeadKind
    object: ObjectRef
    field: str | None
    summary: str
    writes: list[FieldWrite] = []
    settle: str
    """The evidence that would settle it."""


class NeverTookEffect(Document):
    """A request that succeeded, but whose value was not stored."""

    id: str
    object: ObjectRef
    field: str
    request: FieldWrite
    stored: FieldValue
    rewritten_by: list[str]
    """The webhooks or policies that the audit log names; empty if it names none."""


class Refuted(Document):
    """A revert, an overwrite or a round of a fight that is one only without the audit log."""

    id: str
    """The ID that it has there as a revert or an overwrite."""
    object: ObjectRef
    field: str | None
    reason: str
    writes: list[FieldWrite]


class Held(Document):
    """An edit to a governed object that was still in place at the end of the evidence."""

    object: ObjectRef
    field: str
    edit: FieldWrite
    held_seconds: float | None
    reverted_before: int
    """How often edits of this field had been undone earlier."""
    outlook: str | None = None
    """What the reconcilers' rules say will become of it."""
    at_risk: bool = False
    """That outlook is not that it will stay."""
    delivery: str | None = None
    """Whether the source's revision was applied, which is a separate question."""
