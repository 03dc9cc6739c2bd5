"""`workloads-converged`: the current generation is observed, rolled out and ready."""

from collections.abc import Callable, Sequence
from functools import partial

from forensics.checks.live import observed_at, ref
from forensics.checks.manifests import Manifest
from forensics.checks.verify.autoscalers import autoscaler
from forensics.checks.verify.conventions import by_condition, by_readiness, objection, outdated
from forensics.checks.verify.pods import Wait, current_pods, waits
from forensics.checks.verify.requirements import generated_secrets
from forensics.checks.verify.result import PredicateResult, matchable
from forensics.checks.verify.state import State
from forensics.evidence.observations import Observation
from forensics.kube.conditions import behind, condition
from forensics.kube.definitions import CRD
from forensics.kube.groups import is_custom
from forensics.kube.identity import (
    AUTOSCALER,
    DEPLOYMENT,
    POD,
    REPLICA_SET,
    SERVICE,
    STATEFUL_SET,
    GroupKind,
)
from forensics.kube.values import Object, dig, mapping, mappings, string
from forensics.reconcilers.estate import Estate
from forensics.results.receipts import CheckResult, Omission
from forensics.results.receipts import ReceiptVerdict as V
from forensics.results.status import Health

_WAITS_SHOWN = 5


def workloads_converged(view: Estate, manifests: Sequence[Manifest]) -> PredicateResult:
    outcome = PredicateResult(
        noun="workload",
        does_not_cover="whether the running spec is the one in the manifests, or whether the "
        "service answers its users",
    )
    for manifest, live, blind in matchable(view, manifests, outcome, only=has_readiness):
        subject = ref(manifest.identity, live)
        if live is None:
            state = State(V.INCONCLUSIVE if blind else V.BLOCK, blind or "does not exist", ())
        elif _never_has_status(view, live):
            outcome.left_out.append(Omission(object=subject, reason="its kind has no status"))
            continue
        else:
            state = assess(view, live)
        if state.caveat:
            outcome.left_out.append(Omission(object=subject, reason=state.caveat))
        outcome.results.append(
            CheckResult(
                object=subject,
                verdict=state.verdict,
                summary=state.summary,
                resource_version=live.resource_version if live else None,
                evidence=wait_lines(state.waits),
                fields_compared=list(state.fields),
            )
        )
    return outcome


def may_have_readiness(kind: GroupKind) -> bool:
    return kind in _JUDGES or kind == AUTOSCALER or is_custom(kind)


def has_readiness(manifest: Manifest) -> bool:
    if manifest.identity.group_kind == SERVICE:
        return string(manifest.object, "spec", "type") == "LoadBalancer"
    return may_have_readiness(manifest.identity.group_kind)


def assess(view: Estate, live: Observation) -> State:
    kind = live.identity.group_kind
    if live.deleting:
        return State(V.BLOCK, "is being deleted", ("metadata.deletionTimestamp",))
    if kind == AUTOSCALER:
        return autoscaler(view, live)
    if kind not in _JUDGES:
        return _custom(view, live)
    state = _JUDGES[kind](live.object)
    if kind not in POD_OWNERS or behind(live.object):
        return state
    waiting = [wait for pod in current_pods(view, live) for wait in waits(view, pod)]
    waiting.sort(key=lambda wait: not wait.stuck)
    if waiting and waiting[0].stuck and state.verdict is not V.BLOCK:
        state = state._replace(verdict=V.BLOCK, summary=f"a Pod is stuck in {waiting[0].reason}")
    return state if state.verdict is V.PASS else state._replace(waits=tuple(waiting))


def wait_lines(waiting: Sequence[Wait]) -> list[str]:
    lines = list(dict.fromkeys(map(str, waiting)))
    more = len(lines) - _WAITS_SHOWN
    return lines[:_WAITS_SHOWN] + [f"and {more} more"] * (more > 0)


def _count(obj: Object, *names: str, default: int = 0) -> int:
    value = dig(obj, *names)
    return value if type(value) is int else default


