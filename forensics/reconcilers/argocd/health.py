"""An Application's sync and health, and the reasons not to believe them."""

from collections.abc import Iterator

from forensics.errors import UsageError
from forensics.evidence.timing import stale_after
from forensics.kube.times import SECOND, Time, format_duration, parse_duration, parse_time
from forensics.kube.values import Object, mapping, mappings, string
from forensics.reconcilers.argocd.kinds import SKIP_RECONCILE
from forensics.reconcilers.argocd.operations import short
from forensics.reconcilers.argocd.reader import ArgoApp, source_specs
from forensics.reconcilers.base import Reading
from forensics.results.document import ObjectRef
from forensics.results.status import FalseGreen, FalseGreenKind, Health, Sync

_DEFAULT_PERIOD = 180 * SECOND
_SOURCE_KEYS = ("repoURL", "path", "chart", "targetRevision")


def read(app: ArgoApp) -> Reading:
    status = app.status
    sync, health = string(status, "sync", "status"), string(status, "health", "status")
    return Reading(
        Sync(sync) if sync in list(Sync) else Sync.UNKNOWN,
        Health(health) if health in list(Health) else Health.UNKNOWN,
        app.revisions,
        list(_details(app, status)),
    )


def doubts(app: ArgoApp, moment: Time | None) -> Iterator[FalseGreen]:
    subject, status = ObjectRef.of(app.observation), app.status
    last = string(status, "reconciledAt")
    evidence = [f"status.reconciledAt is {last}"] if last else []
    if holder := app.frozen_by:
        yield FalseGreen(
            kind=FalseGreenKind.FROZEN,
            object=subject,
            summary="skip-reconcile has frozen its status, which says nothing about now",
            evidence=[f"{holder.identity} has the annotation {SKIP_RECONCILE}", *evidence],
        )
        return
    reconciled, period = parse_time(last), _period(app)
    if reconciled is not None and moment is not None and moment - reconciled > stale_after(period):
        rhythm = f"one is due every {format_duration(period)}" if period else "polling is off"
        yield FalseGreen(
            kind=FalseGreenKind.STALE,
            object=subject,
            summary=f"its last comparison is {format_duration(moment - reconciled)} old; {rhythm}",
            evidence=evidence,
        )
    hydration = mapping(status, "sourceHydrator", "currentOperation")
    if app.hydrator and hydration.get("phase") == "Failed":
        yield FalseGreen(
            kind=FalseGreenKind.STALE,
            object=subject,
            summary="its last hydration failed, so the branch that it compares with is behind",
            evidence=[f"status.sourceHydrator says: {string(hydration, 'message')}", *evidence],
        )
    compared = mapping(status, "sync", "comparedTo")
    if _targets(compared) and _targets(compared) != _targets(app.spec):
        yield FalseGreen(
            kind=FalseGreenKind.STALE,
            object=subject,
            summary="its status is about an earlier source than its spec now names",
            evidence=["status.sync.comparedTo differs from spec", *evidence],
        )


def progress(app: ArgoApp) -> str | None:
    if not app.revisions:
        return None
    last, status = app.last_sync, string(app.status, "sync", "status") or "Unknown"
    state = f"{app} is {status} at revision {short(app.revisions)}"
    if last and last.revisions == app.revisions:
        applied = last.phase == "Succeeded"
        return f"{state}, {'which was applied' if applied else f'whose sync is {last.phase}'}"
    previous = f"; the last sync was to {short(last.revisions)}" if last else ""
    # In a monorepo most commits change nothing that this Application renders.
    fate = "needed no sync" if status == Sync.SYNCED else "no sync has applied"
    return f"{state}, which {fate}{previous}"


def _details(app: ArgoApp, status: Object) -> Iterator[str]:
    if not status:
        yield "Argo CD has written no status"
    for entry in mappings(status, "conditions"):
        yield f"{string(entry, 'type')}: {string(entry, 'message')}"
    if (last := app.last_sync) and last.phase not in ("", "Succeeded"):
        message = string(last.state, "message")
        yield f"the last sync's phase is {last.phase}{f': {message}' * bool(message)}"
    for entry in mappings(status, "resources"):
        if entry.get("status") == Sync.OUT_OF_SYNC:
            pruning = ": it is no longer in the source" if entry.get("requiresPruning") else ""
            yield f"{string(entry, 'kind')}/{string(entry, 'name')} is OutOfSync{pruning}"


def _period(app: ArgoApp) -> int:
    text = string(app.settings, "timeout.reconciliation")
    try:
        return 0 if text == "0" else parse_duration(text)
    except UsageError:
        return _DEFAULT_PERIOD


def _targets(holder: Object) -> list[tuple[str, ...]]:
    named = [tuple(string(source, key) for key in _SOURCE_KEYS) for source in source_specs(holder)]
    return [target for target in named if any(target)]
