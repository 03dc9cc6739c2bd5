"""What an Application deletes: when it is itself deleted, and because of an edit."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from shlex import quote

from forensics.evidence.credentials import without_credentials
from forensics.evidence.observations import Observation
from forensics.evidence.view import Listing, Presence, View
from forensics.kube.definitions import CRD
from forensics.kube.identity import Identity
from forensics.kube.tokens import maybe_same, same_but_for_tokens
from forensics.kube.values import Object, dig, mappings, string
from forensics.reconcilers import helm
from forensics.reconcilers.argocd import kinds, marks, prunable, tracking
from forensics.reconcilers.argocd.reader import (
    ArgoApp,
    has_resources_finalizer,
    project_of,
    source_specs,
)
from forensics.reconcilers.argocd.resources import identity_of
from forensics.reconcilers.base import Consequence, Edit, Prunes
from forensics.results.governance import Timing

#: The keys of a source that choose other files, as against another revision or other values.
_PLACE = ("repoURL", "path", "chart", "directory")

#: How the annotations begin that can keep an object from being pruned.
_SPARING = ("argocd.argoproj.io/", helm.HOOK)


class Pruning(Prunes):
    def takes_along(self, view: View, doomed: Observation) -> Iterator[Consequence]:
        return cascade(ArgoApp(view, doomed))

    def sets_off(self, view: View, after: View, edit: Edit) -> Iterator[Consequence]:
        old, kind = edit.target, edit.target.identity.group_kind
        if not edit.path:
            if kind == kinds.PROJECT and (apps := _in_project(view, old.identity)):
                yield Consequence(
                    f"The Applications in {old.identity}, {len(apps)} in all, can then be neither "
                    "synced nor, where they have the resources finalizer, deleted."
                )
            return
        new = replace(old, body=edit.result, content_hash=None)
        if edit.path[0] == "metadata":
            yield from _of_marks(view, old, new)
        if kind == kinds.APPLICATION:
            yield from of_application(ArgoApp(view, old), ArgoApp(after, new))
        elif kind == kinds.PROJECT:
            for seen in _in_project(view, old.identity):
                yield from _of_policy(ArgoApp(view, seen), ArgoApp(after, seen))


def cascade(app: ArgoApp) -> Iterator[Consequence]:
    """What becomes of its objects when an Application is deleted."""
    members = _members(app)
    if not has_resources_finalizer(app.observation):
        if members:
            yield Consequence(
                f"{app} has no resources finalizer, so its objects stay, unmanaged. But `argocd "
                "app delete` and the UI add that finalizer, and delete them too, unless told not "
                "to cascade."
            )
        return
    going, kept, timing = [], [], Timing.AT_ONCE
    reason = f"{app} has the resources finalizer, so what it deployed is deleted with it."
    for identity in members:
        live = app.view.get(identity).last_seen
        options = app.options(live=live.object if live else None)
        if prunable.outlives(app, identity, live) or (live and _is_anothers(app, live)):
            kept.append(identity)
            continue
        going.append(identity)
        if options.confirms_deletion and timing is Timing.AT_ONCE:
            timing = Timing.ON_REQUEST
            reason += f" That waits for someone to confirm, as {identity} has Delete=confirm."
    if going:
        yield Consequence(reason, tuple(going), timing, app.identity)
    if kept:
        yield Consequence(f"{app} leaves {', '.join(map(str, kept))} behind, unmanaged.")


def of_application(old: ArgoApp, new: ArgoApp) -> Iterator[Consequence]:
    """What a change to an Application has it prune."""
    yield from _of_policy(old, new)
    if (old.destination, source_specs(old.spec)) == (new.destination, source_specs(new.spec)):
        return
    places = [[{k: s.get(k) for k in _PLACE} for s in source_specs(a.spec)] for a in (old, new)]
    elsewhere = not same_but_for_tokens(*places)
    moved = old.destination.get("namespace") != new.destination.get("namespace")
    members = tuple(i for i in _members(old) if _may_be_pruned(new, i))
    command = f"forensics review {quote(old.identity.name)} -f RENDERED --revision SHA"
    if not members:
        return
    if _server(old) != _server(new) and (old.cluster is None or old.cluster != new.cluster):
        yield Consequence(f"What {old} deployed stays in the old cluster, and is never pruned.")
    elif moved or elsewhere:
        what = "does not name its own namespace" if moved else "the new source lacks"
        timing, does = Timing.UNKNOWN, f"Prune is on, so {old} deletes"
        if not new.prunes_itself:
            timing, does = Timing.ON_REQUEST, f"A sync of {old} that asks for pruning deletes"
        reason = (
            f"{does} each of its objects that {what}. Only rendering tells which: "
            "`forensics review` lists them."
        )
        going = tuple(i for i in members if i.namespace == old.destination.get("namespace"))
        going = members if elsewhere else going
        yield Consequence(reason, going, timing, old.identity, command)
    elif not maybe_same(source_specs(old.spec), source_specs(new.spec)) and new.prunes_itself:
        yield Consequence(
            f"Prune is on, so {old} deletes whatever its source no longer renders after this. "
            "Only rendering tells: `forensics review` lists it.",
            command=command,
        )


def _of_policy(old: ArgoApp, new: ArgoApp) -> Iterator[Consequence]:
    """The objects that await pruning already, if they now go sooner."""
    for identity in _members(old, lambda i: dig(old.listed(i), "requiresPruning")):
        if live := old.view.get(identity).last_seen:
            yield from _if_sooner(prunable.fate(old, live), prunable.fate(new, live, woken=False))
        elif new.prunes_itself and not old.prunes_itself:
            reason = (
                f"{identity} is no longer in the source of {old}, which now prunes it. It was not "
                "seen, and may have Prune=false."
            )
            yield Consequence(reason, (identity,), Timing.UNKNOWN, old.identity)


def _of_marks(view: View, old: Observation, new: Observation) -> Iterator[Consequence]:
    added = {k: v for k, v in new.labels.items() if isinstance(v, str) and old.labels.get(k) != v}
    mark, annotated = string(new.annotations, kinds.TRACKING_ID), marks.annotated_instance(new)
    is_new_mark = mark and mark != old.annotations.get(kinds.TRACKING_ID)
    if is_new_mark and not annotated:
        yield Consequence(
            "That tracking-id does not name this very object, so Argo CD takes it for a copy, and "
            "no sync prunes it. But it goes with that Application, if that is deleted with cascade."
        )
    # Any key may be the tracking label.
    freed = prunable.is_exempt(old) and not prunable.is_exempt(new)
    labelled = (new.labels if freed else added).values()
    names = (annotated, *labelled, *(new.labels.get(key) for key in marks.USUAL_LABELS))
    apps, changed = {}, (k for k in old.annotations if k.startswith(_SPARING))
    if not annotated and any(old.annotations.get(k) != new.annotations.get(k) for k in changed):
        listing = view.referrers(old.identity, kinds.APPLICATION, anywhere=True)
        apps = {seen.identity: seen for seen in listing}
    for name in sorted({name for name in names if name and isinstance(name, str)}):
        found = tracking.called(view, name)
        apps |= {seen.identity: seen for seen in found}
        in_a_label = any(added.get(key) == name for key in marks.USUAL_LABELS)
        # Charts set that label too, so it counts only where Applications may be hidden.
        hidden = in_a_label and _may_be_hidden(view, found)
        named = hidden or (is_new_mark and name == annotated)
        if named and not (found.observations or prunable.is_exempt(new)):
            reason = (
                f"The mark names Application/{name}, which was not seen. If there is one that "
                f"tracks by it, and does not declare {new.identity}, it may prune it."
            )
            yield Consequence(reason, (new.identity,), Timing.UNKNOWN)
    for app in (ArgoApp(view, seen) for seen in apps.values()):
        before, now = prunable.fate(app, old), prunable.fate(app, new)
        if now and not now.timing and not before:
            yield now
        yield from _if_sooner(before, now)
        if not prunable.mark_on(app, new) and app.label_naming_it(new) in added:
            yield Consequence(f"{app} does not track by this label, so it prunes nothing for it.")


def _in_project(view: View, project: Identity) -> list[Observation]:
    apps = view.find(kinds.APPLICATION, cluster=project.cluster)
    return [seen for seen in apps if project_of(seen) == project]


def _may_be_hidden(view: View, sought: Listing) -> bool:
    """Files never say what they left out, but those that have Applications were saved with them."""
    if sought.presence is Presence.NOT_RECORDED:
        return not view.find(kinds.APPLICATION).observations
    return sought.presence is not Presence.FOUND


def _if_sooner(before: Consequence | None, now: Consequence | None) -> Iterator[Consequence]:
    order = [*Timing, None]
    if now and order.index(now.timing) < order.index(before.timing if before else None):
        yield now


def _members(app: ArgoApp, wanted: Callable[[Identity], object] = bool) -> list[Identity]:
    """Those that exist, or may. A cluster that is out of sight goes by its destination."""
    cluster = app.cluster or _server(app)
    listed = (identity_of(cluster, entry) for entry in _entries(app))
    return [
        identity
        for identity in filter(wanted, listed)
        if identity != app.identity and app.view.get(identity).presence is not Presence.ABSENT
    ]


def _entries(app: ArgoApp) -> list[Object]:
    entries = mappings(app.status, "resources")
    return [entry for entry in entries if dig(entry, "health", "status") != "Missing"]


def _server(app: ArgoApp) -> str:
    return string(app.destination, "name") or without_credentials(string(app.destination, "server"))


def _is_anothers(app: ArgoApp, live: Observation) -> bool:
    """It finds what to delete by the marks of objects that have no owner."""
    owned = dig(live.object, "metadata", "ownerReferences")
    return bool(owned) or app.is_outmarked(live)


def _may_be_pruned(app: ArgoApp, identity: Identity) -> bool:
    live = app.view.get(identity).last_seen
    if identity.group_kind == CRD or (live and prunable.is_exempt(live)):
        return False
    return app.options(live=live.object if live else None).prune != "disabled"
