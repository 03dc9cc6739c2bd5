"""What Kubernetes deletes by itself: what went with an owner or a namespace, and what expired."""

from dataclasses import replace

from forensics.evidence.observations import Observation
from forensics.evidence.timing import FOLLOW_UP, QUEUED_REACTION, STREAM_SKEW
from forensics.evidence.view import View
from forensics.kube.conditions import job_ending
from forensics.kube.identity import NAMESPACE, POD, REPLICA_SET, SERVICE, GroupKind, Identity
from forensics.kube.times import SECOND, Time
from forensics.kube.users import KUBE_SYSTEM, is_account_of
from forensics.kube.values import dig, mappings, strings
from forensics.kube.well_known import REVISIONS_KEPT
from forensics.reconcilers import endings, events, managers
from forensics.reconcilers.base import DeletionClaim, Link, Reconciler, Write
from forensics.reconcilers.kubernetes.dependents import owner_of
from forensics.results.causes import Mechanism
from forensics.results.deletions import DeletionCause
from forensics.results.graph import EdgeKind

_MANAGER = "kube-controller-manager"
_JOB = GroupKind("batch", "Job")


def collected(view: View, link: Link, write: Write) -> DeletionClaim | None:
    """The garbage collector deletes an object once none of its owners is left."""
    owners = mappings(write.after.object, "metadata", "ownerReferences")
    if all(ref.get("uid") != link.uid for ref in owners):
        return None
    if not _may_be(write, "generic-garbage-collector"):
        return None
    parent = endings.parent_ending(view, link, write)
    if parent is None or not _releases(view, parent, write):
        return None
    for ref in owners:
        seen = owner_of(view, write.after.identity, ref)[1].observation
        is_rival = seen and seen.uid == ref.get("uid") and seen.uid != link.uid
        if is_rival and seen and not write.audit and not endings.is_going(seen):
            return None
    evidence = f"its owner {link.parent} had been deleted: ownerReference to UID {link.uid}"
    tie = replace(link, verified=bool(link.uid) and parent.uid == link.uid)
    return endings.cascade(tie, parent, _MANAGER, evidence)


def retired(view: View, link: Link, write: Write) -> DeletionClaim | None:
    """A built-in controller's own clearing up: after a scale-down, or past a history limit."""
    parent, last = link.observation, write.after
    if link.relation is not EdgeKind.CONTROLLER or not _may_be(
        write, f"{link.parent.kind}controller"
    ):
        return None
    moment, signs = endings.span(view, write)[1], []
    if write.audit and write.audit.user.startswith(KUBE_SYSTEM):
        signs.append(f"the controller of {link.parent} asked for it")
    elif said := _event(view, link.parent, last, moment):
        signs.append(f"an Event on {link.parent} says: {said}")
    kind, why = last.identity.group_kind, None
    if parent and kind == POD:
        why = _scaled_down(view, parent, moment)
    elif parent and kind == REPLICA_SET:
        why = _past_the_limit(view, parent, last)
    elif signs and kind == _JOB and _finished(last):
        why = f"it had finished, and was past the history limit of {link.parent}"
    if not (signs or why):
        return None
    return DeletionClaim(
        link,
        Mechanism.OWNER,
        _MANAGER,
        (*filter(None, [why]), *signs),
        tied=link.verified,
        cause=DeletionCause.EXPIRED if why else DeletionCause.REMOVED,
        routine=True,
    )


