"""Which Applications an ApplicationSet makes again, and which it deletes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.identity import SECRET, Identity
from forensics.kube.paths import format_path, put
from forensics.kube.values import dig, mappings, string, strings
from forensics.reconcilers.argocd import directories, kinds, overwriting, pruning, template
from forensics.reconcilers.argocd.generation import Generation
from forensics.reconcilers.argocd.offspring import Offspring
from forensics.reconcilers.argocd.reader import ArgoApp, is_cluster_secret
from forensics.reconcilers.base import Consequence, Edit, Link, Prunes, Recreates, Remedy, Stance
from forensics.reconcilers.kubernetes.dependents import children
from forensics.results.governance import Timing, Verdict
from forensics.results.graph import EdgeKind

_PASSED_DOWN = [("spec", key) for key in ("source", "sources", "destination", "syncPolicy")]


class Regeneration(Recreates, Prunes):
    def on_deletion(self, view: View, link: Link, child: Observation) -> Stance:
        if link.observation is None:
            return Stance.unreadable(link)
        name, generation = link.parent, Generation(view, link.observation, child)
        if generation.writes_nothing and (idle := generation.idle):
            return Stance(Verdict.HOLDS, idle.reason)
        giving = _offspring(generation).giving(child.identity.name)
        patch = string(link.observation.object, "spec", "templatePatch")
        if not giving and "name" not in patch:
            return Stance(Verdict.HOLDS, f"the generators of {name} no longer give it")
        reason = f"{name} creates each Application that its generators give, under every policy"
        if not generation.deletes and not any(not found.unread for found in giving):
            reason = (
                f"the policy of {name} keeps Applications that it no longer generates, and only "
                "its generators' sources tell whether this is one"
            )
            return Stance(Verdict.UNKNOWN, reason, command="argocd appset generate FILE")
        if halt := generation.halt(child):
            if not halt.certain:
                return Stance(Verdict.UNKNOWN, f"{reason}, but this may be invalid: {halt.error}")
            return Stance(Verdict.ON_NEXT_SYNC, reason, f"once this error clears: {halt.error}")
        if not dig(child.object, *overwriting.OWNERS) and child.uid:
            return Stance(Verdict.REVERTED, reason, "when it is next reconciled")
        return Stance(Verdict.REVERTED, reason, "as soon as it is gone")

    def makers(self, view: View, child: Observation) -> Iterator[Link]:
        own = child.identity
        if own.group_kind == kinds.APPLICATION and not dig(child.object, *overwriting.OWNERS):
            for seen in view.find(
                kinds.APPLICATION_SET, cluster=own.cluster, namespace=own.namespace
            ):
                if template.names_child(seen, child):
                    yield Link.to(self, EdgeKind.CONTENDER, seen, "its template gives that name")

    def release_object(self, view: View, link: Link, child: Observation) -> Remedy | None:
        if (parent := link.observation) is None:
            return None
        generation = Generation(view, parent, child)
        element = _offspring(generation).element(child.identity.name)
        if element is None or not isinstance(index := element[-1], int):
            return None
        # The API requires the list, even if it is empty.
        removal = Edit.drop(parent, element[:-1], index)
        removal = replace(removal, value=removal.value if isinstance(removal.value, list) else [])
        deletes = generation.deletes
        effect = "then deletes it" if deletes else "does not delete it, under its policy"
        return Remedy(
            f"Remove {format_path(element)} of {link.parent}, which gives {child.identity}",
            (removal,),
            (f"{link.parent} {effect}.",),
            (child.identity,),
            delivers=deletes,
        )

    def takes_along(self, view: View, doomed: Observation) -> Iterator[Consequence]:
        name, apps = doomed.identity, tuple(app.identity for app in generated_by(view, doomed))
        if not apps:
            return
        guarded = kinds.RESOURCES_FINALIZER in strings(doomed.object, "metadata", "finalizers")
        if guarded and not Generation(view, doomed).deletes:
            reason = (
                f"Its finalizer and its policy have {name} leave its Applications in place, "
                "unless it is deleted with --cascade=foreground."
            )
            yield Consequence(reason, apps)
        else:
            reason = f"The Applications of {name} go with it, unless it goes with --cascade=orphan."
            yield Consequence(reason, apps, Timing.AT_ONCE, name)

    def sets_off(self, view: View, after: View, edit: Edit) -> Iterator[Consequence]:
        old, own = edit.target, edit.target.identity
        if own.group_kind == kinds.APPLICATION_SET and edit.path[:1] == ("spec",):
            new = replace(old, body=edit.result, content_hash=None)
            yield from _of_change(view, after, old, new)
        elif own.group_kind == SECRET and is_cluster_secret(old):
            for seen in view.find(kinds.APPLICATION_SET, cluster=own.cluster):
                yield from _of_change(view, after, seen, seen)


def _of_change(
    view: View, after: View, old: Observation, new: Observation
) -> Iterator[Consequence]:
    if not (apps := generated_by(view, old)):
        return
    before, now = Generation(view, old, apps[0]), Generation(after, new, apps[0])
    if now.writes_nothing:
        return
    lost: dict[tuple[bool | None, bool], list[Identity]] = {}
    for app, given in zip(apps, still_given(before, now, apps), strict=True):
        if not given:
            # It takes the finalizer off one whose cluster is no longer registered.
            known = ArgoApp(after, app).cluster_secret or not ArgoApp(view, app).cluster_secret
            lost.setdefault((given, bool(known)), []).append(app.identity)
        if given is not False and new is not old and not now.idle:
            yield from pruning.of_application(ArgoApp(view, app), regenerated(before, now, app))
    for (given, cascades), names in lost.items():
        found = _removal(now, apps[0], tuple(names), certain=given is False)
        if not cascades and found.timing:
            stay = "Their cluster is no longer registered, so what they deployed stays, unmanaged."
            found = replace(found, reason=f"{found.reason} {stay}", cascades=False)
        yield found


def still_given(
    before: Generation, now: Generation, apps: Sequence[Observation]
) -> Iterator[bool | None]:
    """Whether a changed set still generates each child, if what its generators read stays."""
    had, has = _offspring(before), _offspring(now)
    for app in apps:
        given = has.still_gives(app.identity.name, had)
        if given is None:
            given = directories.still_gives(before.parent, now.parent, app)
        if now.deletes and not before.deletes:
            # It may have kept some that it stopped generating long ago.
            giving = has.giving(app.identity.name)
            given = bool(giving) and (any(not found.unread for found in giving) or None)
        yield given


def _removal(
    now: Generation, sample: Observation, names: tuple[Identity, ...], *, certain: bool
) -> Consequence:
    parent = now.parent.identity
    listed = ", ".join(map(str, names[:3])) + (f" and {len(names) - 3} more" if names[3:] else "")
    if not now.deletes:
        gives = "no longer give" if certain else "may no longer give"
        return Consequence(f"The generators of {parent} {gives} {listed}, which its policy keeps.")
    if not certain:
        reason = (
            f"{parent} deletes each Application that its generators no longer give. Only running "
            "them tells which: `argocd appset generate` lists those that are left."
        )
        return Consequence(reason, names, Timing.UNKNOWN, parent, "argocd appset generate FILE")
    reason = f"{parent} deletes {listed}, which its generators no longer give"
    if halt := now.halt(sample):
        return Consequence(
            f"{reason}, unless this stops it: {halt.error}.", names, Timing.UNKNOWN, parent
        )
    return Consequence(f"{reason}.", names, Timing.AT_ONCE, parent)


def regenerated(before: Generation, now: Generation, app: Observation) -> ArgoApp:
    """A child as the changed template leaves it. What cannot be evaluated stands as written."""
    obj = app.object
    for section in _PASSED_DOWN:
        specs = [g.declared(app, section).declaration for g in (before, now)]
        keys = [dig(g.parent.object, "spec", "template", *section) for g in (before, now)]
        inner = {k for found in keys if isinstance(found, dict) for k in found}
        whole = all(found.value for found in specs) or not inner
        for path in [section] if whole else [(*section, key) for key in sorted(inner)]:
            was, wanted = (g.declared(app, path).declaration for g in (before, now))
            if (was.value, was.expression) != (wanted.value, wanted.expression):
                change = Edit(app, path, wanted.value.raw if wanted.value else wanted.expression)
                if not overwriting.leaves_alone(now, change):
                    obj = put(obj, path, change.value)
    return ArgoApp(now.view, replace(app, body=obj, content_hash=None))


def _offspring(generation: Generation) -> Offspring:
    return Offspring(generation.view, generation.parent, generation.home)


def generated_by(view: View, parent: Observation) -> list[Observation]:
    """An export has no ownerReferences, and there the resource list stands in."""
    if found := children(view, parent, kinds.APPLICATION):
        return found
    names = (string(entry, "name") for entry in mappings(parent.object, "status", "resources"))
    listed = (
        view.get(parent.identity.sibling(kinds.APPLICATION, name)).last_seen for name in names
    )
    return [app for app in listed if app and not app.uid]
