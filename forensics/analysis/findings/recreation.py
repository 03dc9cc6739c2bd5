"""Objects that were deleted and came back."""

from collections.abc import Iterator
from typing import NamedTuple

from forensics.analysis.findings.decision import Judgement, was_committed
from forensics.analysis.writes.author import Actor, Author, Parties, parties
from forensics.analysis.writes.deltas import Delta
from forensics.analysis.writes.history import History
from forensics.evidence.observations import Observation
from forensics.evidence.query import Window
from forensics.evidence.timing import FOLLOW_UP
from forensics.kube.identity import NAMESPACE, POD
from forensics.kube.values import mappings, string
from forensics.reconcilers.base import DeletionClaim
from forensics.reconcilers.base.operations import OperationClaim
from forensics.results.causes import Mechanism


class Recreation(NamedTuple):
    #: DOUBT where the evidence does not show that another party deleted it.
    judgement: Judgement
    rule: str
    #: None if the old incarnation went unseen.
    deleter: Author | None
    creator: Author


def recreations(history: History, window: Window, *, asked: bool = False) -> Iterator[Recreation]:
    """`asked` says that the question is about this very object, as a whole."""
    for delta in history.deltas[1:]:
        if delta.before is None and window.admits(delta.after):
            deletion, creator = history.deletion(delta.index - 1), history.author(delta)
            deleter = history.author(deletion) if deletion else None
            rule, judgement = _judge(history, deleter, creator)
            if judgement is Judgement.REVERT and deleter:
                committed = was_committed(history.view, deleter, creator)
                if committed is not False:
                    rule, judgement = "committed", Judgement.NONE if committed else Judgement.DOUBT
            elif (
                asked
                and deleter
                and not deleter.claim
                and _is_untimed_hook(history, deleter.version)
            ):
                rule, judgement = "unknown-deleter", Judgement.DOUBT
            if judgement is not Judgement.NONE:
                yield Recreation(judgement, rule, deleter, creator)


def was_replaced(history: History, creation: Delta) -> bool:
    """Whether a sync deleted the old incarnation only to create this one."""
    deletion = history.deletion(creation.index - 1) if creation.index else None
    if deletion is None:
        return False
    creator = history.author(creation)
    if creator.claim is None:
        return _is_unclaimed_replacement(history, history.author(deletion), creator)
    if not creator.claim.may_replace:
        return False
    start = min(creation.after.moment - FOLLOW_UP, creator.began or creation.after.moment)
    gone = deletion.after
    # Each run deletes a hook just before it makes it.
    in_time = _is_untimed_hook(history, gone) or gone.moment >= start
    if not (in_time or _in_one_sync(history.author(deletion), creator)):
        return False
    return bool(_its_own(history, deletion, creator))


def _is_untimed_hook(history: History, gone: Observation) -> bool:
    return gone.recalled and history.view.registry.is_hook(gone.object)


def _in_one_sync(deleter: Author, creator: Author) -> bool:
    first, second = deleter.claim, creator.claim
    if not (isinstance(first, DeletionClaim) and isinstance(second, OperationClaim)):
        return False
    return first.started is not None and first.started == second.started


def _is_unclaimed_replacement(history: History, deleter: Author, creator: Author) -> bool:
    """By a reconciler none of whose objects accounts for it, as a Helm hook carries no mark."""
    gone = deleter.version
    at_once = gone.dated is not None and creator.version.moment - gone.moment <= FOLLOW_UP
    if not (at_once and creator.reconciles) or deleter.actor is Actor.CLIENT:
        return False
    if deleter.account and creator.account:
        return deleter.account == creator.account
    return history.view.registry.is_hook(gone.object)


def _judge(history: History, deleter: Author | None, creator: Author) -> tuple[str, Judgement]:
    """The first rule that applies, and its judgement. docs/reference/findings.md lists them."""
    if deleter is None or not (deleter.account or deleter.actor is Actor.CLIENT):
        return _by_circumstances(history, deleter, creator)
    if deleter.actor is Actor.CLIENT:
        undone = creator.automatic or parties(deleter, creator) is Parties.DIFFERENT
        return "known-deleter", Judgement.REVERT if undone else Judgement.NONE
    rule, judgement = _by_circumstances(history, deleter, creator)
    corrected = bool(creator.claim and creator.claim.corrects_drift)
    if deleter.account == creator.account and not corrected:
        return "its-own-account", Judgement.NONE
    if judgement is Judgement.DOUBT and creator.claim:
        return "known-deleter", Judgement.REVERT
    if judgement is Judgement.REVERT:
        return rule, judgement
    by_hand = judgement is Judgement.DOUBT and creator.actor is Actor.CLIENT
    return "known-deleter", Judgement.DOUBT if by_hand or not deleter.automatic else Judgement.NONE


def _by_circumstances(
    history: History, deleter: Author | None, creator: Author
) -> tuple[str, Judgement]:
    if history.identity.group_kind == POD:
        return "pod", Judgement.NONE
    if deleter is None:
        return "unseen-deletion", Judgement.DOUBT
    if _namespace_went(history, deleter.delta):
        return "namespace-deleted", Judgement.NONE
    if claim := creator.claim:
        own = _its_own(history, deleter.delta, creator)
        if own is None and not claim.corrects_drift:
            return "unknown-deleter", Judgement.DOUBT
        return "made-again", Judgement.NONE if own else Judgement.REVERT
    if _is_unclaimed_replacement(history, deleter, creator):
        return "replaced", Judgement.NONE
    gone = deleter.version
    former, present = _owners(gone), _owners(creator.version)
    if former and present and former.isdisjoint(present):
        return "owner-replaced", Judgement.NONE
    prompt = gone.time is not None and creator.version.moment - gone.moment < FOLLOW_UP
    if prompt and creator.mechanism is Mechanism.CONTROLLER:
        return "made-again-at-once", Judgement.REVERT
    return "unknown-deleter", Judgement.DOUBT


def _owners(version: Observation) -> set[str]:
    return {string(ref, "uid") for ref in mappings(version.object, "metadata", "ownerReferences")}


def _its_own(history: History, deletion: Delta, creator: Author) -> bool | None:
    """Whether the reconciler that created an object is also why it had been deleted."""
    claim, last = creator.claim, deletion.after
    if claim is None:
        return None
    if (cause := history.author(deletion).claim) and cause.link.parent == claim.link.parent:
        return True
    view = history.view_at(last)
    for link in claim.link.reconciler.links(view, last):
        if link.parent == claim.link.parent:
            # Under a parent that was itself replaced, the deletion is an echo of the parent's.
            replaced = link.uid != claim.link.uid or not link.governs
            return True if replaced else view.deleted(link, last)
    return None


def _namespace_went(history: History, deletion: Delta) -> bool:
    identity = history.identity
    if not identity.namespace:
        return False
    view = history.view_at(deletion.after)
    namespace = view.get(identity.sibling(NAMESPACE, identity.namespace, "")).observation
    return bool(namespace and namespace.deleting)
