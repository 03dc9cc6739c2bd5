"""Which revision a Git generator read. An ApplicationSet does not record that."""

from itertools import islice

from forensics.evidence.credentials import without_credentials
from forensics.evidence.observations import Observation
from forensics.evidence.timing import QUEUED_REACTION
from forensics.evidence.view import View
from forensics.kube.values import dig, string
from forensics.recipes.recipe import Checkout, Sightings
from forensics.reconcilers.argocd import operations, template
from forensics.reconcilers.argocd.kinds import APPLICATION
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.results.causes import short_revision

_MOST_SIGHTINGS = 2


def behind(view: View, parent: Observation, written: Observation) -> tuple[str, str] | None:
    """A new spec has the child compared at once, and both ask one repository server."""
    read = {
        _branch(string(spec, "repoURL"), string(spec, "revision"))
        for kind, spec in template.generator_specs(parent)
        if kind == "git"
    }
    if len(read) != 1 or written.time is None:
        return None
    for version in operations.onwards(view, written.identity, written.moment):
        if version.moment <= written.moment or _compared_at(version) == _compared_at(written):
            continue
        late = version.moment - written.moment > QUEUED_REACTION
        if late or version.object.get("spec") != written.object.get("spec"):
            return None
        for source in ArgoApp(view, version).sources:
            if source.revision and _branch(source.url or "", source.target or "") in read:
                return source.revision, (
                    f"{written.identity} reads the branch that the generator reads, and found "
                    f"it at {short_revision(source.revision)} just after being written"
                )
        break
    return None


def sightings(
    view: View, parent: Observation, child: Observation | None, read: Checkout
) -> Sightings:
    """Where Applications found a generator's branch."""
    found = behind(view, parent, child) if child else None
    own = parent.identity
    others = view.find(APPLICATION, cluster=own.cluster, namespace=own.namespace)
    latest = sorted(others, key=lambda app: str(_compared_at(app) or ""), reverse=True)
    revisions = (
        source.revision
        for app in filter(None, (child, *latest))
        for source in ArgoApp(view, app).sources
        if source.revision
        and _branch(source.url or "", source.target or "") == _branch(read.url, read.revision)
    )
    return Sightings(found[0] if found else "", tuple(islice(revisions, _MOST_SIGHTINGS)))


def _compared_at(app: Observation) -> object:
    return dig(app.object, "status", "reconciledAt")


def _branch(url: str, target: str) -> tuple[str, str]:
    return without_credentials(url).lower().rstrip("/").removesuffix(".git"), target or "HEAD"
