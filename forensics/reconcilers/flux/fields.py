"""Which fields Flux declares, which managedFields alone does not always tell.

Before a Kustomization applies an object, a write of its own makes it the holder of whatever
kubectl wrote. Until that apply, it holds values that its source may not have.
"""

from typing import NamedTuple

from forensics.evidence.observations import Observation
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.versions import first_of, recent
from forensics.kube import managed
from forensics.kube.identity import GroupKind
from forensics.kube.paths import Path, get
from forensics.kube.times import Time
from forensics.kube.values import same
from forensics.kube.well_known import REPLICAS
from forensics.reconcilers import declared, managers
from forensics.reconcilers.base import Edit
from forensics.reconcilers.flux import runs
from forensics.reconcilers.flux.kinds import KUSTOMIZATION, MANAGERS
from forensics.reconcilers.flux.reader import FluxObject

#: The field manager that Flux documents for edits that it is to leave alone.
TOLERATED = "flux-client-side-apply"
_SCALABLE = (
    *(GroupKind("apps", kind) for kind in ("Deployment", "StatefulSet", "ReplicaSet")),
    GroupKind("", "ReplicationController"),
)
_TAKEN_OVER = ("kubectl", managers.BEFORE_FIRST_APPLY)


class Takeover(NamedTuple):
    moment: Time
    #: Whose field it was.
    manager: str
    #: The last version in which it was theirs.
    before: Observation


def scales(edit: Edit) -> bool:
    """Whether `kubectl scale` can make an edit."""
    return edit.path == REPLICAS and edit.target.identity.group_kind in _SCALABLE


def takes_over(edit: Edit) -> bool:
    """A count is taken to be set by `kubectl scale`, unless the manager says otherwise."""
    scaled = scales(edit) and edit.manager in ("", "kubectl") and not edit.is_server_side_apply
    if edit.subresource or scaled:
        return False
    return (edit.manager or "kubectl").startswith((*_TAKEN_OVER, MANAGERS[KUSTOMIZATION]))


def takeover(
    parent: FluxObject, child: Observation, path: Path, since: Time | None
) -> Takeover | None:
    """How it came to hold a field's value, if it took it over after `since`."""
    value, newer = get(child.object, path), child
    if parent.runs_helm or _holders(child, path) != {parent.manager}:
        return None
    for version in recent(parent.view, child):
        too_early = since is not None and (newer.deadline or newer.moment) <= since
        if too_early or not same(get(version.object, path), value):
            break
        if taken := [m for m in _holders(version, path) if m.startswith(_TAKEN_OVER)]:
            return Takeover(newer.moment, min(taken), version)
        newer = version
    return None


def is_provisional(parent: FluxObject, child: Observation, path: Path) -> bool:
    """Whether it holds a value only by a takeover that no apply has followed yet."""
    if child.recalled:
        taken = takeover(parent, child, path, None)
        return taken is not None and not _surely_applied(parent, taken)
    taken = takeover(parent, child, path, runs.last_apply(parent))
    if taken is None:
        return False
    now = parent.view.moment
    if now is not None and now < taken.moment:
        return True
    # Where no run is seen at that moment, the streams were out of step, and it is long over.
    return any(not run.distance(taken.moment) for run in runs.around(parent, taken.moment))


def _surely_applied(parent: FluxObject, taken: Takeover) -> bool:
    """A recalled takeover has no time, but comes in the first run after the write before it."""
    written = first_of(parent.view, taken.before, taken.before.has_content_of)
    since, now = written.deadline, parent.observation.moment
    return since is not None and runs.applied_after(parent, since, now) is not None


def declares(parent: FluxObject, child: Observation, path: Path, *, skipped: bool) -> bool | None:
    """Whether its source has a field, even one that has been edited or removed since.

    `skipped` says that its runs have been passing the field by.
    """
    own = (parent.manager,)
    sent = declared.sent_by(child, path, own)
    if sent:
        return None if is_provisional(parent, child, path) else True
    since = None if skipped else runs.last_apply(parent)
    stamps = managed.last_stored(child.object, own)
    for version in recent(parent.view, child):
        if managed.last_stored(version.object, own) != stamps:
            break
        if declared.sent_by(version, path, own):
            return None if is_provisional(parent, version, path) else True
        if not parent.runs_helm and since is not None and version.precedes(since - STREAM_SKEW):
            # It has applied since, and that left the field to others.
            return False
    # A 0 that is written through `scale` takes the field from its holder, and leaves none.
    emptied = path == REPLICAS and get(child.object, path) == 0 and not _holders(child, path)
    return None if emptied else sent


def _holders(version: Observation, path: Path) -> set[str]:
    return {entry.manager for entry in managed.holders_in(version.object, path)}
