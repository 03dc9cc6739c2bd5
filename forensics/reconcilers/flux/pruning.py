"""What Flux deletes: when one of its objects is deleted, and because of an edit."""

from collections.abc import Iterator
from dataclasses import replace

from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence, View
from forensics.kube.identity import Identity
from forensics.kube.values import dig, mapping, string
from forensics.reconcilers import helm
from forensics.reconcilers.base import Consequence, Edit, Prunes
from forensics.reconcilers.flux import marks
from forensics.reconcilers.flux.kinds import HELM_RELEASE, KUSTOMIZATION, SOURCES
from forensics.reconcilers.flux.reader import FluxObject, diff_command, release_of
from forensics.reconcilers.flux_labels import named_by_labels
from forensics.reconcilers.kubernetes.dependents import COMMON_KINDS
from forensics.results.governance import Timing

#: The fields that choose other files, or give every object another identity.
_PLACE = ("path", "sourceRef", "targetNamespace", "namePrefix", "nameSuffix")
_CONTENT = ("patches", "components", "postBuild")


class KustomizationPruning(Prunes):
    def takes_along(self, view: View, doomed: Observation) -> Iterator[Consequence]:
        parent, name = FluxObject(view, doomed), doomed.identity
        policy = string(parent.spec, "deletionPolicy") or "MirrorPrune"
        cause = f"its deletionPolicy is {policy}"
        if policy == "MirrorPrune":
            cause = f"prune is {'on' if parent.spec.get('prune') else 'off'}"
        if not parent.takes_members_along:
            cause = "it is suspended" if parent.suspended else cause
            yield Consequence(f"What {name} applied stays, unmanaged, as {cause}.")
            return
        going = prunable(parent)
        reason = f"What {name} applied is deleted with it, as {cause}."
        yield Consequence(reason + _elsewhere(parent), going, Timing.AT_ONCE, name)
        if kept := [str(i) for i in _existing(parent) if i not in going]:
            yield Consequence(f"{name} leaves {', '.join(kept)} behind, unmanaged.")

    def sets_off(self, view: View, after: View, edit: Edit) -> Iterator[Consequence]:
        own = edit.target.identity
        if edit.path[:2] == ("metadata", "labels"):
            yield from _of_labels(view, edit)
        elif edit.path[:1] == ("spec",) and own.group_kind == KUSTOMIZATION:
            yield from _of_spec(*_both(view, edit))
        elif edit.path[:1] == ("spec",) and own.group_kind in SOURCES:
            old, new = _both(view, edit)
            if any(old.spec.get(key) != new.spec.get(key) for key in ("url", "ref", "ignore")):
                for seen in view.find(KUSTOMIZATION, cluster=own.cluster):
                    reader = FluxObject(view, seen)
                    if reader.artifact_source == own and reader.spec.get("prune"):
                        yield _unrendered(reader, ())


class HelmReleasePruning(Prunes):
    def takes_along(self, view: View, doomed: Observation) -> Iterator[Consequence]:
        release, name = FluxObject(view, doomed), doomed.identity
        if not release.takes_members_along:
            yield Consequence(f"{name} is suspended, so its release stays installed, unmanaged.")
        else:
            yield _uninstall(release, f"Deleting {name} uninstalls its release.", Timing.AT_ONCE)

    def sets_off(self, view: View, after: View, edit: Edit) -> Iterator[Consequence]:
        if edit.target.identity.group_kind != HELM_RELEASE or edit.path[:1] != ("spec",):
            return
        old, new = _both(view, edit)
        charts = [
            (dig(r.spec, "chart", "spec", "chart"), r.spec.get("chartRef")) for r in (old, new)
        ]
        does = f"{old.identity} uninstalls its release, and installs a new one"
        if old.history and _release(old) != _release(new):
            timing = Timing.ON_NEXT_SYNC if new.suspended else Timing.AT_ONCE
            yield _uninstall(old, f"With another release name or namespace, {does}.", timing)
        elif old.history and charts[0] != charts[1]:
            yield _uninstall(old, f"If that chart has another name, {does}.", Timing.UNKNOWN)


