"""Kustomizations, which force-apply their source at every interval."""

from collections.abc import Iterator
from dataclasses import replace
from shlex import quote
from typing import NamedTuple

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube import managed, schema
from forensics.kube.conditions import condition, is_outdated
from forensics.kube.groups import is_custom
from forensics.kube.paths import get
from forensics.kube.values import ABSENT, Object, dig, same
from forensics.reconcilers import declared, events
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
    Stance,
    Watch,
)
from forensics.reconcilers.flux import common, fields, marks, pausing, remedies, runs
from forensics.reconcilers.flux.kinds import KUSTOMIZATION, MANAGERS, SOURCES
from forensics.reconcilers.flux.pruning import KustomizationPruning
from forensics.reconcilers.flux.reader import SUSPEND, FluxObject, build_command
from forensics.reconcilers.flux_labels import label_paths
from forensics.results.governance import Sign, Verdict
from forensics.results.graph import EdgeKind

# A run that fails for one of these reasons ends before it applies anything.
_BEFORE_APPLY = ("ArtifactFailed", "BuildFailed", "DependencyNotReady", "AccessDenied")
# Each stage is tried and applied before the next, and these kinds come first.
_EARLY = ("CustomResourceDefinition", "Namespace", "ClusterRole")

_INPUTS = "sourceRef", "path", "patches", "images", "components", "postBuild", "commonMetadata"


