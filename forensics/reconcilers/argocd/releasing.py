"""How an Application gives up a field that a program writes, or a whole object."""

from collections.abc import Iterator
from dataclasses import replace
from shlex import quote

from forensics.kube import managed
from forensics.kube.groups import is_custom
from forensics.kube.lists import whole_field
from forensics.kube.paths import Key, Path, format_path, get
from forensics.kube.values import ABSENT, show
from forensics.reconcilers.argocd import ignore, remedies
from forensics.reconcilers.argocd.applied import ApplyMode, apply_mode
from forensics.reconcilers.argocd.kinds import SYNC_MANAGERS
from forensics.reconcilers.argocd.options import RESPECT
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.base import Edit, Remedy

_RESETS = {
    "replicas": "scales it to 1, until the other writer scales it again",
    "caBundle": "empties it, and calls that rely on it fail until it is injected again",
    "env": "removes the variable, which restarts the Pods, as does its return",
    "rules": "empties the rules for the moment that aggregation takes to fill them in",
}


def release_field(app: ArgoApp, edit: Edit, *, shared: bool) -> Remedy:
    """An object that is `shared` with another Application is given up whole."""
    if shared:
        effect = (
            "Two Applications declare it, and only one should. With prune on, check that the "
            "other one tracks it before the commit is synced."
        )
        return _removal(app, replace(edit, path=()), effect)
    if not edit.path:
        return _removal(app, edit)
    if any(isinstance(step, int) for step in edit.path):
        edit = replace(edit, path=whole_field(edit.target.object, edit.path))
    ignoring = (
        f"in the manifest of {app}, add {show(remedies.rule_for(edit, edit.path))} to "
        f"spec.ignoreDifferences, and {RESPECT} to spec.syncPolicy.syncOptions"
    )
    if obstacle := _obstacle(app, edit):
        effects = (
            f"Taking it out of the source would not do: {obstacle}.",
            f"Commits then no longer change {format_path(edit.path)}; the source's value is used "
            "only when the object is created.",
        )
        return Remedy(f"I{ignoring[1:]}", (), effects, (edit.target.identity,))
    edit = replace(edit, path=_removable(edit.path))
    alternative = f"Or keep it in the source, with no reset: {ignoring}."
    if ignore.is_aggregated(edit):
        alternative = (
            "Leave the key out: `rules: []` is applied too. `ignoreAggregatedRoles: true`, in "
            "resource.compareoptions of argocd-cm, also ends the loop, but each full sync still "
            "writes the rules."
        )
    return _removal(app, edit, *_reset(app, edit), alternative, *remedies.rendering(app))


def _removal(app: ArgoApp, edit: Edit, *effects: str) -> Remedy:
    target = edit.target.identity
    what = f"{format_path(edit.path)} from {target}" if edit.path else str(target)
    change = remedies.in_source(app, Edit(edit.target, edit.path, ABSENT))
    return Remedy(f"In {change.origin}, remove {what}", (), effects, (target,), source_edit=change)


def _obstacle(app: ArgoApp, edit: Edit) -> str | None:
    """Why the field cannot just be left out of the manifest."""
    mode, in_list = apply_mode(app, edit.target), any(isinstance(s, Key) for s in edit.path)
    if mode is ApplyMode.REPLACE:
        return "Replace erases whatever the source lacks, at each sync"
    if in_list and edit.path[-1] == "image":
        return "a container cannot be created without an image"
    if isinstance(get(edit.target.object, edit.path), list) and not ignore.is_aggregated(edit):
        return "the rest of the list would go with it"
    custom = is_custom(edit.target.identity.group_kind)
    if in_list and custom and mode is ApplyMode.CLIENT_SIDE:
        return "a client-side sync replaces a custom resource's lists whole"
    return None


def _removable(path: Path) -> Path:
    """A variable goes whole: its name alone would declare it empty."""
    at = next((n for n, step in enumerate(path[:-1]) if step == "env"), None)
    return path[: at + 2] if at is not None and isinstance(path[at + 1], Key) else path


def _reset(app: ArgoApp, edit: Edit) -> Iterator[str]:
    """What the one sync does that finds the field gone from the source."""
    name = next((step for step in reversed(edit.path) if isinstance(step, str)), "")
    reset = _RESETS.get(name, "resets it once, until the other writer acts")
    if apply_mode(app, edit.target) is ApplyMode.SERVER_SIDE:
        held = managed.holders_in(edit.target.object, edit.path)
        other = next((e.manager for e in held if e.manager not in SYNC_MANAGERS), "another manager")
        yield f"Unless {other} holds the field at that moment, the sync that removes it {reset}."
        return
    target = edit.target.identity
    place = f" -n {quote(target.namespace)}" if target.namespace else ""
    subject = quote(f"{str(target.group_kind).lower()}/{target.name}")
    yield (
        f"The sync that removes it {reset}. To avoid that, hold syncs off and first take it out of "
        f"last-applied too: kubectl apply edit-last-applied {subject}{place}"
    )
