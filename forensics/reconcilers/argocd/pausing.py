"""The pauses that are in force on Argo CD's loops."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.identity import Identity
from forensics.kube.paths import Path, get
from forensics.kube.values import ABSENT, Object, string, strings
from forensics.reconcilers.argocd import ignore, overrides, switches, windows
from forensics.reconcilers.argocd.generation import APPLICATIONS_SYNC, Generation
from forensics.reconcilers.argocd.kinds import APPLICATION, SKIP_RECONCILE
from forensics.reconcilers.argocd.options import OPTIONS, RESPECT
from forensics.reconcilers.argocd.provenance import is_edited, of_entries
from forensics.reconcilers.argocd.reader import ArgoApp, skips_reconcile
from forensics.reconcilers.base import UNSPECIFIED, ActivePause, Edit, Provenance

_SKIP = ("metadata", "annotations", SKIP_RECONCILE)
_PRESERVED = ("spec", "preservedFields", "annotations")


def on_application(app: ArgoApp) -> Iterator[ActivePause]:
    seen, cluster = app.observation, app.cluster_secret
    yield from switches.thrown(app)
    if skips_reconcile(seen):
        description = "skip-reconcile freezes it, and its status with it"
        yield ActivePause(seen, description, (Edit(seen, _SKIP, ABSENT),), _SKIP)
    if cluster and skips_reconcile(cluster):
        description, lift = f"skip-reconcile freezes {app}", (Edit(cluster, _SKIP, ABSENT),)
        yield ActivePause(cluster, description, lift, _SKIP, subject=app.identity, shared=True)
    yield from (_window(app, block) for block in windows.blocks(app))
    for pause in _patched_in(app, ignore.OF_APPLICATION):
        rule = pause.entry
        subject = "/".join(filter(None, (string(rule, "kind"), string(rule, "name"))))
        yield _said(pause, f"it ignores {_fields(rule)} of {subject}", selects=partial(_has, rule))
    for pause in _patched_in(app, OPTIONS):
        if pause.entry == RESPECT:
            yield _said(
                pause,
                "its syncs leave ignored fields alone",
                selects=lambda child: bool(app.ignore_rules(child.identity)),
                serves=lambda other: other.holder is seen and other.path == ignore.OF_APPLICATION,
            )
    yield from overrides.live(app)


def on_application_set(view: View, parent: Observation) -> Iterator[ActivePause]:
    for pause in _last_first(view, parent, ignore.OF_APPLICATION_SET):
        name = string(pause.entry, "name")
        child = parent.identity.sibling(APPLICATION, name) if name else None
        yield _said(
            pause,
            f"it leaves {_fields(pause.entry)} of {child or 'every Application'} alone",
            subject=child,
            selects=partial(_names, pause.entry),
            serves=partial(_shelters, pause.entry, child) if child else None,
        )
    for pause in _last_first(view, parent, _PRESERVED):
        if pause.entry == SKIP_RECONCILE and pause.provenance is not Provenance.DECLARED:
            yield _said(
                pause, "it leaves skip-reconcile on its Applications", selects=skips_reconcile
            )
    if (idle := Generation(view, parent).idle) and idle.chosen:
        mode, lift = get(parent.object, APPLICATIONS_SYNC), Edit(parent, APPLICATIONS_SYNC, ABSENT)
        description = f"{mode}: no Application gets template changes"
        yield ActivePause(parent, description, (lift,), APPLICATIONS_SYNC)


def _has(rule: Object, child: Observation) -> bool:
    return ignore.selects(rule, child.identity)


def _names(rule: Object, child: Observation) -> bool:
    return string(rule, "name") in ("", child.identity.name)


def _shelters(rule: Object, child: Identity, other: ActivePause) -> bool:
    if other.holder.identity != child or not other.path:
        return False
    return ignore.IgnoreRules([rule]).cover(Edit(other.holder, other.path, UNSPECIFIED))


def _window(app: ArgoApp, block: windows.Block) -> ActivePause:
    project, window, fault = block
    # A window that shuts Applications out for ever is a pause, whoever wrote it.
    always = window.get("schedule") == windows.ALWAYS and window.get("kind") == "deny"
    shared = strings(window, "applications") != [app.identity.name]
    presumed = Provenance.ADDED if always else Provenance.UNKNOWN if fault else Provenance.DECLARED
    entries = _last_first(app.view, project, windows.WINDOWS, presumed)
    pause = next(found for found in entries if found.entry == window)
    if fault:
        description = f"an invalid sync window blocks {app}: {fault}"
        # Nobody means a window to be invalid, so it is never part of how things work.
        known = Provenance.ADDED if pause.lift else Provenance.UNKNOWN
        pause = replace(pause, lift=(), withheld=pause.lift or pause.withheld, provenance=known)
        return replace(pause, description=description, subject=app.identity, shared=shared)
    description = f"a sync window ({window['kind']}, {string(window, 'schedule')}) blocks {app}"
    if window["kind"] != "deny":
        pause = replace(pause, lift=(), withheld=pause.lift or pause.withheld)
    return _said(pause, description, subject=app.identity, shared=shared)


def _said(pause: ActivePause, description: str, **more: Any) -> ActivePause:
    doubt = pause.provenance.doubt if pause.provenance else ""
    return replace(pause, description=description + doubt, **more)


def _last_first(
    view: View, obj: Observation, path: Path, presumed: Provenance = Provenance.UNKNOWN
) -> Iterator[ActivePause]:
    """Each entry, yet to be described, in an order in which removing one shifts no other."""
    entries = get(obj.object, path)
    if isinstance(entries, list):
        judge = of_entries(view, obj, path, presumed)
        for number, entry in reversed(list(enumerate(entries))):
            yield ActivePause.of_entry(obj, "", path, number, judge(entry))


def _patched_in(app: ArgoApp, path: Path) -> Iterator[ActivePause]:
    """What an Application is declared with is how it works, and no pause."""
    if is_edited(app.observation, path):
        entries = _last_first(app.view, app.observation, path)
        yield from (pause for pause in entries if pause.provenance is not Provenance.DECLARED)


def _fields(rule: Object) -> str:
    named = [*strings(rule, "jsonPointers"), *strings(rule, "jqPathExpressions")]
    named += [f"what {manager} writes" for manager in strings(rule, "managedFieldsManagers")]
    return ", ".join(named) or "nothing"
