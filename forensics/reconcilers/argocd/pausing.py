"""The pauses that are in force on Argo CD's loops."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.paths import Path, get
from forensics.kube.values import ABSENT, Object, string, strings
from forensics.reconcilers.argocd import ignore, policy
from forensics.reconcilers.argocd.kinds import SKIP_RECONCILE
from forensics.reconcilers.argocd.options import OPTIONS, RESPECT
from forensics.reconcilers.argocd.provenance import Provenance, is_edited, of_entries
from forensics.reconcilers.argocd.reader import AUTOMATED, ArgoApp, skips_reconcile
from forensics.reconcilers.base import ActivePause, Edit


def on_application(app: ArgoApp) -> Iterator[ActivePause]:
    seen, enabled = app.observation, (*AUTOMATED, "enabled")
    if get(app.object, enabled) is False:
        lift = Edit(seen, enabled, True)
        yield ActivePause(seen, "automated sync is off (enabled: false)", (lift,))
    if skips_reconcile(seen):
        lift = Edit(seen, ("metadata", "annotations", SKIP_RECONCILE), ABSENT)
        yield ActivePause(seen, "skip-reconcile freezes it, and its status with it", (lift,))
    if blocked := policy.blocking_window(app):
        yield _window(app, *blocked)
    for rule, entry in _patched_in(app, ignore.OF_APPLICATION):
        subject = "/".join(filter(None, (string(rule, "kind"), string(rule, "name"))))
        yield entry.pause(f"it ignores {_fields(rule)} of {subject}")
    for option, entry in _patched_in(app, OPTIONS):
        if option == RESPECT:
            yield entry.pause("its syncs leave ignored fields alone")


def on_application_set(view: View, parent: Observation) -> Iterator[ActivePause]:
    for rule, entry in _last_first(view, parent, ignore.OF_APPLICATION_SET):
        name = string(rule, "name")
        children = f"Application/{name}" if name else "every Application"
        yield entry.pause(f"it leaves {_fields(rule)} of {children} alone")
    if mode := policy.never_updates(parent):
        lift = Edit(parent, policy.APPLICATIONS_SYNC, ABSENT)
        yield ActivePause(parent, f"{mode}: no Application gets template changes", (lift,))


def _window(app: ArgoApp, project: Observation, window: Object) -> ActivePause:
    description = f"a sync window ({window['kind']}, {string(window, 'schedule')}) blocks {app}"
    if strings(window, "applications") != [app.identity.name] or window["kind"] != "deny":
        return ActivePause(project, description)
    # A window that shuts one Application out for ever is a pause, whoever wrote it.
    presumed = Provenance.ADDED if window.get("schedule") == policy.ALWAYS else Provenance.UNKNOWN
    entries = _last_first(app.view, project, policy.WINDOWS, presumed)
    return next(entry for found, entry in entries if found == window).pause(description)


class _Entry(NamedTuple):
    provenance: Provenance
    removal: Edit

    def pause(self, description: str) -> ActivePause:
        holder = self.removal.target
        if self.provenance is Provenance.ADDED:
            return ActivePause(holder, description, (self.removal,))
        doubt = " (its source may declare this)" if self.provenance is Provenance.UNKNOWN else ""
        return ActivePause(holder, description + doubt)


def _last_first(
    view: View, obj: Observation, path: Path, presumed: Provenance = Provenance.UNKNOWN
) -> Iterator[tuple[Any, _Entry]]:
    """In the order in which entries can be removed without shifting the others."""
    entries = get(obj.object, path)
    if isinstance(entries, list):
        provenance = of_entries(view, obj, path, presumed)
        for number, value in reversed(list(enumerate(entries))):
            yield value, _Entry(provenance(value), Edit.drop(obj, path, number))


def _patched_in(app: ArgoApp, path: Path) -> Iterator[tuple[Any, _Entry]]:
    """What an Application is declared with is how it works, and no pause."""
    if is_edited(app.observation, path):
        entries = _last_first(app.view, app.observation, path)
        yield from (pair for pair in entries if pair[1].provenance is not Provenance.DECLARED)


def _fields(rule: Object) -> str:
    named = [*strings(rule, "jsonPointers"), *strings(rule, "jqPathExpressions")]
    named += [f"what {manager} writes" for manager in strings(rule, "managedFieldsManagers")]
    return ", ".join(named) or "nothing"
