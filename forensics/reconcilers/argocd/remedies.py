"""Ways to make an edit hold against an Application."""

from collections.abc import Iterator

from forensics.kube.lists import whole_field
from forensics.kube.paths import format_path, format_pointer
from forensics.kube.values import ABSENT, dig, mappings, strings
from forensics.reconcilers.argocd import drift, ignore, policy
from forensics.reconcilers.argocd.options import OPTIONS, RESPECT
from forensics.reconcilers.argocd.reader import ArgoApp, source_specs
from forensics.reconcilers.base import Edit, Remedy, SourceEdit

_OVERRIDES = {
    "helm": ("parameters", "values", "valuesObject"),
    "kustomize": ("images", "replicas", "patches", "commonLabels", "commonAnnotations"),
}


def pauses(app: ArgoApp, edit: Edit) -> Iterator[Remedy]:
    if drift.namespace_metadata(app, edit):
        yield lasting(app, edit)
        return
    yield _ignore_rule(app, edit)
    if project := app.project:
        window = {"kind": "deny", "schedule": policy.ALWAYS, "duration": "1h"}
        scope = {"applications": [app.identity.name], "manualSync": True}
        yield Remedy(
            f"Block automated syncs of {app} with a deny window",
            (Edit.append(project, policy.WINDOWS, window | scope),),
            (
                f"No commit reaches {app} until the window is removed; it never expires.",
                "Its sync policy still reads Automated, and a manual sync still wipes the edit.",
            ),
            (app.identity,),
        )


def _ignore_rule(app: ArgoApp, edit: Edit) -> Remedy:
    child, path = edit.target.identity, whole_field(edit.target.object, edit.path)
    field, rules, edits = format_path(path), app.ignore_rules(child), []
    effects = [f"{app} shows Synced, and commits no longer change {field} of {child}."]
    if not (rules.cover(edit) and rules.cover_plain_twin(edit)):
        names = {"group": child.group, "kind": child.kind, "name": child.name}
        rule = {k: v for k, v in (names | {"namespace": child.namespace}).items() if v}
        selector = ignore.selector(edit.result, path)
        if twin := ignore.plain_twin(edit):
            selector["jsonPointers"].append(format_pointer({}, twin))
        edits.append(Edit.append(app.observation, ignore.OF_APPLICATION, rule | selector))
    verb = "ignore" if edits else "respect its rule that ignores"
    if not rules.sends_live_values:
        edits.append(Edit.append(app.observation, OPTIONS, RESPECT))
        if mappings(app.object, *ignore.OF_APPLICATION):
            effects.append(f"Syncs of {app} also start to respect its other ignore rules.")
    summary = f"Have {app} {verb} {field} of {child}"
    return Remedy(summary, tuple(edits), tuple(effects), (app.identity,))


def lasting(app: ArgoApp, edit: Edit) -> Remedy:
    if place := drift.namespace_metadata(app, edit):
        change = Edit(app.observation, place, edit.value)
        summary = f"Change {format_path(place)} of {app}"
        return Remedy(summary, (change,), blast_radius=(edit.target.identity,))
    return Remedy.commit(_in_source(app, edit), tuple(_rendering(app)))


def release_field(app: ArgoApp, edit: Edit, *, shared: bool) -> Remedy:
    """An object that is `shared` with another Application is given up whole."""
    target = edit.target.identity
    removal = Edit(edit.target, () if shared else edit.path, ABSENT)
    what, effects = str(target), []
    if shared:
        effects.append(
            "Two Applications declare it, and only one should. With prune on, check that the "
            "other one tracks it before the commit is synced."
        )
    elif edit.path:
        what = f"{format_path(edit.path)} from {what}"
        effects.append("The sync that removes it resets it once, until the other writer acts.")
    change = _in_source(app, removal)
    summary = f"In {change.origin}, remove {what}"
    return Remedy(summary, (), tuple(effects), (target,), source_edit=change)


def _in_source(app: ArgoApp, edit: Edit) -> SourceEdit:
    return SourceEdit(app.identity, tuple(app.sources), (edit,))


def _rendering(app: ArgoApp) -> Iterator[str]:
    """What stands between a file in the source and the object."""
    if "Helm" in (app.status.get("sourceType"), *strings(app.status, "sourceTypes")):
        yield "The source is a Helm chart, so the change belongs in its values or templates."
    for source in source_specs(app.spec):
        for tool, names in _OVERRIDES.items():
            if found := [f"{tool}.{name}" for name in names if dig(source, tool, name)]:
                yield (
                    f"{app} overrides the repository with {' and '.join(found)}. If the "
                    "value comes from there, change it there: a commit would not."
                )
