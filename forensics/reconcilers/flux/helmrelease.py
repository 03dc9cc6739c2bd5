"""HelmReleases, which correct drift only when asked to."""

from collections.abc import Iterator
from shlex import quote

from forensics.evidence.observations import Observation
from forensics.evidence.versions import as_stored, first_of
from forensics.evidence.view import View
from forensics.kube import schema
from forensics.kube.conditions import condition, is_outdated
from forensics.kube.groups import is_custom
from forensics.kube.paths import Path, format_path, get, put
from forensics.kube.values import ABSENT, Object, dig, same, string
from forensics.reconcilers import declared, events, helm
from forensics.reconcilers.base import (
    ActivePause,
    Activity,
    DeliveryPath,
    Edit,
    Link,
    ParentKind,
    Profile,
    Recreates,
    Remedy,
    SourceEdit,
    Stance,
    origin,
)
from forensics.reconcilers.flux import adoption, common, fields, helmchart, hooks, marks, remedies
from forensics.reconcilers.flux.kinds import HELM_RELEASE, MANAGERS
from forensics.reconcilers.flux.kustomization import Kustomization
from forensics.reconcilers.flux.pruning import HelmReleasePruning
from forensics.reconcilers.flux.reader import FluxObject
from forensics.results.causes import Declaration
from forensics.results.governance import Sign, Verdict
from forensics.results.graph import EdgeKind

_UPGRADE = "at the next upgrade"

_INPUTS = "chart", "chartRef", "values", "valuesFrom", "postRenderers", "commonMetadata"


