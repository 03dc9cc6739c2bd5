"""Objects that were deleted and came back."""

from collections.abc import Iterator
from dataclasses import dataclass

from forensics.analysis.writes.attribution import Attribution, Author, Kinship, kinship
from forensics.analysis.writes.steps import Step
from forensics.kube.identity import NAMESPACE, POD
from forensics.kube.times import SECOND
from forensics.kube.values import dig
from forensics.results.causes import Mechanism

_PROMPT = 5 * SECOND


@dataclass(frozen=True, slots=True)
class Rebirth:
    #: None if the old incarnation went unseen.
    deleter: Author | None
    creator: Author
    #: False where the evidence does not show that another party deleted it.
    certain: bool


def rebirths(attribution: Attribution) -> Iterator[Rebirth]:
    for step in attribution.steps[1:]:
        if step.before is not None:
            continue
        deletion, creator = _deletion(attribution, step), attribution.author(step)
        if deletion is None:
            if attribution.identity.group_kind != POD:
                yield Rebirth(None, creator, certain=False)
            continue
        deleter = attribution.author(deletion)
        verdict = _undoes_a_deletion(attribution, deleter, creator)
        if verdict is not False:
            yield Rebirth(deleter, creator, certain=bool(verdict))


def was_replaced(attribution: Attribution, creation: Step) -> bool:
    """Whether a sync deleted the old incarnation only to create this one."""
    deletion = _deletion(attribution, creation)
    if deletion is None or creation.after.moment - deletion.after.moment > _PROMPT:
        return False
    claim = attribution.author(creation).claim
    return bool(claim and claim.may_replace and _deleted_by(attribution, deletion, creation))


def _deletion(attribution: Attribution, creation: Step) -> Step | None:
    """The step in which the previous incarnation's deletion was asked for."""
    for step in reversed(attribution.steps[: creation.index]):
        if step.starts_deletion:
            return step
        if step.before is None:
            break
    return None


def _deleted_by(attribution: Attribution, deletion: Step, creation: Step) -> bool | None:
    """Whether the reconciler that created an object is also why it had been deleted."""
    claim, last = attribution.author(creation).claim, deletion.after
    if claim is None:
        return None
    view = attribution.view_at(last)
    for link in claim.link.reconciler.links(view, last):
        if link.parent == claim.link.parent:
            # Under a parent that was itself replaced, the deletion is an echo of the parent's.
            replaced = link.uid != claim.link.uid or not link.governs
            return True if replaced else view.deleted(link, last)
    return None


def _undoes_a_deletion(attribution: Attribution, deleter: Author, creator: Author) -> bool | None:
    if deleter.account or deleter.person:
        if deleter.mechanism is not Mechanism.CLIENT:
            return False if deleter.automatic else None
        return (
            creator.reconciles
            or creator.automatic
            or kinship(deleter, creator) is Kinship.DIFFERENT
        )
    deletion, creation = deleter.step, creator.step
    if attribution.identity.group_kind == POD or _namespace_went(attribution, deletion):
        return False
    if creator.claim:
        own = _deleted_by(attribution, deletion, creation)
        return None if own is None and not creator.claim.corrects_drift else not own
    prompt = (
        deletion.after.time is not None and creation.after.moment - deletion.after.moment < _PROMPT
    )
    return True if creator.mechanism is Mechanism.CONTROLLER and prompt else None


def _namespace_went(attribution: Attribution, deletion: Step) -> bool:
    identity = attribution.identity
    if not identity.namespace:
        return False
    view = attribution.view_at(deletion.after)
    namespace = view.get(identity.sibling(NAMESPACE, identity.namespace, "")).observation
    return bool(namespace and dig(namespace.object, "metadata", "deletionTimestamp"))
