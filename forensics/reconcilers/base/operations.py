"""A write that was part of an operation which its reconciler recorded, such as a sync."""

from dataclasses import dataclass

from forensics.kube.times import Time
from forensics.reconcilers.base.reconciler import Claim


@dataclass(frozen=True, slots=True)
class OperationClaim(Claim):
    #: When the operation began. A field that it took over since then was not yet its own.
    began: Time | None = None
    #: A person had it apply something other than its source, as in a rollback. That is an edit.
    departs: bool = False
    #: Its sync status is then about what it applied, so Synced says nothing of its source.
    hides_drift: bool = False
    #: When the reconciler itself says that it began, which tells one operation from the next.
    started: Time | None = None