class HelmRelease(common.FluxReconciler, HelmReleasePruning, Recreates):
    name = "helmrelease"
    profile = Profile(
        ParentKind(HELM_RELEASE, ("hr",), inputs=_INPUTS),
        managers=(MANAGERS[HELM_RELEASE],),
        accounts=("flux", MANAGERS[HELM_RELEASE]),
    )

    def links(self, view: View, child: Observation) -> Iterator[Link]:
        yield from (labelled := list(super().links(view, child)))
        if not labelled and (release := hooks.runner(view, child)):
            evidence = "it is a hook, made while no other HelmRelease ran in its namespace"
            yield Link.to(self, EdgeKind.FLUX, release, evidence, verified=False)

    def unlisted(self, view: View) -> str | None:
        if all(FluxObject(view, seen).has_inventory for seen in view.find(HELM_RELEASE)):
            return None
        return (
            "A HelmRelease with no inventory does not say what it manages, so its less common "
            "kinds may not have been recorded: `record --include KIND` adds one."
        )

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        if link.observation is None:
            return Activity.unreadable(link)
        release = FluxObject(view, link.observation)
        if helmchart.is_made_for(release, child):
            return helmchart.activity(release)
        if forgotten := _forgotten(release, child):
            return Activity(False, forgotten, "nothing")
        if idle := _idle(release, child.object):
            return Activity(False, idle, f"the chart's fields, {_UPGRADE}")
        return Activity(True, "drift detection is on", f"the chart's fields, {release.interval}")

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        if link.observation is None:
            return Stance.unreadable(link)
        parent, name, child = FluxObject(view, link.observation), str(link.parent), edit.target
        if helmchart.is_made_for(parent, child):
            return helmchart.stance(parent, edit)
        if forgotten := _forgotten(parent, child):
            return Stance(Verdict.HOLDS, f"{name} leaves it alone: {forgotten}")
        if helm.is_hook(child.object):
            return _without_hooks(parent) or helm.of_edited_hook(name, child)
        sent = fields.declares(parent, child, edit.path, skipped=False)
        held = declared.sent_by(child, edit.path, self.profile.managers)
        ignored = parent.ignore_rules.cover(child, edit.path)
        unwatched = parent.drift_mode != "enabled" or ignored or any(marks.drifting(edit.result))
        if sent is False and not unwatched and _is_in_a_declared_whole(parent, edit):
            sent = True
        if sent is False and _replaces(parent, child):
            reason = f"{name} upgrades by force, which erases whatever its chart lacks"
            return Stance(Verdict.ON_NEXT_SYNC, reason, _UPGRADE)
        if sent is False:
            return Stance(Verdict.HOLDS, f"the chart of {name} does not declare this field")
        if held and same(get(child.object, edit.path), edit.value):
            return Stance(Verdict.HOLDS, f"the chart of {name} declares that value")
        if unwatched and _patches_two_way(parent, child):
            return helm.of_two_way_patch(name)
        if sent and not edit.changes and (kept := _kept(parent, edit)) is not False:
            if kept:
                return Stance(Verdict.HOLDS, f"an upgrade of {name} has kept that value")
            sent = None
        idle = _idle(parent, edit.result) or (ignored and "drift detection ignores it")
        if sent is None or ignored is None:
            release = string(child.annotations, helm.RELEASE_NAME) or link.parent.name
            storage = string(parent.object, "status", "storageNamespace") or link.parent.namespace
            return Stance(
                Verdict.UNKNOWN,
                f"the objects do not show whether {name} enforces this field",
                command=f"helm get manifest {quote(release)} -n {quote(storage)}",
                at_worst=Verdict.ON_NEXT_SYNC if idle else Verdict.REVERTED,
            )
        reason = f"the chart of {name} declares this field"
        if idle:
            return Stance(Verdict.ON_NEXT_SYNC, f"{reason}, but {idle}", _UPGRADE)
        return Stance(Verdict.REVERTED, f"{reason}, and drift detection is on", parent.interval)

    def on_deletion(self, view: View, link: Link, child: Observation) -> Stance:
        if link.observation is None:
            return Stance.unreadable(link)
        release = FluxObject(view, link.observation)
        if helmchart.is_made_for(release, child):
            return helmchart.on_deletion(release)
        return _on_object(release, child)

    def deletion_pauses(self, view: View, link: Link, child: Observation) -> Iterator[Remedy]:
        return self.pauses(view, link, Edit(child, (), ABSENT))

    def declaration(
        self, view: View, link: Link, child: Observation, path: Path
    ) -> Declaration | None:
        if maker := _maker(view, link, child):
            return helmchart.declaration(maker, path)
        return super().declaration(view, link, child, path)

    def signs(self, view: View, link: Link, child: Observation) -> Iterator[Sign]:
        return events.signs(view, link.parent, "DriftCorrected", naming=child.identity.name)

    def pauses(self, view: View, link: Link, edit: Edit) -> Iterator[Remedy]:
        if _maker(view, link, edit.target):
            yield from super().pauses(view, link, edit)
        elif link.observation:
            release = FluxObject(view, link.observation)
            rule = remedies.ignore_rule(release, edit)
            suspension = remedies.suspension(release.observation)
            # A Kustomization puts back a list that it declares, but leaves a suspension alone.
            above = Kustomization.profile.managers
            contested = declared.sent_by(release.observation, release.ignore_path, above)
            yield from (suspension, rule) if contested else (rule, suspension)

    def lasting(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        if maker := _maker(view, link, edit.target):
            return helmchart.lasting(maker, edit)
        target, field = edit.target.identity, format_path(edit.path)
        result = f"{target} has no {field}" if edit.path else f"it no longer has {target}"
        if edit.value is not ABSENT:
            result = f"{field} of {target} is {edit.shown_value}"
        seen, place, owner = link.observation, "", Kustomization()
        sources = tuple(self.sources(view, seen)) if seen else ()
        for above in owner.links(view, seen) if seen else ():
            read = owner.sources(view, above.observation) if above.observation else ()
            place = f", in {origin(above.parent, read)},"
        return Remedy(
            f"Change the values of {link.parent}{place} so that {result}",
            side_effects=(
                "That upgrades the release, which resets other edits to the chart's fields.",
                "If no value decides it, add a patch to spec.postRenderers, or release a new "
                f"version of the chart in {origin(link.parent, sources)}.",
            ),
            blast_radius=(target,),
            source_edit=SourceEdit(link.parent, sources, (edit,)),
        )

    def release_field(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        if _maker(view, link, edit.target):
            return None
        return self.lasting(view, link, Edit(edit.target, edit.path, ABSENT))

    def opt_outs(self, child: Observation) -> Iterator[ActivePause]:
        for mark in marks.drifting(child.object):
            charted = declared.sent_by(child, mark.path, self.profile.managers)
            lift = () if charted else (Edit(child, mark.path, ABSENT),)
            yield ActivePause(
                child, f"Flux corrects no drift in it, as it is {mark}", lift, mark.path
            )

    def delivery_path(self, view: View, link: Link) -> DeliveryPath:
        conflicts = link.unread
        if link.observation:
            mode = FluxObject(view, link.observation).drift_mode
            watched = f"In its Events, as driftDetection is {mode}."
            conflicts = watched if mode in ("enabled", "warn") else helm.DELIVERY.conflicts
        green = "Ready means that the last Helm action succeeded, not that it still works."
        return DeliveryPath("flux", "Flux HelmRelease", green, helm.DELIVERY.pruning, conflicts)

    def stamps(self, view: View, link: Link, live: Observation) -> dict[Path, str]:
        return helm.own_label(live)


def _maker(view: View, link: Link, child: Observation) -> FluxObject | None:
    """The HelmRelease, if the object is its own HelmChart."""
    release = link.observation and FluxObject(view, link.observation)
    return release if release and helmchart.is_made_for(release, child) else None


def _on_object(release: FluxObject, child: Observation) -> Stance:
    """What it does about a missing object."""
    name = release.identity
    created = (
        helm.is_from_crds(child.object) and string(release.spec, "upgrade", "crds") == "Create"
    )
    if (forgotten := _forgotten(release, child)) and not created:
        return Stance(Verdict.HOLDS, f"{name} leaves it alone: {forgotten}")
    if helm.is_hook(child.object):
        return _without_hooks(release) or helm.of_missing_hook(str(name), child)
    reason, manifest = f"the chart of {name} declares this object", child.object
    for mark in marks.drifting(child.object):
        if not declared.sent_by(child, mark.path, (release.manager,)):
            manifest = put(manifest, mark.path, ABSENT)  # It goes with the object.
    ignored = release.ignore_rules.cover(child, ())
    if idle := _idle(release, manifest) or (ignored and "drift detection ignores it"):
        return Stance(Verdict.ON_NEXT_SYNC, f"{reason}, but {idle}", _UPGRADE)
    if ignored is None:
        return Stance(Verdict.UNKNOWN, f"{reason}, but an ignore rule's selector may cover it")
    return Stance(Verdict.REVERTED, f"{reason}, and drift detection is on", release.interval)


def _kept(release: FluxObject, edit: Edit) -> bool | None:
    """Client-side, an upgrade that agrees with an edit leaves the field with the editor."""

    def has_it(version: Observation) -> bool:
        return same(get(version.object, edit.path), edit.value)

    if _patches_two_way(release, edit.target) or not has_it(as_stored(release.view, edit.target)):
        return False
    return adoption.upgraded_since(release, first_of(release.view, edit.target, has_it))


def _is_in_a_declared_whole(release: FluxObject, edit: Edit) -> bool:
    """Drift is found by a server-side dry run, even where Helm applies client-side."""
    child, around = edit.target, edit.path[:-1]
    built_in = not is_custom(child.identity.group_kind)
    atomic = built_in and schema.is_atomic_map(child.identity.kind, around)
    return atomic and bool(declared.sent_by(child, around, (release.manager,)))


def _without_hooks(release: FluxObject) -> Stance | None:
    if dig(release.spec, "upgrade", "disableHooks") is not True:
        return None
    return Stance(Verdict.HOLDS, f"it is a hook, and the upgrades of {release.identity} run none")


def _is_client_side(release: FluxObject, child: Observation) -> bool:
    asked = string(release.spec, "upgrade", "serverSideApply") == "enabled"
    return not asked and helm.is_client_side(child, (release.manager,))


def _replaces(release: FluxObject, child: Observation) -> bool:
    return dig(release.spec, "upgrade", "force") is True and _is_client_side(release, child)


def _patches_two_way(release: FluxObject, child: Observation) -> bool:
    patched = _is_client_side(release, child) and not _replaces(release, child)
    return patched and helm.is_patched_two_way(child, (release.manager,))


def _forgotten(parent: FluxObject, child: Observation) -> str | None:
    """Why not even an upgrade touches an object that has the release's labels."""
    if helm.is_from_crds(child.object):
        replaced = string(parent.spec, "upgrade", "crds") == "CreateReplace"
        return None if replaced else "it only creates what the chart has in crds/"
    listed = not parent.has_inventory or parent.lists(child.identity) or helm.is_hook(child.object)
    if listed or not condition(parent.object, "Ready").true:
        return None
    return None if condition(parent.object, "Reconciling").true else "it has left the inventory"


def _idle(parent: FluxObject, child: Object) -> str | None:
    if parent.suspended:
        return "it is suspended"
    if parent.drift_mode != "enabled":
        return "drift correction is off"
    if helm.is_hook(child) or helm.is_from_crds(child):
        return "drift is not looked for in a hook or in crds/"
    for mark in marks.drifting(child):
        return f"the object is {mark}"
    # Drift is looked for only in a release that is deployed as its spec asks.
    stalled, ready = (condition(parent.object, name) for name in ("Stalled", "Ready"))
    for failure in (stalled,) * stalled.true + (ready,) * ready.false:
        if not is_outdated(parent.object, failure):
            state = "stalled" if failure is stalled else "not ready"
            return f"it corrects no drift while it is {state} ({failure.reason})"
    return None
