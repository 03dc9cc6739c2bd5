"""Kustomizations, which force-apply their source at every interval."""

from collections.abc import Iterator
from shlex import quote

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.paths import get
from forensics.kube.values import ABSENT, Object, same, string
from forensics.reconcilers import declared, events
from forensics.reconcilers.base import (
    ActivePause,
    Activity,
    DeliveryPath,
    Edit,
    Link,
    ParentKind,
    Profile,
    Remedy,
    Stance,
    Watch,
)
from forensics.reconcilers.flux import common
from forensics.reconcilers.flux.kinds import KUSTOMIZATION, SOURCES
from forensics.reconcilers.flux.reader import FluxObject
from forensics.results.governance import Sign, Verdict

_RECONCILE = f"{KUSTOMIZATION.group}/reconcile"
_SSA = f"{KUSTOMIZATION.group}/ssa"
_OPT_OUT = ("metadata", "annotations", _RECONCILE)


class Kustomization(common.FluxReconciler):
    name = "kustomization"
    profile = Profile(
        ParentKind(KUSTOMIZATION, ("ks",)),
        watches=tuple(map(Watch, SOURCES)),
        bookkeeping={None: common.REQUESTS},
        marks=tuple(
            ("metadata", "labels", f"{KUSTOMIZATION.group}/{k}") for k in ("name", "namespace")
        ),
        domains=("fluxcd.io",),
        managers=("kustomize-controller",),
        accounts=("flux", "kustomize-controller"),
    )

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        if link.observation is None:
            return Activity.unreadable(link)
        if mark := _opted_out(child.object):
            return Activity(False, f"the object is annotated {mark}", "nothing")
        what = "every field that its source declares, and fields that kubectl added"
        parent = FluxObject(view, link.observation)
        if parent.suspended:
            return Activity(False, "suspended", f"{what}, once it is resumed")
        return Activity(True, "corrects drift", f"{what}, {parent.interval}")

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        name, child = str(link.parent), edit.target
        if mark := _opted_out(edit.result):
            return Stance(Verdict.HOLDS, f"{name} skips objects that are annotated {mark}")
        if link.observation is None:
            return Stance.unreadable(link)
        parent = FluxObject(view, link.observation)
        ignored = parent.ignore_rules.cover(child, edit.path)
        if ignored is not False:
            verdict, doubt = (Verdict.HOLDS, "") if ignored else (Verdict.UNKNOWN, "may ")
            return Stance(verdict, f"the ignore rules of {name} {doubt}cover this field")
        sent = declared.sent_by(child, edit.path, self.profile.managers)
        if sent and same(get(child.object, edit.path), edit.value):
            return Stance(Verdict.HOLDS, f"{name} declares that value")
        takes_over = (
            edit.value is not ABSENT
            and (edit.manager or "kubectl").startswith("kubectl")
            and string(child.annotations, _SSA).lower() != "merge"
        )
        if not sent and not takes_over:
            if sent is False:
                return Stance(Verdict.HOLDS, f"{name} does not declare this field")
            reason = f"managedFields no longer shows whether {name} declares this field"
            which = f"{quote(link.parent.name)} -n {quote(link.parent.namespace)}"
            path = quote(string(parent.object, "spec", "path") or ".")
            command = f"flux build kustomization {which} --path {path}"
            return Stance(Verdict.UNKNOWN, reason, command=command)
        reason = (
            f"{name} declares this field" if sent else f"{name} removes fields that kubectl adds"
        )
        hint = "An edit made with --field-manager=flux-client-side-apply is left alone."
        warnings = () if sent else (hint,)
        if parent.suspended:
            return Stance(Verdict.ON_NEXT_SYNC, reason, "once it is resumed", warnings)
        return Stance(Verdict.REVERTED, reason, parent.interval, warnings)

    def signs(self, view: View, link: Link, child: Observation) -> Iterator[Sign]:
        own = child.identity
        named = "/".join(filter(None, (own.kind, own.namespace, own.name)))
        return events.signs(view, link.parent, "Progressing", naming=f"{named} configured")

    def pauses(self, view: View, link: Link, edit: Edit) -> Iterator[Remedy]:
        target = edit.target.identity
        yield Remedy(
            f"Have {link.parent} skip {target}",
            (Edit(edit.target, _OPT_OUT, "disabled"),),
            (f"No commit reaches {target}, it is not pruned, and Flux still says Ready.",),
            (target,),
        )
        yield from super().pauses(view, link, edit)

    def opt_outs(self, child: Observation) -> Iterator[ActivePause]:
        if get(child.object, _OPT_OUT) == "disabled":
            yield ActivePause(child, "Flux skips it", (Edit(child, _OPT_OUT, ABSENT),))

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


def _opted_out(obj: Object) -> str | None:
    for key, values in ((_RECONCILE, ("disabled",)), (_SSA, ("ignore", "ifnotpresent"))):
        if (value := string(obj, "metadata", "annotations", key)).lower() in values:
            return f"{key}: {value}"
    return None