def _rollout(obj: Object, wanted: int, **needed: int) -> State:
    """Each of `needed` is a counter in the status, with the least that it must have reached."""
    fields = tuple(f"status.{name}" for name in ("observedGeneration", *needed))
    if dig(obj, "status", "observedGeneration") is None:
        if "status" not in obj:
            return State(V.INCONCLUSIVE, "the evidence holds no status for it", ())
        return State(V.WATCH, "its controller has not observed it yet", fields)
    if late := behind(obj):
        return State(V.WATCH, late, fields)
    if (failure := condition(obj, "ReplicaFailure")).true:
        return State(V.BLOCK, f"cannot create Pods: {failure.why}")
    for name, least in needed.items():
        if (reached := _count(obj, "status", name)) < least:
            word = next(w for w in ("updated", "ready", "available") if w in name.lower())
            return State(V.WATCH, f"{reached} of {least} Pods are {word}", fields)
    if (surplus := _count(obj, "status", "replicas") - wanted) > 0:
        return State(V.WATCH, f"old Pods still to stop: {surplus}", (*fields, "status.replicas"))
    return State(
        V.PASS, f"{wanted} of {wanted} Pods are ready" if wanted else "wants no Pods", fields
    )


def _deployment(obj: Object) -> State:
    wanted, progress = _count(obj, "spec", "replicas", default=1), condition(obj, "Progressing")
    state = _rollout(obj, wanted, updatedReplicas=wanted, availableReplicas=wanted)
    if state.verdict is not V.WATCH or behind(obj):
        return state
    if dig(obj, "spec", "paused") is True:
        return state._replace(summary=f"the rollout is paused: {state.summary}")
    if progress.reason == "ProgressDeadlineExceeded":
        summary = f"{state.summary}, past the deadline (ProgressDeadlineExceeded)"
        return State(V.BLOCK, summary, (*state.fields, "status.conditions"))
    return state


def _stateful_set(obj: Object) -> State:
    wanted = _count(obj, "spec", "replicas", default=1)
    up = "availableReplicas" if _count(obj, "spec", "minReadySeconds") else "readyReplicas"
    return _by_strategy(obj, wanted, "updatedReplicas", up)


def _daemon_set(obj: Object) -> State:
    wanted = _count(obj, "status", "desiredNumberScheduled")
    return _by_strategy(obj, wanted, "updatedNumberScheduled", "numberAvailable")


def _by_strategy(obj: Object, wanted: int, updated: str, up: str) -> State:
    """Pods that the update strategy leaves alone are not waited for, but the result says so."""
    strategy = mapping(obj, "spec", "updateStrategy")
    if strategy.get("type") == "OnDelete":
        held_back, until = wanted, "they are deleted (OnDelete)"
    else:
        held_back, until = (
            _count(strategy, "rollingUpdate", "partition"),
            "the partition is lowered",
        )
    state = _rollout(obj, wanted, **{updated: wanted - held_back, up: wanted})
    old = wanted - _count(obj, "status", updated)
    if state.verdict is not V.PASS or old <= 0:
        return state
    caveat = f"{old} of {wanted} Pods keep an older template until {until}"
    return state._replace(summary=f"{state.summary}, but {caveat}", caveat=caveat)


def _replica_set(obj: Object) -> State:
    wanted = _count(obj, "spec", "replicas", default=1)
    return _rollout(obj, wanted, availableReplicas=wanted)


def _job(obj: Object) -> State:
    # FailureTarget comes first, while its Pods are still being stopped.
    for type in ("Failed", "FailureTarget"):
        if (failed := condition(obj, type)).true:
            return State(V.BLOCK, f"failed: {failed.why}")
    if condition(obj, "Complete").true:
        return State(V.PASS, "completed")
    return State(V.WATCH, "is suspended" if dig(obj, "spec", "suspend") else "has not completed")


def _pod(obj: Object) -> State:
    phase, fields = string(obj, "status", "phase"), ("status.phase", "status.conditions")
    if phase == "Succeeded" or (phase == "Running" and condition(obj, "Ready").true):
        return State(V.PASS, "is ready" if phase == "Running" else "completed", fields)
    if phase in ("Pending", "Running"):
        return State(V.WATCH, f"is {phase} and not ready", fields)
    verdict = V.BLOCK if phase == "Failed" else V.INCONCLUSIVE
    return State(verdict, f"its phase is {phase or 'not reported'}", fields)


