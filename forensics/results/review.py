"""What `review` writes: the decision record of a sync, and what later became of it."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from forensics.results.document import Document, FieldValue, ObjectRef, Scope
from forensics.results.findings import Writer

#: The newest that is read. A record that needs nothing of it is written as format 1.
REVIEW_FORMAT = 2
REVIEW_TYPE = "urn:gitops-forensics:review"


class RemovalDecision(StrEnum):
    APPROVED = "approved"
    NOT_APPROVED = "not-approved"
    NOT_NEEDED = "not-needed"


class ReviewItem(Document):
    """An object, and the state in which the review saw it."""

    cluster: str
    group: str
    kind: str
    namespace: str | None
    name: str
    uid: str | None
    seen: bool = True
    """False if the object could not be read, so that the Application's status had to do."""
    resource_version: str | None = None
    state_digest: str | None = None
    """Of the live object without status and Secret values. Null if there was none."""
    note: str | None = None
    generated_by: ObjectRef | None = None
    """The ApplicationSet that makes this change, as against the sync itself."""

    @property
    def ref(self) -> ObjectRef:
        return ObjectRef(**{name: getattr(self, name) for name in ObjectRef.model_fields})


class FieldChange(Document):
    field: str
    live: FieldValue
    desired: FieldValue
    """Absent if the sync removes the field, which the server may then default."""
    managers: list[str]


class Modification(ReviewItem):
    changes: list[FieldChange]


class Removal(ReviewItem):
    decision: RemovalDecision
    tracking: str
    prune: str
    """`enabled`, `disabled` or `confirm`."""
    would_delete: bool
    """Whether a sync with pruning deletes it."""
    propagation: str
    finalizers: list[str]
    collected: list[ObjectRef]
    """What would be deleted with it."""


class Move(Document):
    """One removal and one addition that look like the same thing."""

    kind: str
    """`rename` or `namespace-move`."""
    removed: ObjectRef
    added: ObjectRef


class WarningKind(StrEnum):
    IMMUTABLE_FIELD = "immutable-field"
    REPLACE = "replace"
    FORCE = "force"
    HOOK = "hook"
    SHARED = "shared-resource"
    OWNERSHIP = "ownership-conflict"
    HOTFIX = "hotfix"
    DATA_LOSS = "data-loss"
    MISSING_NAMESPACE = "missing-namespace"
    AUTOMATED = "automated-sync"
    IN_PROGRESS = "sync-in-progress"
    GENERATED = "applicationset"


class ReviewWarning(Document):
    kind: WarningKind
    object: ObjectRef
    field: str | None = None
    summary: str
    writers: list[Writer] = []


class Destination(Document):
    server: str | None
    name: str | None
    namespace: str | None
    cluster: str
    """The cluster that was read for it."""


class Completion(Document):
    """The sync is done when all of this has been observed."""

    application: str
    present: list[ObjectRef]
    absent: list[ObjectRef]
    user_check: str | None
    """As given. Null if nobody named one."""


class Baseline(Document):
    """The Application as the review saw it."""

    spec_digest: str
    operation_digest: str
    synced_revision: str | None
    cluster_uid: str | None


class Review(Document):
    type: str = REVIEW_TYPE
    format_version: int = REVIEW_FORMAT
    application: ObjectRef
    revision: str
    revision_basis: str = "asserted: nothing proves that the file was rendered from it"
    input_digest: str
    approver: str | None
    """As given; it is not authenticated."""
    observed_at: datetime | None
    destination: Destination
    sync_options: list[str]
    additions: list[ReviewItem]
    modifications: list[Modification]
    removals: list[Removal]
    removal_decision: RemovalDecision = Field(alias="removal_decision")
    """`approved` only if every removal is, and everything at risk."""
    at_risk: list[Removal] = []
    """Generated Applications that may be deleted. Each one's `note` says what would tell."""
    unrendered: list[str] = []
    """Why some of the manifests are lacking. With any, the review is incomplete."""
    moves: list[Move]
    unchanged: list[ReviewItem]
    undetermined: list[ReviewItem]
    """Objects of which the evidence cannot say whether the sync would change them."""
    warnings: list[ReviewWarning]
    completion_criteria: Completion
    cannot_promise: list[str]
    baseline: Baseline
    scope: Scope
    checksum: str = ""
    """Of the whole record without this key. It shows damage, not forgery."""


class Outcome(StrEnum):
    APPLIED = "applied"
    FAILED = "failed"
    UNTOUCHED = "untouched"
    #: Its deletion was asked for, and something holds it.
    PENDING = "pending"
    #: It is neither as the review saw it nor as the review planned it.
    CHANGED = "changed"
    UNKNOWN = "unknown"


class ItemOutcome(Document):
    object: ObjectRef
    planned: str
    """`addition`, `modification` or `removal`."""
    outcome: Outcome
    detail: str


class Departure(Document):
    object: ObjectRef
    summary: str


class SyncRun(Document):
    phase: str
    revision: str | None
    started_at: datetime | None
    message: str
    reviewed_revision: bool


class ReviewCheck(Document):
    application: ObjectRef
    revision: str
    reviewed_at: datetime | None
    moved: bool | None
    """Whether anything differs from what the review saw. Null if that could not be seen."""
    sync: SyncRun | None
    """The latest sync, if one has started since the review."""
    items: list[ItemOutcome]
    departures: list[Departure]
    """What has happened that the record did not plan or approve."""
    unseen: list[Departure]
    scope: Scope