class Kustomization(common.FluxReconciler, KustomizationPruning, Recreates):
    name = "kustomization"
    profile = Profile(
        ParentKind(KUSTOMIZATION, ("ks",), inputs=_INPUTS),
        watches=tuple(map(Watch, SOURCES)),
        bookkeeping={None: common.REQUESTS},
        marks=tuple(label_paths(KUSTOMIZATION)),
        domains=("fluxcd.io",),
        managers=(MANAGERS[KUSTOMIZATION],),
        accounts=("flux", MANAGERS[KUSTOMIZATION]),
    )

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        if link.observation is None:
            return Activity.unreadable(link)
        if mark := _opt_out(child, child.object):
            return Activity(False, f"the object is {mark}", "nothing")
        parent = FluxObject(view, link.observation)
        if _has_dropped(parent, child):
            return Activity(False, "the object has left its inventory", "nothing")
        what = "every field that its source declares"
        what += "" if marks.merging(child.object) else ", and fields that kubectl added"
        if parent.suspended:
            return Activity(False, "suspended", f"{what}, once it is resumed")
        if failure := _failure(parent, child):
            active = False if failure.stops_it else None
            return Activity(active, f"failing with {failure.reason}", f"{what}, once it succeeds")
        return Activity(True, "corrects drift", f"{what}, {parent.interval}")

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        if mark := _opt_out(edit.target, edit.result):
            return Stance(Verdict.HOLDS, f"{link.parent} skips objects that are {mark}")
        if link.observation is None:
            return Stance.unreadable(link)
        parent = FluxObject(view, link.observation)
        stance = _when(parent, edit, _on_field(parent, edit))
        if stance.verdict is not Verdict.REVERTED and (rivals := parent.rivals(edit.target)):
            rival = next((rival for rival in rivals if not rival.suspended), None)
            if rival:
                reason = f"{stance.reason}, but {rival.identity} applies this object too"
                return Stance(Verdict.UNKNOWN, reason, command=build_command(rival.observation))
        return stance

    def on_deletion(self, view: View, link: Link, child: Observation) -> Stance:
        if link.observation is None:
            return Stance.unreadable(link)
        parent = FluxObject(view, link.observation)
        return _when(parent, Edit(child, (), ABSENT), _on_object(parent, child))

    def makers(self, view: View, child: Observation) -> Iterator[Link]:
        for seen in view.find(KUSTOMIZATION, cluster=child.identity.cluster):
            if (parent := FluxObject(view, seen)).lists(child.identity) and not parent.remote:
                yield Link.to(self, EdgeKind.CONTENDER, seen, "it is in its inventory")

    def deletion_pauses(self, view: View, link: Link, child: Observation) -> Iterator[Remedy]:
        """An opt-out on the object would go with it."""
        return super().pauses(view, link, Edit(child, (), ABSENT))

    def release_object(self, view: View, link: Link, child: Observation) -> Remedy | None:
        remedy = remedies.commit(view, link, Edit(child, (), ABSENT))
        effect = f"{link.parent} does not prune it, so delete it once the commit has arrived."
        prunes = link.observation and FluxObject(view, link.observation).spec.get("prune")
        if prunes and not marks.unprunable(child.object):
            effect = f"{link.parent} then prunes it, if it is still there."
        return replace(remedy, side_effects=(effect, *remedy.side_effects))

    def signs(self, view: View, link: Link, child: Observation) -> Iterator[Sign]:
        naming = f"{runs.subject(child.identity)} configured"
        return events.signs(view, link.parent, "Progressing", naming=naming)

    def pauses(self, view: View, link: Link, edit: Edit) -> Iterator[Remedy]:
        yield from remedies.other_forms(link.parent, edit)
        yield remedies.skip(link.parent, edit.target)
        yield from super().pauses(view, link, edit)

    def lasting(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        return remedies.commit(view, link, edit)

    def release_field(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        return remedies.release(view, link, edit)

    def opt_outs(self, child: Observation) -> Iterator[ActivePause]:
        yield from pausing.on_source(child)
        if _is_made_by_an_owner(child):
            return
        for mark in marks.skipping(child.object):
            yield ActivePause(
                child,
                f"Flux skips it, as it is {mark}",
                (Edit(child, mark.path, ABSENT),),
                mark.path,
            )
        for mark, from_source in marks.creating_only(child):
            if from_source:
                description = f"Flux only creates it, as its source has it {mark}"
                yield ActivePause(child, description, path=mark.path)

    def delivery_path(self, view: View, link: Link) -> DeliveryPath:
        green = pruning = link.unread
        if link.observation:
            parent = FluxObject(view, link.observation)
            checked = parent.checks_health
            health = "its health checks passed" if checked else "says nothing about health"
            green = f"Ready means that the revision was applied, and {health}."
            fate = "are deleted: prune is on" if parent.spec.get("prune") else "stay: prune is off"
            pruning = f"Omitted objects {fate}."
        conflicts = "Only in its Events and log: each interval it forces its fields back."
        return DeliveryPath("flux", "Flux Kustomization", green, pruning, conflicts)


class _Failure(NamedTuple):
    reason: str
    #: False where the run may get as far as this object.
    stops_it: bool


def _is_made_by_an_owner(child: Observation) -> bool:
    """Its marks are then copies, as KEDA hands a ScaledObject's down to the autoscaler."""
    writers = {entry.manager for entry in managed.entries(child.object)}
    owned = bool(dig(child.object, "metadata", "ownerReferences"))
    return owned and bool(writers) and MANAGERS[KUSTOMIZATION] not in writers


def _opt_out(child: Observation, live: Object) -> marks.Mark | None:
    once = (mark for mark, from_source in marks.creating_only(child) if from_source)
    return next(iter((*marks.skipping(live), *once)), None)


def _has_dropped(parent: FluxObject, child: Observation) -> bool | None:
    """Whether its source no longer has an object; None while a new revision is not yet applied."""
    if not parent.has_inventory or parent.lists(child.identity):
        return False
    ready = condition(parent.object, "Ready")
    current = parent.attempted in ("", parent.applied) or (
        runs.has_applied(parent) and not ready.true
    )
    return True if current else None


def _failure(parent: FluxObject, child: Observation) -> _Failure | None:
    last = runs.at_rest(parent)
    ready = condition(last.object, "Ready")
    outdated = is_outdated(parent.object, ready)
    if not ready.false or outdated or runs.has_applied(last):
        return None
    kind = child.identity.kind
    refused = "dry-run failed" in ready.message and not (kind in _EARLY or kind.endswith("Class"))
    stalled = condition(last.object, "Stalled").true
    return _Failure(ready.reason, ready.reason in _BEFORE_APPLY or refused or stalled)


def _outside_the_inventory(parent: FluxObject, child: Observation) -> Stance | None:
    name, dropped = parent.identity, _has_dropped(parent, child)
    if dropped is None:
        return _unknown(parent, f"it is not in the inventory of {name}, which is out of date")
    reason = f"{name} no longer applies it: it has left its inventory"
    return Stance(Verdict.HOLDS, reason) if dropped else None


def _on_object(parent: FluxObject, child: Observation) -> Stance:
    """What its next complete run would do about a missing object."""
    if left := _outside_the_inventory(parent, child):
        return left
    warnings = []
    for mark in marks.skipping(child.object):
        if not marks.is_by_hand(child, mark):
            return _unknown(parent, f"it is {mark}, which outlasts it only if the source has that")
        warnings.append(f"That it is {mark} does not help: the mark goes with the object.")
    return Stance(Verdict.REVERTED, f"{parent.identity} declares this object", "", (*warnings,))


def _on_field(parent: FluxObject, edit: Edit) -> Stance:
    """What its next complete run would do."""
    name, child = parent.identity, edit.target
    if child.identity == name and edit.path == SUSPEND and edit.value is True:
        return Stance(Verdict.HOLDS, f"{name} applies itself, which it stops doing once suspended")
    if left := _outside_the_inventory(parent, child):
        return left
    for mark, from_source in marks.creating_only(child):
        if from_source is None:
            return _unknown(parent, f"it is {mark}, which counts only if the source has it too")
    ignored = parent.ignore_rules.cover(child, edit.path)
    skipped = ignored is not False or bool(marks.skipping(child.object))
    sent = fields.declares(parent, child, edit.path, skipped=skipped)
    takes_over = (
        edit.value is not ABSENT and not marks.merging(edit.result) and fields.takes_over(edit)
    )
    if ignored is None:
        return _unknown(parent, f"the ignore rules of {name} may cover this field")
    # An ignore rule keeps only what differs from the source, which an added field does not.
    if ignored and takes_over and sent is None:
        return _unknown(
            parent, f"the ignore rules of {name} keep this field only if it is declared"
        )
    if ignored and sent is not False and (refilled := _of_ignored_removal(parent, edit)):
        return refilled if sent else _unknown(parent, f"{refilled.reason}, if it is declared")
    if ignored and (sent or not takes_over):
        return Stance(Verdict.HOLDS, f"the ignore rules of {name} cover this field")
    if sent:
        held = declared.sent_by(child, edit.path, (parent.manager,))
        if held and same(get(child.object, edit.path), edit.value):
            return Stance(Verdict.HOLDS, f"{name} declares that value")
        return Stance(Verdict.REVERTED, f"{name} declares this field")
    if takes_over:
        return Stance(
            Verdict.REVERTED, f"{name} removes fields that kubectl adds", warnings=(_hint(edit),)
        )
    if sent is None:
        return _unknown(parent, f"managedFields no longer shows whether {name} declares this field")
    patched = fields.scales(edit) and not edit.manager and not marks.merging(edit.result)
    warning = f"Use kubectl scale. {name} removes a count that kubectl patch sets, which leaves 1."
    return Stance(
        Verdict.HOLDS, f"{name} does not declare this field", warnings=(warning,) * patched
    )


def _of_ignored_removal(parent: FluxObject, edit: Edit) -> Stance | None:
    """An apply sends the live value of what a rule names, and null where there is none."""
    child, path = edit.target, edit.path
    if edit.value is not ABSENT:
        return None
    # The server drops an empty map or list, so that the object then differs outside the rule.
    emptied = path[0] != "metadata" and not get(edit.result, path[:-1])
    if parent.ignore_rules.cover_a_parent(child, path):
        return None
    reason = f"{parent.identity} ignores this field, but applies null for it once it is removed"
    if not isinstance(path[-1], str):
        return _unknown(parent, f"{reason}, or the next item, which may fail its runs")
    if path[0] != "metadata" and is_custom(child.identity.group_kind):
        return _unknown(parent, f"{reason}, which the kind's schema may keep, default or drop")
    if not schema.is_map(child.identity.kind, path[:-1]):
        return None
    reason += ", so the key comes back with an empty value"
    if emptied:
        return Stance(Verdict.REVERTED, reason)
    return Stance(Verdict.ON_NEXT_SYNC, reason, "when it next applies any change to this object")


def _hint(edit: Edit) -> str:
    if fields.scales(edit):
        return "That leaves 1 replica. A count that kubectl scale sets is left alone."
    return f"An edit made with --field-manager={fields.TOLERATED} is left alone."


def _when(parent: FluxObject, edit: Edit, stance: Stance) -> Stance:
    if stance.verdict is not Verdict.REVERTED:
        return stance
    if parent.suspended:
        reason = f"{stance.reason}, but it is suspended"
        return Stance(Verdict.ON_NEXT_SYNC, reason, "once it is resumed", stance.warnings)
    failure = _failure(parent, edit.target)
    if failure is None:
        return replace(stance, when=parent.interval)
    reason = f"{stance.reason}, but its runs fail with {failure.reason}"
    if failure.stops_it:
        return Stance(Verdict.ON_NEXT_SYNC, reason, "once a run succeeds", stance.warnings)
    command = (
        f"flux events --for {quote(str(parent.identity))} -n {quote(parent.identity.namespace)}"
    )
    return Stance(Verdict.UNKNOWN, f"{reason}, perhaps after applying this object", command=command)


def _unknown(parent: FluxObject, reason: str) -> Stance:
    return Stance(Verdict.UNKNOWN, reason, command=build_command(parent.observation))