def prunable(parent: FluxObject) -> tuple[Identity, ...]:
    """A Kustomization deletes only what is in its inventory, and still has its labels."""

    def goes(live: Observation | None) -> bool:
        return live is None or (_is_labelled(parent, live) and not marks.unprunable(live.object))

    return tuple(i for i in _existing(parent) if goes(parent.view.get(i).last_seen))


def _existing(parent: FluxObject) -> list[Identity]:
    members = () if parent.remote else parent.members()
    present = (i for i in members if parent.view.get(i).presence is not Presence.ABSENT)
    return [identity for identity in present if identity != parent.identity]


def _elsewhere(parent: FluxObject) -> str:
    return " That is in another cluster, and is not listed here." if parent.remote else ""


def _is_labelled(parent: FluxObject, live: Observation) -> bool:
    own = parent.identity
    return named_by_labels(own.group_kind, live) == (own.name, own.namespace)


def _both(view: View, edit: Edit) -> tuple[FluxObject, FluxObject]:
    edited = replace(edit.target, body=edit.result, content_hash=None)
    return FluxObject(view, edit.target), FluxObject(view, edited)


def _of_labels(view: View, edit: Edit) -> Iterator[Consequence]:
    key, labels = f"{KUSTOMIZATION.group}/name", mapping(edit.result, "metadata", "labels")
    if (name := string(labels, key)) and name != edit.target.labels.get(key):
        named = view.find(KUSTOMIZATION, cluster=edit.target.identity.cluster, name=name)
        if not any(FluxObject(view, seen).lists(edit.target.identity) for seen in named):
            yield Consequence(
                "A Kustomization prunes only what is in its inventory, so its labels alone do not "
                "get an object deleted."
            )


def _of_spec(old: FluxObject, new: FluxObject) -> Iterator[Consequence]:
    if not new.spec.get("prune"):
        return
    if any(old.spec.get(key) != new.spec.get(key) for key in _PLACE):
        yield _unrendered(new, prunable(old))
    elif any(old.spec.get(key) != new.spec.get(key) for key in _CONTENT):
        yield _unrendered(new, ())
    elif not old.spec.get("prune"):
        yield Consequence(
            f"From now on, {old.identity} deletes what leaves its source. What has left its "
            "inventory already stays."
        )


def _unrendered(parent: FluxObject, objects: tuple[Identity, ...]) -> Consequence:
    own = parent.identity
    reason = (
        f"Prune is on, so {own} deletes each of its objects that it no longer builds after this. "
        "Only building tells which: `flux diff kustomization` lists them."
    )
    command = diff_command(parent.observation)
    return Consequence(reason, objects, Timing.UNKNOWN if objects else None, own, command)


def _release(release: FluxObject) -> tuple[str, str, str]:
    """Its name, its namespace, and where it is stored."""
    own, spec = release.identity, release.spec
    return *release_of(own, spec), string(spec, "storageNamespace") or own.namespace


def _uninstall(release: FluxObject, reason: str, timing: Timing) -> Consequence:
    view, own, members = release.view, release.identity, _existing(release)
    if not (release.has_inventory or release.remote):
        home = _release(release)[1]
        near = (o for k in COMMON_KINDS for o in view.find(k, cluster=own.cluster, namespace=home))
        members = [
            seen.identity for seen in near if _is_labelled(release, seen) and helm.is_rendered(seen)
        ]
        reason += f" It has no inventory, so only common kinds in namespace {home} are listed."

    def goes(identity: Identity) -> bool:
        if (live := view.get(identity).last_seen) is None:
            return True
        from_crds = helm.is_from_crds(live.object)
        return not (from_crds or helm.is_kept(live.object) or helm.is_hook(live.object))

    cascades = string(release.spec, "uninstall", "deletionPropagation") != "orphan"
    going = tuple(filter(goes, members))
    return Consequence(reason + _elsewhere(release), going, timing, own, cascades=cascades)
