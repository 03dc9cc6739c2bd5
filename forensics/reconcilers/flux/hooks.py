"""Whose hook an object is. Flux labels what its post-renderer sees, which in Helm 3 is no hook."""

from forensics.evidence.observations import Observation
from forensics.evidence.timing import STREAM_SKEW
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.conditions import condition
from forensics.kube.times import SECOND, parse_time
from forensics.kube.values import string
from forensics.reconcilers import helm
from forensics.reconcilers.flux.kinds import HELM_RELEASE, MANAGERS
from forensics.reconcilers.flux.reader import FluxObject, release_of

#: Twice Helm's default timeout, for the hooks before an upgrade and for the upgrade.
_LONGEST_RUN = 600 * SECOND


def runner(view: View, hook: Observation) -> Observation | None:
    """The only HelmRelease that was running Helm in a hook's namespace when that was made."""
    if not helm.is_hook(hook.object):
        return None
    if all(entry.manager != MANAGERS[HELM_RELEASE] for entry in managed.entries(hook.object)):
        return None
    releases = view.find(HELM_RELEASE, cluster=hook.identity.cluster)
    found = [seen for seen in releases if _may_have_made(FluxObject(view, seen), hook)]
    return found[0] if len(found) == 1 else None


def _may_have_made(release: FluxObject, hook: Observation) -> bool:
    _, target = release_of(release.identity, release.spec)
    if release.remote or hook.identity.namespace not in (target, ""):
        return False
    # A run gets into the history only as it ends.
    if condition(release.object, "Reconciling").true:
        return True
    stamps = (string(e, key) for e in release.history for key in ("firstDeployed", "lastDeployed"))
    starts = filter(None, map(parse_time, stamps))
    return any(-STREAM_SKEW <= (hook.created or 0) - start <= _LONGEST_RUN for start in starts)