def _claim(obj: Object) -> State:
    phase = string(obj, "status", "phase")
    verdict = {"Bound": V.PASS, "Pending": V.WATCH, "Lost": V.BLOCK}.get(phase, V.INCONCLUSIVE)
    note = ": no volume is bound yet" if verdict is V.WATCH else ""
    return State(verdict, f"its phase is {phase or 'not reported'}{note}", ("status.phase",))


def _address(obj: Object) -> State:
    fields = ("status.loadBalancer.ingress",)
    for entry in mappings(obj, "status", "loadBalancer", "ingress"):
        if address := string(entry, "ip") or string(entry, "hostname"):
            return State(V.PASS, f"has the address {address}", fields)
    return State(V.WATCH, "its load balancer has no address yet", fields)


def _custom(view: Estate, live: Observation) -> State:
    if syncs := view.registry.syncing(live.identity.group_kind):
        reading = syncs.read(view, live)
        summary = f"reports {reading.sync} and {reading.health}"
        if doubt := next(syncs.doubts(view, live, observed_at(view)), None):
            return State(V.INCONCLUSIVE, f"{summary}, but {doubt.summary}", ("status",))
        return State(_BY_HEALTH.get(reading.health, V.WATCH), summary, ("status",))
    state = _by_catalog(view, live) or by_readiness(live.object)
    for secret in generated_secrets(Manifest(live.identity, live.object)):
        lookup = view.get(secret)
        seen, blind = lookup.observation, lookup.blind
        if state.verdict is V.PASS and not (seen and mapping(seen.object, "data")):
            problem = f"cannot be seen: {blind}" if blind else "has not appeared"
            verdict = V.INCONCLUSIVE if blind else V.BLOCK
            state = State(verdict, f"{state.summary}, but its {secret} {problem}")
    return state


def _by_catalog(view: Estate, live: Observation) -> State | None:
    """An entry need not repeat the conventions, so they may still speak against its answer."""
    if (found := view.registry.health(live)) is None:
        return None
    health, reason = found
    state = State(_BY_HEALTH.get(health, V.WATCH), f"is {health}: {reason}", ("status",))
    doubt = objection if health in (Health.HEALTHY, Health.UNKNOWN) else outdated
    return doubt(live.object) or state


def _never_has_status(view: Estate, live: Observation) -> bool:
    """Configuration such as a ServiceMonitor, whose definition gives it no status at all."""
    kind = live.identity.group_kind
    if kind in _JUDGES or not is_custom(kind) or live.object.get("status"):
        return False
    name = f"{view.kinds.info(kind).plural}.{kind.group}"
    crd = view.get(live.identity.sibling(CRD, name, "")).observation
    return crd is not None and all(
        "status" not in mapping(version, "subresources")
        and (schema := mapping(version, "schema", "openAPIV3Schema"))
        and "status" not in mapping(schema, "properties")
        and not schema.get("x-kubernetes-preserve-unknown-fields")
        for version in mappings(crd.object, "spec", "versions")
    )


_BY_HEALTH = {
    Health.HEALTHY: V.PASS,
    Health.DEGRADED: V.BLOCK,
    Health.MISSING: V.BLOCK,
    Health.UNKNOWN: V.INCONCLUSIVE,
}
POD_OWNERS: dict[GroupKind, Callable[[Object], State]] = {
    DEPLOYMENT: _deployment,
    STATEFUL_SET: _stateful_set,
    GroupKind("apps", "DaemonSet"): _daemon_set,
    REPLICA_SET: _replica_set,
    GroupKind("", "ReplicationController"): _replica_set,
    GroupKind("batch", "Job"): _job,
    POD: _pod,
}
_JUDGES: dict[GroupKind, Callable[[Object], State]] = POD_OWNERS | {
    GroupKind("", "PersistentVolumeClaim"): _claim,
    SERVICE: _address,
    GroupKind("networking.k8s.io", "Ingress"): _address,
    CRD: partial(by_condition, type="Established"),
    GroupKind("apiregistration.k8s.io", "APIService"): partial(by_condition, type="Available"),
}
