"""Kustomizations and HelmReleases on the two axes that Argo CD reports."""

from collections.abc import Iterator

from forensics.evidence.timing import stale_after
from forensics.kube.conditions import behind, condition, is_outdated
from forensics.kube.times import Time, format_duration, parse_time
from forensics.kube.values import dig, string
from forensics.reconcilers.base import Reading
from forensics.reconcilers.flux.reader import FluxObject
from forensics.results.document import ObjectRef
from forensics.results.status import FalseGreen, FalseGreenKind, Health, Sync

_WAITING = ("Progressing", "DependencyNotReady")


def read(entry: FluxObject) -> Reading:
    sync, why_sync = _sync(entry)
    health, why_health = _health(entry)
    revisions = [entry.applied] if entry.applied else []
    return Reading(sync, health, revisions, [why for why in (why_sync, why_health) if why])


def doubts(entry: FluxObject, moment: Time | None) -> Iterator[FalseGreen]:
    def doubt(kind: FalseGreenKind, summary: str, evidence: str) -> FalseGreen:
        subject = ObjectRef.of(entry.observation)
        return FalseGreen(kind=kind, object=subject, summary=summary, evidence=[evidence])

    if entry.suspended:
        summary = "it is suspended, so drift is neither seen nor corrected"
        yield doubt(FalseGreenKind.FROZEN, summary, "spec.suspend is true")
        return
    identity = entry.artifact_source
    if identity and (source := entry.view.get(identity).observation):
        if FluxObject(entry.view, source).suspended:
            summary = f"its source {identity} is suspended, so newer revisions are not fetched"
            yield doubt(FalseGreenKind.FROZEN, summary, "the source's spec.suspend is true")
        elif (ready := condition(source.object, "Ready")).false:
            summary = f"its source {identity} is failing, so there may be a newer revision"
            yield doubt(FalseGreenKind.STALE, summary, str(ready))
    stamps = (parse_time(h.get("lastReconciled")) for h in entry.history)
    last = max(filter(None, stamps), default=None)
    period = entry.period
    if period is not None and last and moment and moment - last > stale_after(period):
        summary = f"its last reconciliation is {format_duration(moment - last)} old"
        yield doubt(FalseGreenKind.STALE, summary, f"one is due every {format_duration(period)}")


def _sync(entry: FluxObject) -> tuple[Sync, str]:
    if (drifted := condition(entry.object, "Drifted")).true:
        return Sync.OUT_OF_SYNC, str(drifted)
    identity, applied = entry.artifact_source, entry.applied
    if identity is None:
        return Sync.UNKNOWN, "it names no source yet"
    found = entry.view.get(identity)
    if found.observation is None:
        return Sync.UNKNOWN, f"its source {identity} is {found.presence.value}"
    offered = string(found.observation.object, "status", "artifact", "revision")
    if not offered:
        return Sync.UNKNOWN, f"its source {identity} has no artifact"
    if not applied:
        return Sync.OUT_OF_SYNC, f"{identity} offers {offered}, and nothing is applied"
    if identity.kind == "OCIRepository" and entry.runs_helm:
        applied = string(entry.release, "ociDigest")
        if not applied:
            return Sync.UNKNOWN, "its release does not record the chart's digest"
        offered = offered.rpartition("@")[2]
    if applied != offered:
        return Sync.OUT_OF_SYNC, f"{identity} offers {offered}, and {applied} is applied"
    if behind(entry.object):
        return Sync.UNKNOWN, "the revision is applied, but with an earlier spec"
    if condition(entry.object, "Released").false:
        return Sync.OUT_OF_SYNC, "the chart's version is applied, but its last upgrade failed"
    return Sync.SYNCED, ""


def _health(entry: FluxObject) -> tuple[Health, str]:
    obj, ready = entry.object, condition(entry.object, "Ready")
    if entry.suspended:
        return Health.SUSPENDED, ""
    if (stalled := condition(obj, "Stalled")).true and not behind(obj, stalled.generation):
        return Health.DEGRADED, str(stalled)
    if not ready.status:
        return Health.UNKNOWN, "it has no Ready condition"
    if ready.false and ready.reason not in _WAITING and not is_outdated(obj, ready):
        return Health.DEGRADED, str(ready)
    if late := behind(obj, ready.generation):
        return Health.PROGRESSING, late
    if not ready.true:
        return Health.PROGRESSING, str(ready)
    for check in (condition(obj, "Healthy"), condition(obj, "TestSuccess")):
        if check.status and not check.true:
            return Health.DEGRADED if check.false else Health.PROGRESSING, str(check)
    if not entry.runs_helm:
        if entry.checks_health:
            return Health.HEALTHY, ""
        return Health.UNKNOWN, "Ready says only that it applied: it has no health checks or wait"
    action = "install" if entry.release.get("version") == 1 else "upgrade"
    if dig(obj, "spec", action, "disableWait") is True and not condition(obj, "TestSuccess").true:
        return Health.UNKNOWN, f"Ready says only that Helm ran: {action}.disableWait is set"
    return Health.HEALTHY, f"its health is as Helm found it at the last {action}"
