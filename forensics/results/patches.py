"""What `fix` answers."""

from forensics.results.document import Document, FieldValue, ObjectRef, Scope
from forensics.results.fixes import Fix
from forensics.results.governance import Verdict
from forensics.results.runbooks import Runbook


class RenderedChange(Document):
    object: ObjectRef
    """As it is rendered, which may be without a namespace."""
    field: str | None
    """Null where the whole object comes or goes."""
    before: FieldValue | None
    after: FieldValue | None


class Affected(Document):
    """An Application, ApplicationSet or Flux object whose rendering a patch changes."""

    reconciler: ObjectRef
    changes: list[RenderedChange]


class Unrendered(Document):
    """One that a patch may change, and that could not be rendered."""

    reconciler: ObjectRef
    reason: str


class Patch(Document):
    """A change in Git with which the source has been seen to render the wanted value."""

    repository: str | None
    branch: str
    """What the reconciler follows, as it is written there."""
    revision: str
    """The commit that the patch is against."""
    synced: str
    declared: FieldValue
    """What the source renders without the patch."""
    files: list[str]
    diff: str
    """For `git apply`, in the root of a clone."""
    also_changes: list[RenderedChange]
    """Every other field that the object's own reconciler renders differently."""
    blast_radius: list[Affected]
    shared: bool
    """Whether it changes, or may change, a reconciler that is not on the way to the object."""
    unknown: list[Unrendered]
    warnings: list[str]
    """Why the patch alone may not make the edit hold."""
    notes: list[str]


class FixPlan(Document):
    object: ObjectRef
    field: str
    current: FieldValue | None
    proposed: FieldValue | None
    """Null, as is `current`, for a Secret."""
    patch: Patch | None = None
    override: Patch | None = None
    """Where `patch` is shared: one that changes this object's reconciler alone."""
    reason: str | None = None
    """Why there is no patch, or no override for a shared one."""
    verdict: Verdict = Verdict.UNKNOWN
    """What would become of the edit by itself, with every marked pause lifted."""
    because: str = ""
    now: Runbook = Runbook(steps=[])
    """What makes it hold now. It has no steps where nothing was found that does."""
    for_good: list[Fix] = []
    """The lasting changes, as far as the objects tell them."""
    scope: Scope = Scope()
