"""A reconciler's answer that it deleted an object."""

from dataclasses import dataclass

from forensics.evidence.observations import Observation
from forensics.kube.times import Time
from forensics.reconcilers.base.reconciler import Claim
from forensics.results.deletions import DeletionCause


@dataclass(frozen=True, slots=True)
class DeletionClaim(Claim):
    """With the cause COLLECTED, the object went with the link's parent."""

    cause: DeletionCause = DeletionCause.REMOVED
    #: It is part of everyday work, as with a hook, a rollout or a forced replacement.
    routine: bool = False
    #: The version, of the parent or of something that it reads, that set it off.
    prompt: Observation | None = None
    #: What else is known of what set it off.
    occasion: tuple[str, ...] = ()
    #: As in `OperationClaim`, for a deletion that was part of one.
    started: Time | None = None
