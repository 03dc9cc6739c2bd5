"""`status`: sync and health, and whether the green is true."""

from forensics.analysis.scope import scope_of_moment
from forensics.api.evidence import Where, open_view, refuse_file
from forensics.api.query import Moment, window_of
from forensics.api.targets import cluster_named, every_syncing, require_namespace, resolve_syncing
from forensics.checks.live import observed_at
from forensics.checks.status.changes import changes_under
from forensics.checks.status.entries import entry_of, matrix, urgency
from forensics.checks.status.transitions import add_history, attach
from forensics.errors import UsageError
from forensics.evidence.query import Query, Window
from forensics.kube.selectors import LabelSelector
from forensics.kube.times import maybe_datetime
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
        if target:
            found, unseen = [resolve_syncing(view, target, namespace, cluster)], list[str]()
        else:
            found, unseen = every_syncing(view, namespace, cluster)
        entries = view.ask_each(entry_of, [seen for seen in found if labels.matches(seen.labels)])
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
