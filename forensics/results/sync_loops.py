"""A reconciler that applies one revision again and again, to an object that never settles."""

from enum import StrEnum

from forensics.results.causes import Mechanism, Root
from forensics.results.document import Document, FieldValue, ObjectRef
from forensics.results.findings import Confidence, FieldWrite
from forensics.results.fixes import Fix


class LoopCause(StrEnum):
    ADMISSION = "admission"
    UNSTABLE_RENDER = "unstable-render"
    ANOTHER_WRITER = "another-writer"
    UNKNOWN = "unknown"


class SyncLoop(Document):
    id: str
    object: ObjectRef
    field: str | None
    """Null where the evidence does not show it, or the whole object keeps being deleted."""
    reconciler: ObjectRef
    rounds: list[FieldWrite]
    """One for each sync. A sync that stored nothing has no resourceVersion."""
    cause: LoopCause
    summary: str
    """The cause, in a sentence."""
    requested: FieldValue | None = None
    """For `admission`, the source's value. Each round has the one that was stored."""
    rewritten_by: list[str] = []
    """The webhooks that the audit log names."""
    undone_by: FieldWrite | None = None
    """For `another-writer`, its write before the last round."""
    mechanism: Mechanism
    chain: list[ObjectRef]
    chain_end: str | None = None
    chain_root: Root | None = None
    """What its top reads. Null if it ends short of a root."""
    revision: str | None = None
    """That of the last round."""
    state: str | None = None
    """What the reconciler says of itself at the end."""
    retells: list[str] = []
    """The IDs of the reverts, leads and deletions that are rounds of this loop."""
    confidence: Confidence
    evidence: list[str] = []
    unknown: list[str] = []
    fixes: list[Fix] = []
    """Each covers all the fields of the object that loop for this cause."""
