"""When an Application syncs by itself, and how it applies."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from fnmatch import fnmatchcase
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from forensics.errors import UsageError
from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.identity import Identity
from forensics.kube.times import SECOND, Time, format_duration, parse_duration, to_datetime
from forensics.kube.values import Object, dig, mapping, mappings, string, strings
from forensics.reconcilers.argocd import settings
from forensics.reconcilers.argocd.kinds import PROJECT, SKIP_RECONCILE, SYNC_OPTIONS
from forensics.reconcilers.argocd.operations import Operation, revisions

AUTOMATED = ("spec", "syncPolicy", "automated")
# Seconds between self-heals, by how many came before.
_BACKOFF = (0, 2, 6, 18, 54, 162, 300)


@dataclass(frozen=True, slots=True)
class Vigilance:
    """Whether drift would start a sync now."""

    acts: bool
    state: str
    when: str


def is_automated(app: Object) -> bool:
    automated = dig(app, *AUTOMATED)
    return isinstance(automated, dict) and automated.get("enabled") is not False


def skips_reconcile(obj: Observation) -> bool:
    return string(obj.annotations, SKIP_RECONCILE).lower() in ("true", "t", "1")


def has_option(app: Observation, child: Observation | None, name: str) -> bool:
    """Whether a sync option such as `Replace` is on, for one object or the whole Application."""
    own = string(child.annotations, SYNC_OPTIONS).replace(" ", "").split(",") if child else []
    if f"{name}=false" in own:
        return False
    return f"{name}=true" in (*own, *strings(app.object, "spec", "syncPolicy", "syncOptions"))


def project_name(app: Observation) -> Identity:
    name = string(app.object, "spec", "project") or "default"
    return settings.beside_controller(app, PROJECT, name)


def project_of(view: View, app: Observation) -> Observation | None:
    return view.get(project_name(app)).observation


def vigilance(view: View, app: Observation) -> Vigilance:
    secret = settings.cluster_secret(view, app)
    if skips_reconcile(app) or (secret and skips_reconcile(secret)):
        return Vigilance(False, "skip-reconcile stops it", "once skip-reconcile is removed")
    last = Operation.latest(app)
    if last and last.phase == "Running" and last.retries:
        state = f"a failing sync is being retried ({string(last.state, 'message')})"
        return Vigilance(True, state, "at its next attempt, unless the server refuses that write")
    if not is_automated(app.object):
        return Vigilance(False, "automated sync is off", "when someone next syncs it")
    if blocking_window(view, app):
        return Vigilance(False, "a sync window blocks it", "when the sync window opens")
    if _has_unsynced_revision(app, last):
        state = "its current revision has never been synced, so any drift starts a full sync"
        return Vigilance(True, state, "within seconds")
    if last and last.phase in ("Failed", "Error"):
        state = "its last sync failed, and self-heal does not try again"
        return Vigilance(False, state, "at the next commit or manual sync")
    if dig(app.object, *AUTOMATED, "selfHeal") is not True:
        return Vigilance(False, "selfHeal is off", "at the next commit or manual sync")
    return Vigilance(True, "self-heal is on", _backoff(last, view.moment))


def blocking_window(view: View, app: Observation) -> tuple[Observation, int] | None:
    """The project and the position of a sync window that blocks automated syncs now."""
    project = project_of(view, app)
    if project is None or view.moment is None:
        return None
    windows = enumerate(mappings(project.object, "spec", "syncWindows"))
    matching = [(n, w, _is_open(w, view.moment)) for n, w in windows if _matches(w, app)]
    denied = [n for n, w, is_open in matching if w.get("kind") == "deny" and is_open]
    allows = {n: is_open for n, w, is_open in matching if w.get("kind") == "allow"}
    blockers = denied or ([] if any(allows.values()) else list(allows))
    return (project, blockers[0]) if blockers else None


def _has_unsynced_revision(app: Observation, last: Operation | None) -> bool:
    current = revisions(mapping(app.object, "status", "sync"))
    if last is None:
        return bool(current)
    result = mapping(last.state, "syncResult")
    if not (last.finished and result and current):
        return False
    # With this annotation, commits outside the Application's paths do not count as new.
    narrowed = "argocd.argoproj.io/manifest-generate-paths" in app.annotations
    return revisions(result) != current and not narrowed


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


def _matches(window: Object, app: Observation) -> bool:
    destination = mapping(app.object, "spec", "destination")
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
