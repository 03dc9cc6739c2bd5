"""The live edits that an Application would wipe once it syncs by itself."""

from collections.abc import Iterator

from forensics.checks.live_edits import live_edits
from forensics.checks.manifests import place
from forensics.checks.review.generating import Generators
from forensics.checks.review.modifications import Apply, changes
from forensics.checks.review.writers import writer_of
from forensics.evidence.observations import Observation
from forensics.kube.diff import Change
from forensics.kube.paths import format_path, overlap
from forensics.kube.values import Object, string
from forensics.reconcilers import declared
from forensics.reconcilers.argocd.marks import sync_managers
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.estate import Estate
from forensics.results.document import ObjectRef
from forensics.results.review import ReviewWarning, WarningKind


def of_resuming(
    view: Estate, generators: Generators, old: Observation, new: Observation
) -> Iterator[ReviewWarning]:
    """For two versions of an Application."""
    before, app = ArgoApp(view, old), ArgoApp(view, new)
    if _eagerness(app) <= _eagerness(before):
        return
    what = "self-heal" if before.automated else "automated sync"
    lead = f"The change turns {what} on for {app}"
    unexplained = string(app.status, "sync", "status") == "OutOfSync"
    objects = [*map(view.secrets.scrub, generators.manifests(app) or ())]
    home = string(app.destination, "namespace") or "default"
    manifests = dict(place(objects, view, app.cluster or "", home))
    for identity in app.members(hooks=False):
        if string(app.listed(identity), "status") == "Synced":
            continue
        live = view.get(identity).observation
        for change, people, certain in _edits(view, app, live) if live else ():
            assert live
            unexplained = False
            fate = "wipes this live edit"
            if identity not in manifests:
                fate += ", unless the commit has it too" if certain else ", if its source differs"
            elif not _is_overwritten(app, manifests[identity], live, change):
                continue
            yield ReviewWarning(
                kind=WarningKind.HOTFIX,
                object=ObjectRef.of(live),
                field=format_path(change.path),
                summary=f"{lead}, whose next sync {fate}. Commit the edit first.",
                writers=[writer_of(view, live, change.path, name) for name in people or [""]],
            )
    if unexplained:
        summary = (
            f"{lead}, which is OutOfSync. Its next sync wipes whatever differs, live edits too."
        )
        yield ReviewWarning(kind=WarningKind.AUTOMATED, object=ObjectRef.of(old), summary=summary)


def _is_overwritten(app: ArgoApp, manifest: Object, live: Observation, edit: Change) -> bool:
    how = Apply.of(app, manifest, live)
    return any(overlap(change.path, edit.path) for change in changes(manifest, live, how)[0])


def _eagerness(app: ArgoApp) -> int:
    return app.automated + app.heals_itself


def _edits(
    view: Estate, app: ArgoApp, live: Observation
) -> Iterator[tuple[Change, list[str], bool]]:
    """Each with the people who hold it, and whether it is known to differ from what was applied."""
    applied = None if app.options(live=live.object).server_side else declared.last_applied(live)
    rules = app.ignore_rules(live.identity)
    for change, names in live_edits(view, live, sync_managers(live), applied):
        if not (rules.sends_live_values and rules.hide_difference(live, change)):
            yield change, names, bool(applied)
