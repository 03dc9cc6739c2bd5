"""Syncs in which a person applied something other than the Application's source."""

from collections.abc import Iterator

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.identity import Identity
from forensics.kube.times import Time, parse_time
from forensics.kube.tokens import maybe_same
from forensics.kube.values import Object, dig, mapping, mappings, without_empties
from forensics.reconcilers.argocd import operations
from forensics.reconcilers.argocd.operations import Operation
from forensics.results.causes import Mechanism


def departure(view: View, app: Identity, sync: Operation, moment: Time) -> str:
    """How a sync left the source, or "". Argo CD records a rollback as any other manual sync."""
    if sync.mechanism is not Mechanism.MANUAL_SYNC:
        return ""
    if sync.local:
        return "it applied local manifests, not its source"
    targets = [v.object for v in _until_compared(view, app, sync, moment)]
    wanted = [
        found for t in targets if (found := operations.revisions(mapping(t, "status", "sync")))
    ]
    if wanted and sync.revisions and sync.revisions not in wanted:
        return f"its source was at {operations.short(wanted[-1])} then"
    own = _sources(mapping(sync.request, "sync"))
    holders = (h for t in targets for h in (dig(t, "spec"), dig(t, "status", "sync", "comparedTo")))
    known = list(filter(None, map(_sources, holders)))
    if own and known and not any(maybe_same(own, sources) for sources in known):
        return "it applied another source, or other parameters, than its spec gives"
    return ""


def _until_compared(
    view: View, app: Identity, sync: Operation, moment: Time
) -> Iterator[Observation]:
    """A sync may fetch a commit that the Application reports only at its next comparison."""
    for version in operations.onwards(view, app, moment):
        yield version
        compared = parse_time(dig(version.object, "status", "reconciledAt"))
        if compared and sync.finished_at and compared > sync.finished_at:
            return


def _sources(holder: Object) -> list[object]:
    listed = mappings(holder, "sources") or [mapping(holder, "source")]
    return list(filter(None, map(without_empties, listed)))
