"""A workload's current Pods, and why they wait."""

from collections.abc import Iterator
from typing import NamedTuple

from forensics.evidence.observations import Observation
from forensics.kube.conditions import condition
from forensics.kube.identity import EVENT, POD, REPLICA_SET
from forensics.kube.values import mapping, mappings, string
from forensics.kube.well_known import REVISION
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.kubernetes.dependents import children


class Wait(NamedTuple):
    pod: str
    reason: str
    message: str
    #: Time alone will not end it.
    stuck: bool

    def __str__(self) -> str:
        return f"Pod/{self.pod} waits in {self.reason}" + (self.message and f": {self.message}")


def current_pods(view: Estate, workload: Observation) -> list[Observation]:
    """Pods of an older revision are left out: their failure may be what the rollout mends."""
    if workload.identity.group_kind == POD:
        return [workload]
    owners = [workload]
    if workload.identity.kind == "Deployment":
        revision = workload.annotations.get(REVISION)
        replica_sets = children(view, workload, REPLICA_SET)
        owners = [r for r in replica_sets if revision in (None, r.annotations.get(REVISION))]
    return [pod for owner in owners for pod in children(view, owner, POD) if not pod.deleting]


def waits(view: Estate, pod: Observation) -> Iterator[Wait]:
    name, status = pod.identity.name, mapping(pod.object, "status")
    if status.get("phase") in ("Succeeded", "Failed"):
        return
    containers = mappings(status, "initContainerStatuses") + mappings(status, "containerStatuses")
    waiting = [state for c in containers if (state := mapping(c, "state", "waiting"))]
    for state in waiting:
        reason = string(state, "reason") or "an unnamed state"
        stuck = reason.startswith(("Err", "Invalid")) or reason.endswith(("Error", "BackOff"))
        yield Wait(name, reason, string(state, "message"), stuck)
    if status.get("phase") != "Pending":
        return
    if (scheduled := condition(pod.object, "PodScheduled")).false:
        yield Wait(name, scheduled.reason or "Pending", scheduled.message, False)
    elif not waiting:
        placed = string(pod.object, "spec", "nodeName")
        yield Wait(name, "Pending", "" if placed else "it has no node yet", False)
    elif not any(mapping(c, "state") and not mapping(c, "state", "waiting") for c in containers):
        yield from _failed_mounts(view, pod, waiting)


def _failed_mounts(
    view: Estate, pod: Observation, waiting: list[dict[str, object]]
) -> Iterator[Wait]:
    """A volume that cannot be mounted shows only in Events, while no container has started."""
    if any(s.get("reason") not in ("ContainerCreating", "PodInitializing") for s in waiting):
        return
    for event in view.referrers(pod.identity, EVENT):
        about = string(event.object, "involvedObject", "uid")
        if string(event.object, "reason") == "FailedMount" and about in ("", pod.uid):
            message = string(event.object, "message")
            yield Wait(pod.identity.name, "FailedMount", message, message.endswith("not found"))
