"""Objects that were deleted and came back."""

from collections.abc import Iterator
from typing import NamedTuple

from forensics.analysis.findings.decision import Judgement
from forensics.analysis.writes.author import Actor, Author, Parties, parties
from forensics.analysis.writes.deltas import Delta
from forensics.analysis.writes.history import History
from forensics.evidence.query import Window
from forensics.evidence.timing import FOLLOW_UP
from forensics.kube.identity import NAMESPACE, POD
from forensics.kube.values import dig
from forensics.results.causes import Mechanism


class Recreation(NamedTuple):
    #: DOUBT where the evidence does not show that another party deleted it.
    judgement: Judgement
    rule: str
    #: None if the old incarnation went unseen.
    deleter: Author | None
    creator: Author


def recreations(history: History, window: Window) -> Iterator[Recreation]:
    for delta in history.deltas[1:]:
        if delta.before is None and delta.after.moment in window:
            deletion, creator = _deletion(history, delta), history.author(delta)
            deleter = history.author(deletion) if deletion else None
            rule, judgement = _judge(history, deleter, creator)
            if judgement is not Judgement.NONE:
                yield Recreation(judgement, rule, deleter, creator)


def was_replaced(history: History, creation: Delta) -> bool:
    """Whether a sync deleted the old incarnation only to create this one."""
    deletion = _deletion(history, creation)
    if deletion is None or creation.after.moment - deletion.after.moment > FOLLOW_UP:
        return False
    creator = history.author(creation)
    return bool(
        creator.claim and creator.claim.may_replace and _its_own(history, deletion, creator)
    )


def _judge(history: History, deleter: Author | None, creator: Author) -> tuple[str, Judgement]:
    """The first rule that applies, and what it makes of the return. docs/findings.md lists them."""
    if deleter and (deleter.account or deleter.person):
        return "known-deleter", _by_known_deleter(deleter, creator)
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
    gone = deleter.version
    prompt = gone.time is not None and creator.version.moment - gone.moment < FOLLOW_UP
    if prompt and creator.mechanism is Mechanism.CONTROLLER:
        return "made-again-at-once", Judgement.REVERT
    return "unknown-deleter", Judgement.DOUBT


def _by_known_deleter(deleter: Author, creator: Author) -> Judgement:
    if deleter.actor is not Actor.CLIENT:
        return Judgement.NONE if deleter.automatic else Judgement.DOUBT
    undone = creator.automatic or parties(deleter, creator) is Parties.DIFFERENT
    return Judgement.REVERT if undone else Judgement.NONE


def _deletion(history: History, creation: Delta) -> Delta | None:
    """The version in which the previous incarnation's deletion was asked for."""
    for delta in map(history.deltas.__getitem__, reversed(range(creation.index))):
        if delta.starts_deletion:
            return delta
        if delta.before is None:
            break
    return None


def _its_own(history: History, deletion: Delta, creator: Author) -> bool | None:
    """Whether the reconciler that created an object is also why it had been deleted."""
    claim, last = creator.claim, deletion.after
    if claim is None:
        return None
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
    return bool(namespace and dig(namespace.object, "metadata", "deletionTimestamp"))
