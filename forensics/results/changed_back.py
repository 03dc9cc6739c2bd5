"""A field that went and returned, both times because a reconciler followed its source."""

from forensics.results.causes import Declaration, Mechanism, Origin, Root, short_commits
from forensics.results.document import Document, FieldValue, ObjectRef
from forensics.results.findings import Confidence, FieldWrite


class Side(FieldWrite):
    mechanism: Mechanism
    revision: str | None = None
    """The source revision that was followed, where the evidence has it."""
    revision_inferred: bool = False
    """The reconciler records no revision, so this one rests on time."""
    applied: str | None = None
    """The revision that the writer itself was applying, where `revision` may be one from above."""
    occasion: list[str] = []
    """The changes to the reconcilers above that came just before, the nearest first."""
    origin: Origin | None = None

    @property
    def at(self) -> str:
        """Such as "at 3d7744e"; "" if the revision is unknown."""
        commits = short_commits(self.revision or "")
        return commits and f"{'probably ' * self.revision_inferred}at {commits}"


class ChangedBack(Document):
    id: str
    object: ObjectRef
    field: str
    before: FieldValue
    away: Side
    back: Side
    lasted_seconds: float | None
    chain: list[ObjectRef]
    chain_end: str | None
    """Why the chain goes no higher."""
    chain_root: Root | None = None
    """What its top reads. Null if it ends short of a root."""
    declaration: Declaration | None = None
    git_log: str | None = None
    """The command that lists the commits between the two sides."""
    confidence: Confidence
    evidence: list[str] = []
    meaning: list[str] = []
    """What the values mean, where that is easy to misread."""
    unknown: list[str] = []
