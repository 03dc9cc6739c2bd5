"""HorizontalPodAutoscalers, which write one field of their target."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise, takewhile

from forensics.evidence.observations import Observation
from forensics.evidence.timing import QUEUED_REACTION, STREAM_SKEW
from forensics.evidence.view import View
from forensics.kube.conditions import condition
from forensics.kube.identity import AUTOSCALER, GroupKind, Identity
from forensics.kube.paths import Path
from forensics.kube.quantities import quantity
from forensics.kube.times import SECOND, format_duration, parse_time
from forensics.kube.users import KUBE_SYSTEM
from forensics.kube.values import ABSENT, dig, mapping, mappings, string
from forensics.kube.well_known import REPLICAS
from forensics.reconcilers import events, managers
from forensics.reconcilers.base import (
    UNSPECIFIED,
    ActivePause,
    Activity,
    Claim,
    Declares,
    Edit,
    Fixable,
    Link,
    Lists,
    ParentKind,
    Profile,
    Remedy,
    Stance,
    Write,
)
from forensics.reconcilers.kubernetes.dependents import owner_of
from forensics.results.causes import Declaration, Mechanism
from forensics.results.governance import Sign, Verdict
from forensics.results.graph import EdgeKind

_ACCOUNT = f"{KUBE_SYSTEM}horizontal-pod-autoscaler"
_RESCALED = "SuccessfulRescale"
_TOLERANCE = Fraction(1, 10)


class Autoscaler(Declares, Fixable, Lists):
    name = "autoscaler"
    profile = Profile(ParentKind(AUTOSCALER), scope=REPLICAS)

    def links(self, view: View, child: Observation) -> Iterator[Link]:
        if dig(child.object, *REPLICAS) is None:
            return
        for scaler in view.referrers(child.identity, AUTOSCALER):
            if child.identity in self.members(view, scaler):
                evidence = f"its scaleTargetRef names {child.identity}"
                yield Link.to(self, EdgeKind.AUTOSCALER, scaler, evidence)

    def members(self, view: View, parent: Observation) -> Iterator[Identity]:
        ref = mapping(parent.object, "spec", "scaleTargetRef")
        kind = GroupKind.of(ref)
        if kind.group == "extensions" or "apiVersion" not in ref:
            kind = kind._replace(group="apps")
        yield parent.identity.sibling(kind, string(ref, "name"))

    def claim(self, view: View, link: Link, write: Write) -> Claim | None:
        # managedFields names no write through `scale` to a count that nobody holds.
        nameless = not (write.manager or write.audit)
        if not nameless and write.manager not in managers.CONTROLLER_MANAGERS:
            return None
        if write.audit and write.subresource != "scale":
            return None
        evidence = [f"{link.parent} targets this object, and keeps it at {_range(link)}"]
        size = f"New size: {write.value};"
        rescaled = events.during(view, link.parent, write.after, _RESCALED)
        event = next((e for e in rescaled if events.message(e).startswith(size)), None)
        if event:
            evidence.append(f"its Event says: {events.message(event)}")
        elif nameless and _reports(view, link, write):
            evidence.append(f"its status says that it scaled to {write.value} then")
        elif nameless:
            return None
        if nameless and _was_stopped(link, write):
            return None
        by_account = write.audit is not None and write.audit.user == _ACCOUNT
        if not (nameless or event or by_account or write.subresource == "scale"):
            return None
        sole = sum(1 for _ in self.links(view, write.after)) == 1
        tied = event is not None or (by_account and sole)
        return Claim(
            link,
            Mechanism.AUTOSCALER,
            write.manager or managers.CONTROLLER_MANAGERS[0],
            tuple(evidence),
            tied,
            corrects_drift=nameless and _was_out_of_bounds(link, write),
            removals_are_silent=nameless,
            acts_for=_maker(view, link),
        )

    def signs(self, view: View, link: Link, child: Observation) -> Iterator[Sign]:
        return events.signs(view, link.parent, _RESCALED)

    def declaration(
        self, view: View, link: Link, child: Observation, path: Path
    ) -> Declaration | None:
        description = f"the metrics and bounds of {link.parent}: {_range(link)}"
        return Declaration(source="spec", description=description)

    def activity(self, view: View, link: Link, child: Observation) -> Activity:
        if dig(child.object, *REPLICAS) == 0 and _bounds(link.observation)[0]:
            return Activity(False, "stopped while replicas is 0", "nothing")
        if _has_metrics(link) is False:
            return Activity(True, "has no metrics", f"spec.replicas outside {_range(link)}")
        return Activity(True, f"keeps {_range(link)}", "spec.replicas")

    def stance(self, view: View, link: Link, edit: Edit) -> Stance:
        wanted = 1 if edit.value is ABSENT else edit.value
        current = dig(edit.target.object, *REPLICAS)
        if wanted is UNSPECIFIED and isinstance(current, int):
            # Its answer depends on the number, so take the likeliest: one more.
            wanted = current + 1
        if not isinstance(wanted, int):
            return Stance(Verdict.UNKNOWN, "the API server takes only a whole number of replicas")
        low, high = _bounds(link.observation)
        if wanted == 0 and low:
            warning = f"{link.parent} stays off until someone scales up again."
            reason, maker = "an autoscaler stops at 0 replicas", _maker(view, link)
            return Stance(Verdict.HOLDS, reason, "", () if maker else (warning,), defers_to=maker)
        reason = f"{link.parent} allows only {_range(link)}"
        outside = Stance(Verdict.REVERTED, reason, "within about 15 s")
        if not low <= wanted <= high:
            return outside
        return replace(_within_bounds(link, wanted), out_of_bounds=outside)

    def pauses(self, view: View, link: Link, edit: Edit) -> Iterator[Remedy]:
        if link.observation and isinstance(edit.value, int) and edit.value > 0:
            bounds = "minReplicas", "maxReplicas"
            ordered = reversed(bounds) if edit.value > _bounds(link.observation)[1] else bounds
            yield Remedy(
                f"Pin {link.parent} to {edit.value}",
                tuple(Edit(link.observation, ("spec", bound), edit.value) for bound in ordered),
                (f"{edit.target.identity} no longer scales with its load.",),
                (edit.target.identity,),
            )

    def lasting(self, view: View, link: Link, edit: Edit) -> Remedy | None:
        if link.observation is None or not isinstance(edit.value, int) or edit.value < 1:
            return None
        low, high = _bounds(link.observation)
        bounds = {"minReplicas": edit.value, "maxReplicas": max(high, edit.value)}
        return Remedy(
            f"Make {edit.value} the minimum of {link.parent}",
            tuple(
                Edit(link.observation, ("spec", name), value)
                for (name, value), old in zip(bounds.items(), (low, high), strict=True)
                if value != old
            ),
            (
                "The autoscaler still adds replicas above that when its metrics call for them."
                if edit.value < high
                else f"That is also its maximum, so {edit.target.identity} no longer scales.",
            ),
            (edit.target.identity,),
        )

    def active_pauses(self, view: View, parent: Observation) -> Iterator[ActivePause]:
        low, high = _bounds(parent)
        if low == high:
            bounds = ("spec", "minReplicas"), ("spec", "maxReplicas")
            edited = (path for path in bounds if managers.is_held_by_editor(parent.object, path))
            yield ActivePause(parent, f"pinned to {low} replicas", path=next(edited, bounds[1]))


def _within_bounds(link: Link, wanted: int) -> Stance:
    low, high = _bounds(link.observation)
    if low == high:
        return Stance(Verdict.HOLDS, f"{link.parent} is pinned to {low}")
    metrics = _has_metrics(link)
    if metrics is None:
        return Stance(Verdict.UNKNOWN, f"{link.parent} has not yet reported on its metrics")
    desired = dig(link.observation.object, "status", "desiredReplicas") if link.observation else 0
    if not metrics or wanted == desired:
        why = "wants that many now" if metrics else "has no metrics, and only enforces its bounds"
        warning = f"{link.parent} will move it when its metrics call for that."
        return Stance(Verdict.HOLDS, f"{link.parent} {why}", warnings=(warning,))
    if not isinstance(desired, int) or not desired:
        return Stance(Verdict.UNKNOWN, f"{link.parent} has not yet said how many it wants")
    return _towards(link, wanted, desired)


def _towards(link: Link, wanted: int, desired: int) -> Stance:
    """How its `behavior` lets it move from the edit's count to the one that it wants."""
    direction, window = ("scaleUp", 0) if desired > wanted else ("scaleDown", 300)
    rules = mapping(link.observation and link.observation.object, "spec", "behavior", direction)
    if rules.get("selectPolicy") == "Disabled":
        warning = f"{link.parent} still moves it the other way when its metrics call for that."
        reason = f"{link.parent} wants {desired}, but its {direction} policy is Disabled"
        return Stance(Verdict.HOLDS, reason, warnings=(warning,))
    tolerance = quantity(rules.get("tolerance"))
    tolerance = _TOLERANCE if tolerance is None else tolerance
    # The count that it wants is rounded up, so the true need lies between these two.
    if min(abs(Fraction(need, wanted) - 1) for need in (desired - 1, desired)) <= tolerance:
        return Stance(
            Verdict.UNKNOWN,
            f"{link.parent} wants {desired}, but makes no move while the load is within "
            f"{float(tolerance):.0%} of its target, as it may be with {wanted}",
            command=managers.TRIAL,
        )
    if isinstance(seconds := rules.get("stabilizationWindowSeconds"), int):
        window = seconds
    wait = f"after its stabilization window of {format_duration(window * SECOND)}"
    reason = f"{link.parent} sets replicas from its metrics, and wants {desired}"
    return Stance(Verdict.REVERTED, reason, wait if window else "within about 15 s")


