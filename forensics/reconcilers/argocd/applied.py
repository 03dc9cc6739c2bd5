"""How an Application applied an object, and what that shows of its source."""

from enum import StrEnum
from typing import Any

from forensics.evidence.observations import Observation
from forensics.evidence.versions import earlier
from forensics.kube import managed
from forensics.kube.paths import Path, get
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.times import SECOND
from forensics.kube.values import ABSENT, Object, same, string
from forensics.reconcilers import declared, managers
from forensics.reconcilers.argocd import comparison
from forensics.reconcilers.argocd.kinds import APPLICATION, SYNC_MANAGER, SYNC_MANAGERS
from forensics.reconcilers.argocd.marks import is_applied_server_side, is_marked, sync_managers
from forensics.reconcilers.argocd.options import SyncOptions
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.base import Edit

#: Twice the longest that self-heal backs off by default.
_RECENT = 600 * SECOND
_MIGRATED = "argocd.argoproj.io/client-side-apply-migration-manager"


class ApplyMode(StrEnum):
    CLIENT_SIDE = "client-side apply"
    SERVER_SIDE = "server-side apply"
    REPLACE = "Replace"


def apply_mode(app: ArgoApp, child: Observation) -> ApplyMode:
    options = app.options(child.object)
    if options.replace:
        return ApplyMode.REPLACE
    # One sign is not enough: last-applied may be a leftover, and an option may be new.
    signs = is_applied_server_side(child), options.server_side, declared.last_applied(child) is None
    if sum(signs) > 1:
        return ApplyMode.SERVER_SIDE
    return ApplyMode.CLIENT_SIDE


def migrated_manager(app: ArgoApp, options: SyncOptions) -> str | None:
    """The manager whose fields a server-side sync takes over.

    Where Argo CD's own migration is off, the kubectl inside it still takes over from whoever holds
    last-applied.
    """
    if not options.server_side:
        return None
    its_own = app.at_least_3_1 is not False and not options.on("ClientSideApplyMigration=false")
    return (its_own and string(app.observation.annotations, _MIGRATED)) or managers.KUBECTL_APPLY


def git_declares(app: ArgoApp, child: Observation, path: Path) -> tuple[bool | None, Any]:
    """Whether the source has a field, and its value there (None where that does not show)."""
    if app.is_outmarked(child) or _is_wiped(child):
        synced = _last_synced(app, child)
        return _shown_by(app, synced, path) if synced else (None, None)
    in_git, value = _shown_by(app, child, path)
    live = get(child.object, path)
    # The server drops an empty value.
    if not in_git or same(value, live) or (live is ABSENT and not value):
        return in_git, value
    if (agrees := comparison.has_live_value(app, child, path)) is None:
        return None, None
    return (live is not ABSENT, live) if agrees else (in_git, value)


def respects_ignoring(app: ArgoApp, child: Observation, path: Path) -> bool:
    """Whether a sync sends the field's live value, as the field is held now."""
    rules = app.ignore_rules(child.identity)
    if not rules.sends_live_values:
        return False
    holders = (entry.manager for entry in managed.holders_in(child.object, path))
    return rules.cover(Edit(child, path, ABSENT), holders)


def may_be_copied(app: ArgoApp, child: Observation, path: Path, value: Any) -> bool:
    """Whether the value that was last applied may be the live object's, and not the source's.

    It stays in last-applied after the rule is gone, until the next sync.
    """
    if respects_ignoring(app, child, path):
        return True

    def is_edited(version: Observation) -> bool:
        held = {entry.manager for entry in managed.holders_in(version.object, path)}
        return not held.issubset(sync_managers(version))

    if not (same(get(child.object, path), value) and is_edited(child)):
        return False
    # A plan may have taken the rule off `app`. Its status is still that of the one that was seen.
    moment = app.observation.moment
    seen = (each for each in app.view.history(app.identity, moment) if each.moment == moment)
    doubted = app.status_of(child.identity) == "OutOfSync" or any(
        respects_ignoring(ArgoApp(app.view, each), child, path) for each in seen
    )
    return doubted and all(
        is_edited(version)
        for version in earlier(app.view, child, child.moment - _RECENT)
        if same(get(version.object, path), value)
    )


def _is_wiped(child: Observation) -> bool:
    """Whether an Application has lost every trace of the sync that applied it."""
    if child.identity.group_kind != APPLICATION or is_marked(child):
        return False
    names = {entry.manager for entry in managed.entries(child.object)}
    return SYNC_MANAGER not in names and declared.last_applied(child) is None


def _last_synced(app: ArgoApp, child: Observation) -> Observation | None:
    """The latest recent version that has this Application's mark."""
    for version in earlier(app.view, child, child.moment - _RECENT):
        marked = app.annotation_names_it(version) or app.label_naming_it(version)
        if marked and not app.is_outmarked(version):
            return version
    return None


def own_manifest(app: ArgoApp, child: Observation) -> Object | None:
    """What a client-side sync last applied, unless someone's `kubectl apply` has replaced that."""
    authors = managed.holders_in(child.object, ("metadata", "annotations", LAST_APPLIED))
    replaced = authors and all(entry.manager not in SYNC_MANAGERS for entry in authors)
    usable = not replaced and apply_mode(app, child) is ApplyMode.CLIENT_SIDE
    return declared.last_applied(child) if usable else None


def _shown_by(app: ArgoApp, child: Observation, path: Path) -> tuple[bool | None, Any]:
    # Client-side, Argo CD also holds what the server defaulted, so managedFields would mislead.
    if declared.last_applied(child) is not None and apply_mode(app, child) is ApplyMode.CLIENT_SIDE:
        if (manifest := own_manifest(app, child)) is None:
            return None, None
        value = get(manifest, path)
        return value is not ABSENT and value is not None, value
    sent = declared.sent_by(child, path, sync_managers(child))
    return sent, get(child.object, path) if sent else None