def with_its_holder(owner: Reconciler, view: View, write: Write) -> DeletionClaim | None:
    """What goes with another object that no ownerReference names."""
    own, (_, moment) = write.after.identity, endings.span(view, write)
    holders = [(own.sibling(NAMESPACE, own.namespace, ""), "namespace-controller")]
    if own.group_kind == ("", "Endpoints"):
        holders.insert(0, (own.sibling(SERVICE, own.name), "endpoint-controller"))
    for holder, account in holders if own.namespace else ():
        if not _may_be(write, account):
            continue
        evidence = f"{holder} had been deleted, which takes this object with it"
        parent = endings.ending(view, holder, "", moment)
        # A holder that was gone before this object was made took nothing with it.
        if parent and (write.after.created or 0) <= parent.moment + STREAM_SKEW:
            link = Link.to(owner, EdgeKind.OWNER, parent, evidence)
            return endings.cascade(link, parent, _MANAGER, evidence)
        if write.audit and write.audit.user == f"{KUBE_SYSTEM}{account}":
            found = view.get(holder)
            link = Link(
                owner, EdgeKind.OWNER, holder, "", found.last_seen, found.presence, evidence
            )
            cause = DeletionCause.COLLECTED
            return DeletionClaim(link, Mechanism.CASCADE, _MANAGER, (evidence,), True, cause=cause)
    return None


def expired(view: View, write: Write) -> str | None:
    """Why a Job's time had come, if it had."""
    last = write.after
    ttl = dig(last.object, "spec", "ttlSecondsAfterFinished")
    if last.identity.group_kind != _JOB or not isinstance(ttl, int):
        return None
    finished = _finished(last)
    if finished is None or not _may_be(write, "ttl-after-finished-controller"):
        return None
    due = finished + ttl * SECOND + (view.clock_offset(last.identity.cluster) or 0)
    start, end = endings.span(view, write)
    on_time = start - QUEUED_REACTION <= due <= end + STREAM_SKEW
    if on_time or (write.audit and write.audit.user.startswith(KUBE_SYSTEM)):
        return f"it had finished, and its ttlSecondsAfterFinished of {ttl} had passed"
    return None


def _may_be(write: Write, controller: str) -> bool:
    """Each has an account of its own, unless the controller manager uses one for all."""
    if (request := write.audit) is None:
        return True
    if request.user.startswith(KUBE_SYSTEM):
        return is_account_of(request.user, controller)
    return request.user == f"system:{_MANAGER}" or request.agent in managers.CONTROLLER_MANAGERS


def _releases(view: View, parent: Observation, write: Write) -> bool:
    """Whether a deleted owner's dependents were up for collection."""
    finalizers = strings(parent.object, "metadata", "finalizers")
    if "orphan" in finalizers:
        return False
    if write.audit or parent.gone or "foregroundDeletion" in finalizers:
        return True
    ended, _ = endings.comes_back(view, parent)
    return ended is not None and ended <= write.after.moment + STREAM_SKEW


def _event(view: View, parent: Identity, last: Observation, moment: Time) -> str | None:
    for event in events.near(view, parent, moment, "SuccessfulDelete"):
        if last.identity.name in (said := events.message(event)).split():
            return said
    return None


def _scaled_down(view: View, parent: Observation, moment: Time) -> str | None:
    earlier = view.at(moment - FOLLOW_UP, nearest=True).get(parent.identity).last_seen
    later = view.at(moment + STREAM_SKEW).get(parent.identity).last_seen
    counts = [dig(v.object, "spec", "replicas") for v in (earlier, parent, later) if v]
    counts = [count for count in counts if isinstance(count, int)]
    if len(counts) < 2 or max(counts[:-1]) <= counts[-1]:
        return None
    return f"{parent.identity} was scaled down from {max(counts[:-1])} to {counts[-1]}"


def _past_the_limit(view: View, parent: Observation, last: Observation) -> str | None:
    limit = dig(parent.object, "spec", "revisionHistoryLimit")
    limit = limit if isinstance(limit, int) else REVISIONS_KEPT
    if dig(last.object, "spec", "replicas"):
        return None
    others = [s for s in view.referrers(parent.identity, REPLICA_SET) if s.uid != last.uid]
    if len(others) <= limit:
        return None
    return f"it was empty, and past the revisionHistoryLimit of {parent.identity}, which is {limit}"


def _finished(job: Observation) -> Time | None:
    ending = job_ending(job.object)
    return ending.since if ending else None
