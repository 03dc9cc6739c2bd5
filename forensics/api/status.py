"""`status`: sync and health, and whether the green is true."""

from forensics.analysis.scope import scope_of_moment
from forensics.api.evidence import Where, open_view, refuse_file
from forensics.api.query import Moment, window_of
from forensics.api.targets import cluster_named, require_namespace, resolve
from forensics.checks.live import observed_at
from forensics.checks.status.changes import changes_under
from forensics.checks.status.entries import entry_of, matrix, urgency
from forensics.checks.status.transitions import add_history, attach
from forensics.errors import UsageError
from forensics.evidence.observations import Observation
from forensics.evidence.query import Query, Window
from forensics.evidence.view import Presence
from forensics.kube.selectors import LabelSelector
from forensics.kube.times import maybe_datetime
from forensics.reconcilers.estate import Estate
from forensics.render.words import plural, series
from forensics.results.status import StatusReport


def status(
    target: str | None = None,
    *,
    namespace: str | None = None,
    selector: str | None = None,
    cluster: str | None = None,
    since: Moment | None = None,
    where: Where | None = None,
) -> StatusReport:
    """Every Application, Kustomization and HelmRelease, the most urgent first, or one of them.

    Without `namespace` it looks in every one. `since` is where a recording's transitions start.
    """
    refuse_file(target, where)
    labels = LabelSelector(selector or "")
    if since is not None and (where is None or where.recording is None):
        raise UsageError("--since applies to a recording. Name one with --from.")
    with open_view(where) as view:
        end, cluster = observed_at(view), cluster_named(view, cluster)
        found, unseen = _find(view, target, namespace, cluster)
        entries = [entry_of(view, seen) for seen in found if labels.matches(seen.labels)]
        if not view.live:
            if namespace and not found:
                require_namespace(view, namespace)
            window = Window(window_of(view, since, None).since, end)
            for entry in entries:
                add_history(view, entry, window)
            moving = [entry for entry in entries if len(entry.transitions) > 1]
            changes = changes_under(view, moving, window)
            for entry in moving:
                attach(entry, changes[entry.object.identity])
        scope = scope_of_moment(view)
        scope.start = scope.end = maybe_datetime(end)
        if unseen and view.coverage():
            scope.notes.append(f"There may be more of these than were seen: {', '.join(unseen)}.")
        subject = target or series([plural(kind.kind) for kind in view.registry.sync_kinds()])
        query = Query(subject=subject, namespace=namespace, cluster=cluster, labels=selector or "")
        return StatusReport(
            matrix=matrix(entries),
            entries=sorted(entries, key=urgency),
            searched=str(query),
            complete=not unseen,
            scope=scope,
        )


def _one(view: Estate, target: str, namespace: str | None, cluster: str | None) -> Observation:
    kinds, default = view.registry.sync_kinds(), view.registry.app_kind
    found = resolve(view, target if "/" in target else f"{default}/{target}", namespace, cluster)
    if found.identity.group_kind not in kinds:
        raise UsageError(
            f"{target} is no {series([kind.kind for kind in kinds], 'or')}. "
            f"`forensics why {target}` names the one that manages it."
        )
    return found


def _find(
    view: Estate, target: str | None, namespace: str | None, cluster: str | None
) -> tuple[list[Observation], list[str]]:
    """The entries, and the kinds of which there may be more."""
    if target:
        return [_one(view, target, namespace, cluster)], []
    kinds = view.registry.sync_kinds()
    listings = {kind: view.find(kind, cluster=cluster, namespace=namespace) for kind in kinds}
    unseen = [kind.kind for kind, found in listings.items() if found.presence is not Presence.FOUND]
    return [seen for listing in listings.values() for seen in listing], unseen
