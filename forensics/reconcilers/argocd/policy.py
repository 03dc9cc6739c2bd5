"""When an Application syncs by itself."""

from datetime import UTC, datetime, tzinfo
from fnmatch import fnmatchcase
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from forensics.errors import UsageError
from forensics.evidence.observations import Observation
from forensics.kube.paths import Path, put
from forensics.kube.times import SECOND, Time, format_duration, parse_duration, to_datetime
from forensics.kube.values import Object, dig, mapping, mappings, show, string, strings
from forensics.reconcilers.argocd.operations import Operation, revisions
from forensics.reconcilers.argocd.reader import AUTOMATED, ArgoApp, is_automated

WINDOWS = ("spec", "syncWindows")
ALWAYS = "* * * * *"
APPLICATIONS_SYNC = ("spec", "syncPolicy", "applicationsSync")
# Seconds between self-heals, by how many came before.
_BACKOFF = (0, 2, 6, 18, 54, 162, 300)


class SyncState(NamedTuple):
    """Whether drift would start a sync now."""

    acts: bool
    state: str
    when: str


def sync_state(app: ArgoApp) -> SyncState:
    if app.frozen_by:
        return SyncState(False, "skip-reconcile stops it", "once skip-reconcile is removed")
    last = app.last_sync
    if last and last.phase == "Running" and last.retries:
        state = f"a failing sync is being retried ({string(last.state, 'message')})"
        return SyncState(True, state, "at its next attempt, unless the server refuses that write")
    if not app.automated:
        return SyncState(False, "automated sync is off", "when someone next syncs it")
    if blocking_window(app):
        return SyncState(False, "a sync window blocks it", "when the sync window opens")
    if _has_unsynced_revision(app, last):
        state = "its current revision has never been synced, so any drift starts a full sync"
        return SyncState(True, state, "within seconds")
    if last and last.phase in ("Failed", "Error"):
        state = "its last sync failed, and self-heal does not try again"
        return SyncState(False, state, "at the next commit or manual sync")
    if dig(app.object, *AUTOMATED, "selfHeal") is not True:
        return SyncState(False, "selfHeal is off", "at the next commit or manual sync")
    return SyncState(True, "self-heal is on", _backoff(last, app.view.moment))


def meaning(path: Path, value: Any) -> str | None:
    """What a value in an Application's sync policy means."""
    if path == (*AUTOMATED, "enabled") and value is not True:
        if value is False:
            return "`enabled: false` turns automated sync off, whatever selfHeal says"
        return f"`enabled` {show(value)} means that automated sync is on"
    if path in (AUTOMATED, AUTOMATED[:2]):
        if is_automated(put({}, path, value)):
            return "an `automated` block without `enabled: false` means that automated sync is on"
        return "without an enabled `automated` block, automated sync is off"
    return None


def never_updates(application_set: Observation) -> str | None:
    """Its policy, if that keeps it from changing its Applications."""
    mode = string(application_set.object, *APPLICATIONS_SYNC)
    return mode if mode in ("create-only", "create-delete") else None


def blocking_window(app: ArgoApp) -> tuple[Observation, Object] | None:
    """A sync window that blocks automated syncs now, and the project that has it."""
    project, moment = app.project, app.view.moment
    if project is None or moment is None:
        return None
    windows = [w for w in mappings(project.object, *WINDOWS) if _matches(w, app)]
    denying = [w for w in windows if w.get("kind") == "deny" and _is_open(w, moment)]
    allowing = [w for w in windows if w.get("kind") == "allow"]
    blockers = denying or ([] if any(_is_open(w, moment) for w in allowing) else allowing)
    return (project, blockers[0]) if blockers else None


def _has_unsynced_revision(app: ArgoApp, last: Operation | None) -> bool:
    if last is None:
        return bool(app.revisions)
    result = mapping(last.state, "syncResult")
    if not (last.finished and result and app.revisions):
        return False
    # With this annotation, commits outside the Application's paths do not count as new.
    narrowed = "argocd.argoproj.io/manifest-generate-paths" in app.observation.annotations
    return revisions(result) != app.revisions and not narrowed


def _backoff(last: Operation | None, now: Time | None) -> str:
    attempts = dig(last.request, "sync", "autoHealAttemptsCount") if last else 0
    if last is None or not isinstance(attempts, int) or attempts < 1:
        return "within seconds"
    wait = _BACKOFF[min(attempts, len(_BACKOFF) - 1)] * SECOND
    if now is not None and last.finished_at is not None:
        wait -= now - last.finished_at
    if wait < 2 * SECOND:
        return "within seconds; repeated self-heals back off to 5 minutes"
    return f"in up to {format_duration(wait)}: self-heal is backing off after {attempts} in a row"


def _matches(window: Object, app: ArgoApp) -> bool:
    destination = app.destination
    subjects = {
        "applications": [app.identity.name],
        "clusters": [string(destination, "name"), string(destination, "server")],
        "namespaces": [string(destination, "namespace")],
    }
    results = [
        any(fnmatchcase(name, pattern) for pattern in patterns for name in names if name)
        for key, names in subjects.items()
        if (patterns := strings(window, key))
    ]
    return bool(results) and (all if window.get("andOperator") else any)(results)


def _is_open(window: Object, moment: Time) -> bool:
    from croniter import croniter

    zone: tzinfo
    try:
        zone = ZoneInfo(string(window, "timeZone") or "UTC")
    except (ZoneInfoNotFoundError, ValueError):
        zone = UTC
    try:
        earliest = to_datetime(moment - parse_duration(string(window, "duration")))
        opens = croniter(string(window, "schedule"), earliest.astimezone(zone)).get_next(datetime)
    except (UsageError, ValueError, OverflowError):
        # Argo CD refuses to sync at all while a window is invalid.
        return window.get("kind") == "deny"
    return bool(opens < to_datetime(moment))
