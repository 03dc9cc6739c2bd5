"""Ways to make an edit hold against an Application."""

from collections.abc import Iterator

from forensics.kube.lists import whole_field
from forensics.kube.paths import Path, format_path, format_pointer
from forensics.kube.values import Object, dig, mappings, string, strings
from forensics.reconcilers.argocd import ignore, namespaces, overrides, windows
from forensics.reconcilers.argocd.options import OPTIONS, RESPECT
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.base import Edit, Remedy, SourceEdit


def pauses(app: ArgoApp, edit: Edit) -> Iterator[Remedy]:
    if namespaces.place(app, edit.target):
        yield lasting(app, edit)
        return
    yield ignore_rule(app, edit)
    yield from deny_window(app, "wipes the edit")


def deny_window(app: ArgoApp, manual_sync: str) -> Iterator[Remedy]:
    if project := app.project:
        window = {"kind": "deny", "schedule": windows.ALWAYS, "duration": "1h"}
        scope = {"applications": [app.identity.name], "manualSync": True}
        yield Remedy(
            f"Block automated syncs of {app} with a deny window",
            (Edit.append(project, windows.WINDOWS, window | scope),),
            (
                f"No commit reaches {app} until the window is removed; it never expires.",
                f"Its sync policy still reads Automated, and a manual sync still {manual_sync}.",
            ),
            (app.identity,),
        )


def ignore_rule(app: ArgoApp, edit: Edit) -> Remedy:
    edit = edit.widened  # An empty map that is left of the source's would be drift.
    child, path = edit.target.identity, whole_field(edit.target.object, edit.path)
    field, rules, edits = format_path(path), app.ignore_rules(child), []
    effects = [f"{app} shows Synced, and commits no longer change {field} of {child}."]
    if not (rules.cover(edit) and rules.cover_plain_twin(edit)):
        edits.append(Edit.append(app.observation, ignore.OF_APPLICATION, rule_for(edit, path)))
    verb = "ignore" if edits else "respect its rule that ignores"
    if not rules.sends_live_values:
        edits.append(Edit.append(app.observation, OPTIONS, RESPECT))
        if mappings(app.object, *ignore.OF_APPLICATION):
            effects.append(f"Syncs of {app} also start to respect its other ignore rules.")
    summary = f"Have {app} {verb} {field} of {child}"
    return Remedy(summary, tuple(edits), tuple(effects), (app.identity,))


def rule_for(edit: Edit, path: Path) -> Object:
    """The entry of `ignoreDifferences` that names just this field of this object."""
    child = edit.target.identity
    names = {"group": child.group, "kind": child.kind, "name": child.name}
    rule = {k: v for k, v in (names | {"namespace": child.namespace}).items() if v}
    selector = ignore.selector(edit.result, path)
    if twin := ignore.plain_twin(edit):
        selector["jsonPointers"].append(format_pointer({}, twin))
    return rule | selector


def lasting(app: ArgoApp, edit: Edit) -> Remedy:
    if place := namespaces.place(app, edit.target, edit.path):
        change = Edit(app.observation, place, edit.value)
        summary = f"Change {format_path(place)} of {app}"
        return Remedy(summary, (change,), blast_radius=(edit.target.identity,))
    return Remedy.commit(in_source(app, edit), tuple(rendering(app)))


def in_source(app: ArgoApp, edit: Edit) -> SourceEdit:
    return SourceEdit(app.identity, tuple(app.sources), (edit,))


def rendering(app: ArgoApp) -> Iterator[str]:
    """What stands between a file in the source and the object."""
    if "Helm" in (app.status.get("sourceType"), *strings(app.status, "sourceTypes")):
        yield "The source is a Helm chart, so the change belongs in its values or templates."
    if app.hydrator:
        synced = string(app.hydrator, "syncSource", "targetBranch")
        yield f"The hydrator writes {synced} from this source, and would overwrite a commit there."
        if staged := string(app.hydrator, "hydrateTo", "targetBranch"):
            yield f"The change lands on {staged}, and is synced only once it is merged to {synced}."
    for source in app.authored_sources:
        for tool, names in overrides.FIELDS.items():
            if found := [f"{tool}.{name}" for name in names if dig(source, tool, name)]:
                yield (
                    f"{app} overrides the repository with {' and '.join(found)}. If the "
                    "value comes from there, change it there: a commit would not."
                )
