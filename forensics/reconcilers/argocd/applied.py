"""How an Application applied an object, and what that shows of its source."""

from enum import StrEnum
from typing import Any

from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.paths import Path, get
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.values import ABSENT
from forensics.reconcilers import declared
from forensics.reconcilers.argocd.kinds import SYNC_MANAGERS
from forensics.reconcilers.argocd.reader import ArgoApp


class ApplyMode(StrEnum):
    CLIENT_SIDE = "client-side apply"
    SERVER_SIDE = "server-side apply"
    REPLACE = "Replace"


def apply_mode(app: ArgoApp, child: Observation) -> ApplyMode:
    options = app.options(child.object)
    if options.replace:
        return ApplyMode.REPLACE
    applied = any(
        entry.operation == "Apply" and entry.manager in SYNC_MANAGERS
        for entry in managed.entries(child.object)
    )
    if applied and (options.server_side or declared.last_applied(child) is None):
        return ApplyMode.SERVER_SIDE
    return ApplyMode.CLIENT_SIDE


def git_declares(app: ArgoApp, child: Observation, path: Path) -> tuple[bool | None, Any]:
    """Whether the source has a field, and its value there (None where that does not show)."""
    # Client-side, Argo CD also holds what the server defaulted, so managedFields would mislead.
    manifest = declared.last_applied(child)
    if manifest is not None and apply_mode(app, child) is ApplyMode.CLIENT_SIDE:
        authors = managed.holders_in(child.object, ("metadata", "annotations", LAST_APPLIED))
        if authors and all(entry.manager not in SYNC_MANAGERS for entry in authors):
            return None, None  # Someone's `kubectl apply` has replaced Argo CD's copy.
        value = get(manifest, path)
        return value is not ABSENT and value is not None, value
    sent = declared.sent_by(child, path, SYNC_MANAGERS)
    return sent, get(child.object, path) if sent else None
