"""What `explain` finds."""

from datetime import datetime
from enum import StrEnum

from forensics.results.causes import Declaration, Mechanism
from forensics.results.document import Document, FieldValue, ObjectRef, Scope
from forensics.results.fixes import Fix


class Confidence(StrEnum):
    PROVEN = "proven"
    INFERRED = "inferred"
    UNKNOWN = "unknown"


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


class FieldWrite(Writer):
    """One write to a field, and the value that it left."""

    resource_version: str | None = None
    time: datetime | None = None
    """When the version was seen. Null if the evidence does not say."""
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
    confidence: Confidence
    rules: Rules | None = None
    revision: str | None = None
    """The source revision that was synced."""
    edited_by: ObjectRef | None = None
    """The reconciler that made the edit, where it was one."""
    occasion: list[str] = []
    """Why the edit stood for a while, and what then set the reconciler off."""
    declaration: Declaration | None = None
    evidence: list[str] = []
    meaning: list[str] = []
    """What the values mean, where that is easy to misread."""
    unknown: list[str] = []
    """What is not known, each with the evidence that would settle it."""
    fixes: list[Fix] = []
    """Given on the last round of a field."""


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
    #: A reconciler replaced an edit that was made before the evidence begins.
    EARLIER_EDIT = "earlier-edit"
    RECREATED = "recreated"
    CHANGED_UNSEEN = "changed-unseen"
    #: An audit log without bodies shows writers following each other.
    REQUESTS = "requests"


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
    delivery: str | None = None
    """Whether the source's revision was applied, which is a separate question."""


class Explanation(Document):
    reverts: list[Revert] = []
    overwrites: list[Revert] = []
    fights: list[Fight] = []
    never_took_effect: list[NeverTookEffect] = []
    leads: list[Lead] = []
    held: list[Held] = []
    partial: bool = False
    """Some field has rounds, long before or after what was asked about, that were not read."""
    searched: str = "all objects"
    scope: Scope = Scope()
