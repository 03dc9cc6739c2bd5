"""What Helm was doing to a release at a moment, as the labels of its Secrets show."""

from collections.abc import Iterator

from forensics.evidence.observations import EventType, Observation, Source
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.view import View
from forensics.kube.identity import SECRET, Identity
from forensics.kube.times import Time
from forensics.kube.values import string
from forensics.reconcilers.base import DeletionClaim, Link, Write
from forensics.results.causes import Action, Mechanism
from forensics.results.deletions import DeletionCause

_RUNNING = {
    "uninstalling": Action.UNINSTALL,
    "pending-rollback": Action.ROLLBACK,
    "pending-upgrade": Action.UPGRADE,
    "pending-install": Action.INSTALL,
}


def deletion(view: View, link: Link, write: Write, *, hook: bool) -> DeletionClaim | None:
    """If the write has a request, that was Helm's."""
    last, release = write.after, link.parent
    timed = last.time is not None and last.type is not EventType.VANISHED
    statuses = {status for _, status in _statuses(view, release, last.moment)} if timed else set()
    action = next((action for status, action in _RUNNING.items() if status in statuses), None)
    if not (write.audit or action):
        return None
    evidence = f"someone ran Helm on release {release.name}, whose marks the object carries"
    evidence += f": its Secret shows the {action.value}" if action else ""
    pruned = action in (Action.UPGRADE, Action.ROLLBACK) and not hook
    cause = DeletionCause.PRUNED if pruned else DeletionCause.REMOVED
    return DeletionClaim(
        link,
        Mechanism.HELM,
        "helm",
        (evidence,),
        link.verified,
        action=action,
        cause=cause,
        routine=hook,
    )


def was_idle(view: View, release: Identity, moment: Time) -> bool:
    """Helm rewrites the release's Secret whenever it runs."""
    seen = list(_statuses(view, release, moment))
    return bool(seen) and not any(near or status in _RUNNING for near, status in seen)


def deployed_between(view: View, release: Identity, first: Observation, last: Observation) -> bool:
    """Whether a revision was both begun and deployed between two versions of an object."""
    for secret in _secrets(view, release):
        history = view.history(secret)
        if not history or history[0].source is Source.LIST:
            continue
        if history[0].type is EventType.ADDED and first.precedes(history[0].moment):
            deployed = (v for v in history if string(v.labels, "status") == "deployed")
            if any(v.precedes(last.moment - STREAM_SKEW) for v in deployed):
                return True
    return False


def _secrets(view: View, release: Identity) -> Iterator[Identity]:
    prefix = f"sh.helm.release.v1.{release.name}.v"
    for secret in view.identities(kind=SECRET, namespace=release.namespace):
        if secret.cluster == release.cluster and secret.name.startswith(prefix):
            yield secret


def _statuses(view: View, release: Identity, moment: Time) -> Iterator[tuple[bool, str]]:
    """Each revision's status around a moment, with whether it was written then."""
    start, end = moment - STREAM_SKEW, moment + STREAM_SKEW
    for secret in _secrets(view, release):
        history = view.history(secret, start)
        earlier = [version for version in history if version.moment <= start][-1:]
        yield from ((False, string(v.labels, "status")) for v in earlier if not v.gone)
        yield from ((True, string(v.labels, "status")) for v in history if start < v.moment < end)
