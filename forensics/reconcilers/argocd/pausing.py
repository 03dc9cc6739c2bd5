"""Ways to pause Argo CD's loops, and the pauses that are in force."""

from collections.abc import Iterator

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube import managed
from forensics.kube.lists import whole_field
from forensics.kube.paths import Path, format_path, format_pointer, get, overlap, within
from forensics.kube.values import ABSENT, Object, dig, mappings, string, strings
from forensics.reconcilers import managers
from forensics.reconcilers.argocd import drift, ignore, policy
from forensics.reconcilers.argocd.kinds import SERVER_MANAGER, SKIP_RECONCILE
from forensics.reconcilers.base import Brake, Edit, Remedy

IGNORE_APPLICATION = ("spec", "ignoreApplicationDifferences")
APPLICATIONS_SYNC = ("spec", "syncPolicy", "applicationsSync")
_IGNORE = ("spec", "ignoreDifferences")
_OPTIONS = ("spec", "syncPolicy", "syncOptions")
_WINDOWS = ("spec", "syncWindows")


def of_application(view: View, app: Observation, edit: Edit) -> Iterator[Remedy]:
    child, path = edit.target.identity, whole_field(edit.target.object, edit.path)
    field, rules, edits = format_path(path), ignore.rules_for(view, app, child), []
    effects = [f"{app.identity} shows Synced, and commits no longer change {field} of {child}."]
    if not (ignore.hides(rules, edit) and drift.is_respected(rules, edit)):
        names = {"group": child.group, "kind": child.kind, "name": child.name}
        rule = {k: v for k, v in (names | {"namespace": child.namespace}).items() if v}
        selector = ignore.selector(edit.result, path)
        if twin := drift.plain_twin(edit):
            selector["jsonPointers"].append(format_pointer({}, twin))
        edits.append(Edit.append(app, _IGNORE, rule | selector))
    if not policy.has_option(app, None, drift.RESPECT):
        edits.append(Edit.append(app, _OPTIONS, f"{drift.RESPECT}=true"))
        if mappings(app.object, *_IGNORE):
            effects.append(f"Syncs of {app.identity} also start to respect its other ignore rules.")
    verb = "ignore" if any(e.path == _IGNORE for e in edits) else "respect its rule that ignores"
    summary = f"Have {app.identity} {verb} {field} of {child}"
    yield Remedy(summary, tuple(edits), tuple(effects), (app.identity,))
    if project := policy.project_of(view, app):
        window = {"kind": "deny", "schedule": "* * * * *", "duration": "1h"}
        scope = {"applications": [app.identity.name], "manualSync": True}
        yield Remedy(
            f"Block automated syncs of {app.identity} with a deny window",
            (Edit.append(project, _WINDOWS, window | scope),),
            (
                f"No commit reaches {app.identity} until the window is removed; it never expires.",
                "Its sync policy still reads Automated, and a manual sync still wipes the edit.",
            ),
            (app.identity,),
        )


def of_application_set(parent: Observation, edit: Edit) -> Remedy:
    child = edit.target
    path = whole_field(child.object, edit.path)
    # With only `enabled` ignored, `argocd app set --sync-policy none` would resume the child.
    path = policy.AUTOMATED if within(path, policy.AUTOMATED) else path
    rule = {"name": child.identity.name} | ignore.selector(edit.result, path)
    effects = [f"Template changes to {format_path(path)} no longer reach {child.identity}."]
    if overlap(path, policy.AUTOMATED):
        effects.append("The undo resumes automated sync, which may wipe hotfixes made meanwhile.")
    return Remedy(
        f"Have {parent.identity} leave {format_path(path)} of {child.identity} alone",
        (Edit.append(parent, IGNORE_APPLICATION, rule),),
        tuple(effects),
        (child.identity,),
    )


def on_application(view: View, app: Observation) -> Iterator[Brake]:
    enabled = (*policy.AUTOMATED, "enabled")
    if get(app.object, enabled) is False:
        yield Brake(app, "automated sync is off (enabled: false)", (Edit(app, enabled, True),))
    if policy.skips_reconcile(app):
        lift = Edit(app, ("metadata", "annotations", SKIP_RECONCILE), ABSENT)
        yield Brake(app, "skip-reconcile freezes it, and its status with it", (lift,))
    if blocked := policy.blocking_window(view, app):
        project, number = blocked
        window = mappings(project.object, *_WINDOWS)[number]
        is_own = strings(window, "applications") == [app.identity.name] and window["kind"] == "deny"
        yield Brake(
            project,
            f"a sync window ({window['kind']}, {string(window, 'schedule')}) blocks {app.identity}",
            (Edit.drop(project, _WINDOWS, number),) if is_own else (),
        )
    if _patched_in(app, _IGNORE):
        for number, rule in _last_first(app, _IGNORE):
            subject = "/".join(filter(None, (string(rule, "kind"), string(rule, "name"))))
            description = f"it ignores {_fields(rule)} of {subject}"
            yield Brake(app, description, (Edit.drop(app, _IGNORE, number),))
    options, respect = strings(app.object, *_OPTIONS), f"{drift.RESPECT}=true"
    if respect in options and _patched_in(app, _OPTIONS):
        lift = Edit.drop(app, _OPTIONS, options.index(respect))
        yield Brake(app, "its syncs leave ignored fields alone", (lift,))


def on_application_set(parent: Observation) -> Iterator[Brake]:
    for number, rule in _last_first(parent, IGNORE_APPLICATION):
        children = f"Application/{rule['name']}" if rule.get("name") else "every Application"
        lift = Edit.drop(parent, IGNORE_APPLICATION, number)
        yield Brake(parent, f"it leaves {_fields(rule)} of {children} alone", (lift,))
    if (mode := dig(parent.object, *APPLICATIONS_SYNC)) in ("create-only", "create-delete"):
        lift = Edit(parent, APPLICATIONS_SYNC, ABSENT)
        yield Brake(parent, f"{mode}: no Application gets template changes", (lift,))


def _last_first(obj: Observation, path: Path) -> list[tuple[int, Object]]:
    """In the order in which entries can be removed without shifting the others."""
    return list(enumerate(mappings(obj.object, *map(str, path))))[::-1]


def _patched_in(obj: Observation, path: Path) -> bool:
    """Added to the live object, as against declared with it."""
    held = [entry.manager for entry in managed.holders_in(obj.object, path)]
    return any(managers.is_editor(name) or name == SERVER_MANAGER for name in held)


def _fields(rule: Object) -> str:
    named = [*strings(rule, "jsonPointers"), *strings(rule, "jqPathExpressions")]
    named += [f"what {manager} writes" for manager in strings(rule, "managedFieldsManagers")]
    return ", ".join(named) or "nothing"
