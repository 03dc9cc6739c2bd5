"""Whether an edit was committed before the sync that replaced it."""

from collections.abc import Iterator
from itertools import groupby

from forensics.evidence.observations import Observation
from forensics.evidence.versions import between
from forensics.kube.values import string
from forensics.reconcilers.argocd import comparison, hooks
from forensics.reconcilers.argocd.applied import git_declares
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.base import Write
from forensics.reconcilers.base.answers import all_of
from forensics.reconcilers.base.operations import OperationClaim
from forensics.reconcilers.base.survival import was_adopted
from forensics.reconcilers.listed import was_dropped


def adopted(app: ArgoApp, claim: OperationClaim, edit: Write, write: Write) -> bool | None:
    child, path = edit.after, edit.path
    reports = list(_reports(app, claim, child, write))
    if not path:
        # A source that cannot be rendered declares nothing.
        rendered = (x for x in reports if string(x.status, "sync", "status") != "Unknown")
        listed = (report.listed(child.identity) is not None for report in rendered)
        return not hooks.is_hook(child.object) and was_dropped(listed)
    if not reports or edit.before is None:
        return False
    was_declared, _ = git_declares(reports[0], edit.before, path)
    answer: bool | None = False
    for number, (_, alike) in enumerate(groupby(reports, comparison.compared)):
        *before, last = alike
        if not comparison.is_synced_unapplied(last, child):
            continue
        # The first is the comparison that the edit found, which may never have been made again.
        if not number and all(x.status_of(child.identity) != "OutOfSync" for x in before):
            continue
        compared = all_of(comparison.sees(last, child, path), was_declared)
        found = was_adopted(edit, write, True, compared)
        if found:
            return True
        if number and found is None:
            answer = None
    return answer


def _reports(
    app: ArgoApp, claim: OperationClaim, edited: Observation, write: Write
) -> Iterator[ArgoApp]:
    """The Application between syncs, from the version that an edit found until the claim's sync."""
    view, end = app.view, claim.began or write.after.moment
    for version in between(view, app.observation, edited.moment, end):
        report = ArgoApp(view.at(version.moment, nearest=True), version)
        started = report.last_sync and report.last_sync.started_at
        if started and claim.started and started >= claim.started:
            return
        if not version.object.get("operation"):
            yield report
