"""When an Application syncs by itself."""

from typing import Any, NamedTuple

from forensics.kube.paths import Path, put
from forensics.kube.times import SECOND, format_duration
from forensics.kube.values import Object, dig, mapping, mappings, show, string, without_empties
from forensics.reconcilers.argocd import installation, windows
from forensics.reconcilers.argocd.operations import Operation, revisions
from forensics.reconcilers.argocd.reader import (
    AUTOMATED,
    ENABLED,
    SELF_HEAL,
    ArgoApp,
    is_automated,
    source_specs,
)

_BLINDING_ERRORS = ("ComparisonError", "InvalidSpecError", "UnknownError")


class SyncState(NamedTuple):
    """Whether drift would start a sync now."""

    #: None where the evidence cannot tell.
    acts: bool | None
    state: str
    when: str


def sync_state(app: ArgoApp) -> SyncState:
    if app.frozen_by:
        return SyncState(False, "skip-reconcile stops it", "once skip-reconcile is removed")
    last = app.last_sync
    if last and last.phase == "Running" and last.retries:
        state = f"a failing sync is being retried ({string(last.state, 'message')})"
        return SyncState(True, state, "at its next attempt, unless the server refuses that write")
    if app.observation.deleting:
        when = "only if someone syncs it; a cascading deletion removes the whole object"
        return SyncState(False, "it is being deleted, which stops automated sync", when)
    if not app.automated:
        return SyncState(False, "automated sync is off", "when someone next syncs it")
    block, doubt = windows.of(app)
    if block and block.fault:
        state = f"an invalid sync window of {block.project.identity} blocks every sync"
        return SyncState(False, f"{state} ({block.fault})", "once that window is mended")
    if block:
        state = f"a sync window of {block.project.identity} blocks it"
        return SyncState(False, state, "when the sync window opens")
    unhindered = _by_policy(app, last)
    if string(app.status, "sync", "status") == "Unknown":
        state = f"it starts no sync while its sync status is Unknown{_errors(app)}"
        when = "as soon as it can compare again" if unhindered.acts else unhindered.when
        return SyncState(False, state, when)
    if doubt and unhindered.acts:
        return SyncState(None, doubt, "within seconds, or when the sync window opens")
    return unhindered


def holds_commits_back(app: ArgoApp) -> SyncState | None:
    """Why a new commit would start no sync."""
    state = sync_state(app)
    return None if state.acts or state == _by_policy(app, app.last_sync) else state


def _by_policy(app: ArgoApp, last: Operation | None) -> SyncState:
    if unsynced := _unsynced(app, last):
        return SyncState(True, f"{unsynced}, so any drift starts a full sync", "within seconds")
    if last and last.phase in ("Failed", "Error"):
        state = "its last sync failed, and self-heal does not try again"
        return SyncState(False, state, "at the next commit or manual sync")
    if dig(app.object, *SELF_HEAL) is not True:
        return SyncState(False, "selfHeal is off", "at the next commit or manual sync")
    return SyncState(True, "self-heal is on", _backoff(app, last))


def _errors(app: ArgoApp) -> str:
    found = (c for c in mappings(app.status, "conditions") if c.get("type") in _BLINDING_ERRORS)
    return "".join(f" ({error['type']}: {string(error, 'message')})" for error in found)


def meaning(path: Path, value: Any) -> str | None:
    """What a value in an Application's sync policy means."""
    if path == ENABLED and value is not True:
        if value is False:
            return "`enabled: false` turns automated sync off, whatever selfHeal says"
        return f"`enabled` {show(value)} means that automated sync is on"
    if path in (AUTOMATED, AUTOMATED[:2]):
        if is_automated(put({}, path, value)):
            return "an `automated` block without `enabled: false` means that automated sync is on"
        return "without an enabled `automated` block, automated sync is off"
    return None


def _unsynced(app: ArgoApp, last: Operation | None) -> str | None:
    """What it has not tried to sync yet. Without drift that stays so, since it is Synced."""
    never = "its current revision has never been synced"
    if last is None:
        return never if app.revisions else None
    result = mapping(last.state, "syncResult")
    if not (last.finished and result):
        return None
    # With this annotation, commits outside the Application's paths do not count as new.
    narrowed = "argocd.argoproj.io/manifest-generate-paths" in app.observation.annotations
    if app.revisions and revisions(result) != app.revisions and not narrowed:
        return never
    return None if is_current(app, result) else "its source was changed after the last sync"


def is_current(app: ArgoApp, record: Object) -> bool:
    """Unless the record of a sync or a comparison names other sources than the spec does."""
    recorded = _as_read(record)
    return not any(recorded) or recorded == _as_read(app.spec)


def _as_read(holder: Object) -> list[Any]:
    return [without_empties(bare(source)) for source in source_specs(holder)]


def bare(value: Any) -> Any:
    """Part of an Application as Go structs write it: without false, 0 and what is empty."""
    if isinstance(value, list):
        return [*map(bare, value)]
    if not isinstance(value, dict):
        return value
    found = {k: v if k == "valuesObject" else bare(v) for k, v in value.items()}
    return {
        k: v for k, v in found.items() if v or (k in ("automated", "enabled") and v is not None)
    }


def _backoff(app: ArgoApp, last: Operation | None) -> str:
    if last is None:
        return "within seconds"
    attempts, flags = max(last.heal_attempts, 0), app.installation
    if start := flags.number(installation.BACKOFF_START, 2):
        longest = flags.number(installation.BACKOFF_CAP, 300) * SECOND
        growth = (flags.number(installation.BACKOFF_FACTOR, 3) or 1) ** min(
            max(attempts, 1) - 1, 16
        )
        wait = start * growth * SECOND if attempts else 0
        wait = min(wait, longest or wait)
        cause = f"self-heal is backing off after {attempts} in a row"
        limit = f" to {format_duration(longest)}" if longest else ""
        later = f"; repeated self-heals back off{limit}" if attempts else ""
    else:
        wait = flags.number(installation.HEAL_TIMEOUT, 0) * SECOND
        cause, later = f"self-heal waits {format_duration(wait)} after each sync", ""
    if app.view.moment is not None and last.finished_at is not None:
        wait -= app.view.moment - last.finished_at
    if wait < 2 * SECOND:
        return f"within seconds{later}"
    return f"in up to {format_duration(wait)}: {cause}"
