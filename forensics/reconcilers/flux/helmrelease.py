"""HelmReleases, which correct drift only when asked to."""

from collections.abc import Iterator
from shlex import quote

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.kinds import KindInfo
from forensics.kube.paths import format_path, format_pointer, get
from forensics.kube.values import dig, mappings, same, string
from forensics.reconcilers import declared, events
from forensics.reconcilers.base import (
    Activity,
    Edit,
    Link,
    Profile,
    Remedy,
    Stance,
    Trace,
    Watch,
)
from forensics.reconcilers.flux import common
from forensics.reconcilers.flux.kinds import HELM_RELEASE
from forensics.results.governance import Verdict

_OPT_OUT = f"{HELM_RELEASE.group}/driftDetection"
_IGNORE = ("spec", "driftDetection", "ignore")
_UPGRADE = "at the next upgrade"


class HelmRelease(common.FluxReconciler):
    name = "helmrelease"
    kind = HELM_RELEASE
    profile = Profile(
        kinds=(KindInfo.guess(HELM_RELEASE, "hr"),),
        watches=(Watch(HELM_RELEASE),),
        managers=("helm-controller",),
        accounts=("flux", "helm-controller"),
    )

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        if link.observation is None:
            return Activity.unreadable(link)
        if idle := _idle(link.observation, child):
            return Activity(False, idle, f"the chart's fields, {_UPGRADE}")
        when = common.interval(link.observation)
        return Activity(True, "drift detection is on", f"the chart's fields, {when}")

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        parent, name, child = link.observation, str(link.parent), edit.target
        if parent is None:
            return Stance.unreadable(link)
        sent = declared.sent_by(child, edit.path, self.profile.managers)
        ignored = common.ignores(mappings(parent.object, *_IGNORE), edit)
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
        return Stance(
            Verdict.REVERTED, f"{reason}, and drift detection is on", common.interval(parent)
        )

    def traces(self, view: View, link: Link, child: Observation) -> Iterator[Trace]:
        return events.traces(view, link.parent, "DriftCorrected", naming=child.identity.name)

    def pauses(self, view: View, link: Link, edit: Edit) -> Iterator[Remedy]:
        if link.observation:
            target = edit.target.identity
            rule = {
                "paths": [format_pointer(edit.result, edit.path)],
                "target": {"kind": target.kind, "name": target.name},
            }
            yield Remedy(
                f"Have {link.parent} ignore drift in {format_path(edit.path)} of {target}",
                (Edit.append(link.observation, _IGNORE, rule),),
                ("The next upgrade of the release still resets the field.",),
                (link.parent,),
            )
        yield from super().pauses(view, link, edit)


def _idle(parent: Observation, child: Observation) -> str | None:
    if common.suspended(parent):
        return "it is suspended"
    if dig(parent.object, "spec", "driftDetection", "mode") != "enabled":
        return "drift correction is off"
    # The controller reads this mark from the chart's manifest, so a hand-added one does nothing.
    for section in ("labels", "annotations"):
        path = ("metadata", section, _OPT_OUT)
        if get(child.object, path) == "disabled" and declared.sent_by(
            child, path, ("helm-controller",)
        ):
            return "the chart opts this object out of drift detection"
    return None