def _maker(view: View, link: Link) -> Identity | None:
    """The operator's object that it was made from, which may do some of the scaling itself."""
    scaler = link.observation
    for owner in mappings(scaler and scaler.object, "metadata", "ownerReferences"):
        if owner.get("controller") is True:
            return owner_of(view, link.parent, owner)[0]
    return None


def _reports(view: View, link: Link, write: Write) -> bool:
    """Whether its status tells of this very rescale. Its Event can be late, or be dropped."""
    after, offset = write.after, view.clock_offset(link.parent.cluster) or 0
    if write.before is None or after.deadline is None:
        return False
    move = dig(write.before.object, *REPLICAS), write.value
    start, end = after.moment - STREAM_SKEW, after.deadline + STREAM_SKEW
    history = view.history(link.parent, start)
    near = takewhile(lambda v: v.moment <= end + QUEUED_REACTION, history)
    for old, new in pairwise(mapping(version.object, "status") for version in near):
        # Its counts also move without a rescale, as when it finds the target at 0.
        scaled = parse_time(new.get("lastScaleTime"))
        if scaled is None or new["lastScaleTime"] == old.get("lastScaleTime"):
            continue
        counts = new.get("currentReplicas"), new.get("desiredReplicas")
        if counts == move and start <= scaled + offset <= end:
            return True
    return False


def _was_stopped(link: Link, write: Write) -> bool:
    before = dig(write.before and write.before.object, *REPLICAS)
    return before == 0 and _bounds(link.observation)[0] > 0


def _was_out_of_bounds(link: Link, write: Write) -> bool:
    before = dig(write.before and write.before.object, *REPLICAS)
    low, high = _bounds(link.observation)
    return isinstance(before, int) and not low <= before <= high


def _bounds(scaler: Observation | None) -> tuple[int, int]:
    spec = mapping(scaler.object, "spec") if scaler else {}
    low, high = spec.get("minReplicas"), spec.get("maxReplicas")
    low = low if isinstance(low, int) else 1
    return low, high if isinstance(high, int) else low


def _range(link: Link) -> str:
    return "{} to {} replicas".format(*_bounds(link.observation))


def _has_metrics(link: Link) -> bool | None:
    active = condition(link.observation.object if link.observation else {}, "ScalingActive")
    return active.true if active.status else None
