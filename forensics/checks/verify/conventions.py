"""Judges an object by the conditions that controllers commonly write."""

import re

from forensics.checks.verify.state import State
from forensics.kube.conditions import Condition, behind, condition
from forensics.kube.values import Object
from forensics.results.receipts import ReceiptVerdict as V

#: Whether the spec was carried out. Ready may stay True on the strength of an earlier one.
_CARRIED_OUT = ("Synced", "Reconciled")
_UNDER_WAY = re.compile(
    "reconciling|progressing|inprogress|pending|waiting|creating|installing|initializing|starting"
    "|provisioning|deploying|updating|upgrading|scaling|issuing|paused|dependencynotready",
    re.IGNORECASE,
)
_FAILED = re.compile("fail|error|invalid|timeout|timedout|exceeded|backoff", re.IGNORECASE)


def by_condition(obj: Object, type: str) -> State:
    if found := objection(obj, type):
        return found
    main = condition(obj, type)
    if not main.status:
        return State(V.INCONCLUSIVE, f"has no {type} condition to judge it by")
    if main.true:
        return State(V.PASS, f"{type} is True")
    working = any(condition(obj, t).true for t in ("Reconciling", "Issuing", "Progressing"))
    return State(V.WATCH, str(main)) if working else _not_true(main)


def by_readiness(obj: Object) -> State:
    """Some kinds report only Synced. One that syncs on `ReconcileSuccess` has a Ready to come."""
    synced = condition(obj, "Synced")
    alone = synced.status and synced.reason != "ReconcileSuccess"
    return by_condition(obj, "Synced" if alone and not condition(obj, "Ready").status else "Ready")


def outdated(obj: Object, main: str = "Ready") -> State | None:
    generations = (condition(obj, type).generation for type in (main, *_CARRIED_OUT))
    late = next(filter(None, (behind(obj, seen) for seen in generations)), None)
    return (
        State(V.WATCH, late, ("status.observedGeneration", "status.conditions")) if late else None
    )


def objection(obj: Object, main: str = "Ready") -> State | None:
    """Why it has not converged, even if its `main` condition is True."""
    if late := outdated(obj, main):
        return late
    if (stalled := condition(obj, "Stalled")).true:
        return State(V.BLOCK, str(stalled))
    steps = [condition(obj, type) for type in _CARRIED_OUT]
    found = [_not_true(step) for step in steps if step.status and not step.true]
    if (degraded := condition(obj, "Degraded")).true:
        found.append(State(V.WATCH if _under_way(degraded) else V.BLOCK, str(degraded)))
    ready, progressing = condition(obj, main), condition(obj, "Progressing")
    if not ready.false:
        if (reconciling := condition(obj, "Reconciling")).true:
            found.append(State(V.WATCH, str(reconciling)))
        # A finished rollout may leave Progressing True, as a Deployment's does.
        if progressing.true and _under_way(progressing):
            found.append(State(V.WATCH, str(progressing)))
    return min(found, key=lambda state: state.verdict is not V.BLOCK, default=None)


def _not_true(found: Condition) -> State:
    return State(V.BLOCK if found.false and not _under_way(found) else V.WATCH, str(found))


def _under_way(found: Condition) -> bool:
    return bool(_UNDER_WAY.search(found.reason)) and not _FAILED.search(found.reason)
