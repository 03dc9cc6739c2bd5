"""HelmReleases, which correct drift only when asked to."""

from collections.abc import Iterator
from shlex import quote

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.paths import Path, format_path, format_pointer, get
from forensics.kube.values import same, string
from forensics.reconcilers import declared, events, helm
from forensics.reconcilers.base import (
    Activity,
    DeliveryPath,
    Edit,
    Link,
    ParentKind,
    Profile,
    Remedy,
    Stance,
)
from forensics.reconcilers.flux import common
from forensics.reconcilers.flux.kinds import HELM_RELEASE
from forensics.reconcilers.flux.reader import DRIFT_DETECTION, FluxObject
from forensics.results.governance import Sign, Verdict

_OPT_OUT = f"{HELM_RELEASE.group}/driftDetection"
_UPGRADE = "at the next upgrade"


class HelmRelease(common.FluxReconciler):
    name = "helmrelease"
    profile = Profile(
        ParentKind(HELM_RELEASE, ("hr",)),
        managers=("helm-controller",),
        accounts=("flux", "helm-controller"),
    )

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        if link.observation is None:
            return Activity.unreadable(link)
        release = FluxObject(view, link.observation)
        if idle := _idle(release, child):
            return Activity(False, idle, f"the chart's fields, {_UPGRADE}")
        return Activity(True, "drift detection is on", f"the chart's fields, {release.interval}")

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        if link.observation is None:
            return Stance.unreadable(link)
        parent, name, child = FluxObject(view, link.observation), str(link.parent), edit.target
        sent = declared.sent_by(child, edit.path, self.profile.managers)
        ignored = parent.ignore_rules.cover(child, edit.path)
        if sent is False:
            return Stance(Verdict.HOLDS, f"the chart of {name} does not declare this field")
        if sent and same(get(child.object, edit.path), edit.value):
            return Stance(Verdict.HOLDS, f"the chart of {name} declares that value")
        if sent is None or ignored is None:
            release = string(child.annotations, "meta.helm.sh/release-name") or link.parent.name
            storage = string(parent.object, "status", "storageNamespace") or link.parent.namespace
            return Stance(
                Verdict.UNKNOWN,
                f"the objects do not show whether {name} enforces this field",
                command=f"helm get manifest {quote(release)} -n {quote(storage)}",
            )
        reason = f"the chart of {name} declares this field"
        if idle := _idle(parent, child) or (ignored and "drift detection ignores it"):
            return Stance(Verdict.ON_NEXT_SYNC, f"{reason}, but {idle}", _UPGRADE)
        return Stance(Verdict.REVERTED, f"{reason}, and drift detection is on", parent.interval)

    def signs(self, view: View, link: Link, child: Observation) -> Iterator[Sign]:
        return events.signs(view, link.parent, "DriftCorrected", naming=child.identity.name)

    def pauses(self, view: View, link: Link, edit: Edit) -> Iterator[Remedy]:
        if link.observation:
            target = edit.target.identity
            rule = {
                "paths": [format_pointer(edit.result, edit.path)],
                "target": {"kind": target.kind, "name": target.name},
            }
            yield Remedy(
                f"Have {link.parent} ignore drift in {format_path(edit.path)} of {target}",
                (Edit.append(link.observation, (*DRIFT_DETECTION, "ignore"), rule),),
                ("The next upgrade of the release still resets the field.",),
                (link.parent,),
            )
        yield from super().pauses(view, link, edit)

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


def _idle(parent: FluxObject, child: Observation) -> str | None:
    if parent.suspended:
        return "it is suspended"
    if parent.drift_mode != "enabled":
        return "drift correction is off"
    # The controller reads this mark from the chart's manifest, so a hand-added one does nothing.
    for section in ("labels", "annotations"):
        path = ("metadata", section, _OPT_OUT)
        if get(child.object, path) == "disabled" and declared.sent_by(
            child, path, ("helm-controller",)
        ):
            return "the chart opts this object out of drift detection"
    return None
