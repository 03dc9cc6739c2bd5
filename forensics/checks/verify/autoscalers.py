"""Whether a HorizontalPodAutoscaler is at work."""

from forensics.checks.live import observed_at
from forensics.checks.verify.state import State
from forensics.evidence.observations import Observation
from forensics.kube import managed
from forensics.kube.conditions import behind, condition
from forensics.kube.identity import AUTOSCALER
from forensics.kube.times import SECOND
from forensics.kube.values import dig, mappings
from forensics.kube.well_known import REPLICAS
from forensics.reconcilers import declared
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.kubernetes.dependents import owner_of
from forensics.results.receipts import ReceiptVerdict as V

#: New Pods have no metrics at first. This is the controller's own CPU initialization period.
_WARM_UP = 300 * SECOND


def autoscaler(view: Estate, scaler: Observation) -> State:
    obj = scaler.object
    able, active = condition(obj, "AbleToScale"), condition(obj, "ScalingActive")
    if late := behind(obj):
        return State(V.WATCH, late)
    if able.false:
        return State(V.BLOCK, str(able))
    target = next((view.get(identity).observation for identity in view.members(scaler)), None)
    disabled = active.false and active.reason == "ScalingDisabled"
    at_zero = dig(target.object, *REPLICAS) == 0 if target else disabled
    if at_zero and dig(obj, "spec", "minReplicas") != 0:
        return _stopped(view, scaler, target)
    if not active.status:
        if able.status or (obj.get("status") is not None and obj["apiVersion"] != "autoscaling/v1"):
            return State(V.WATCH, "has not reported on its metrics yet")
        return State(V.INCONCLUSIVE, "the evidence holds no conditions for it", ())
    if active.true:
        return State(V.PASS, "can scale its target, and has metrics")
    now = observed_at(view)
    recent = now is not None and active.since is not None and now - active.since < _WARM_UP
    passing = disabled or not active.false or (recent and active.reason.startswith("FailedGet"))
    return State(V.WATCH if passing else V.BLOCK, str(active))


def stopped_over(view: Estate, workload: Observation) -> list[Observation]:
    """The autoscalers of a workload that has no replicas."""
    if dig(workload.object, *REPLICAS) != 0:
        return []
    scalers = view.referrers(workload.identity, AUTOSCALER)
    return [scaler for scaler in scalers if workload.identity in view.members(scaler)]


def _stopped(view: Estate, scaler: Observation, target: Observation | None) -> State:
    stopped = f"is off while {target.identity if target else 'its target'} has 0 replicas"
    if target and _declares_zero(target):
        return State(V.PASS, f"{stopped}, as that object's manifest says")
    for ref in mappings(scaler.object, "metadata", "ownerReferences"):
        identity, lookup = owner_of(view, scaler.identity, ref)
        owner = lookup.observation
        if owner is None:
            return State(V.INCONCLUSIVE, f"{stopped}; {identity} may intend that, and was not seen")
        if dig(owner.object, "spec", "scaleTargetRef"):
            return State(V.PASS, f"{stopped}; {identity} makes the moves to and from 0")
    return State(V.BLOCK, f"{stopped}, and stays off until someone scales up")


def _declares_zero(target: Observation) -> bool:
    applied = any(e.operation == "Apply" for e in managed.holders_in(target.object, REPLICAS))
    return applied or dig(declared.last_applied(target), *REPLICAS) == 0
