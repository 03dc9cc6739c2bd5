"""Kustomizations and HelmReleases on the two axes that Argo CD reports."""

from collections.abc import Iterator

from forensics.errors import UsageError
from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.conditions import behind, condition
from forensics.kube.identity import GroupKind, Identity
from forensics.kube.times import SECOND, Time, format_duration, parse_duration, parse_time
from forensics.kube.values import Object, dig, mapping, mappings, string
from forensics.reconcilers.flux.common import suspended
from forensics.reconcilers.flux.kinds import KUSTOMIZATION, SOURCE_GROUP
from forensics.reconcilers.reading import Reading
from forensics.results.document import ObjectRef
from forensics.results.status import FalseGreen, FalseGreenKind, Health, Sync

_WAITING = ("Progressing", "DependencyNotReady")
_LEAST_STALE = 600 * SECOND


def read(view: View, entry: Observation) -> Reading:
    applied = _applied(entry)
    sync, why_sync = _sync(view, entry, applied)
    health, why_health = _health(entry)
    return Reading(sync, health, applied, [why for why in (why_sync, why_health) if why])


def source_of(entry: Observation) -> Identity | None:
    """The object whose artifact it applies: for a HelmRelease, the HelmChart made for it."""
    spec = mapping(entry.object, "spec")
    if ref := mapping(spec, "sourceRef") or mapping(spec, "chartRef"):
        kind, name, namespace = (string(ref, key) for key in ("kind", "name", "namespace"))
    else:
        kind = "HelmChart"
        namespace, _, name = string(entry.object, "status", "helmChart").rpartition("/")
    kind_of_source = GroupKind(SOURCE_GROUP, kind)
    return entry.identity.sibling(kind_of_source, name, namespace or None) if name else None


def doubts(view: View, entry: Observation, moment: Time | None) -> Iterator[FalseGreen]:
    def doubt(kind: FalseGreenKind, summary: str, evidence: str) -> FalseGreen:
        return FalseGreen(
            kind=kind, object=ObjectRef.of(entry), summary=summary, evidence=[evidence]
        )

    if suspended(entry):
        summary = "it is suspended, so drift is neither seen nor corrected"
        yield doubt(FalseGreenKind.FROZEN, summary, "spec.suspend is true")
        return
    identity = source_of(entry)
    if identity and (source := view.get(identity).observation):
        if suspended(source):
            summary = f"its source {identity} is suspended, so newer revisions are not fetched"
            yield doubt(FalseGreenKind.FROZEN, summary, "the source's spec.suspend is true")
        elif (ready := condition(source.object, "Ready")).false:
            summary = f"its source {identity} is failing, so there may be a newer revision"
            yield doubt(FalseGreenKind.STALE, summary, str(ready))
    stamps = (
        parse_time(h.get("lastReconciled")) for h in mappings(entry.object, "status", "history")
    )
    last = max(filter(None, stamps), default=None)
    try:
        period = parse_duration(string(entry.object, "spec", "interval"))
    except UsageError:
        return
    if last and moment and moment - last > max(3 * period, _LEAST_STALE):
        summary = f"its last reconciliation is {format_duration(moment - last)} old"
        yield doubt(FalseGreenKind.STALE, summary, f"one is due every {format_duration(period)}")


def _release(obj: Object) -> Object:
    """The Helm release that is in place, which a failed upgrade's entry may precede."""
    releases = sorted(
        mappings(obj, "status", "history"),
        key=lambda release: release.get("status") != "deployed",
    )
    return releases[0] if releases and releases[0].get("status") in (None, "deployed") else {}


def _applied(entry: Observation) -> str:
    if entry.identity.group_kind != KUSTOMIZATION and (release := _release(entry.object)):
        return string(release, "chartVersion")
    return string(entry.object, "status", "lastAppliedRevision")


def _sync(view: View, entry: Observation, applied: str) -> tuple[Sync, str]:
    if (drifted := condition(entry.object, "Drifted")).true:
        return Sync.OUT_OF_SYNC, str(drifted)
    identity = source_of(entry)
    if identity is None:
        return Sync.UNKNOWN, "it names no source yet"
    found = view.get(identity)
    if found.observation is None:
        return Sync.UNKNOWN, f"its source {identity} is {found.presence.value}"
    offered = string(found.observation.object, "status", "artifact", "revision")
    if not offered:
        return Sync.UNKNOWN, f"its source {identity} has no artifact"
    if not applied:
        return Sync.OUT_OF_SYNC, f"{identity} offers {offered}, and nothing is applied"
    if identity.kind == "OCIRepository" and entry.identity.group_kind != KUSTOMIZATION:
        applied = string(_release(entry.object), "ociDigest")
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


def _health(entry: Observation) -> tuple[Health, str]:
    obj, ready = entry.object, condition(entry.object, "Ready")
    if suspended(entry):
        return Health.SUSPENDED, ""
    if (stalled := condition(obj, "Stalled")).true and not behind(obj, stalled.generation):
        return Health.DEGRADED, str(stalled)
    if not ready.status:
        return Health.UNKNOWN, "it has no Ready condition"
    if (
        ready.false
        and ready.reason not in _WAITING
        and not behind({**obj, "status": {}}, ready.generation)
    ):
        return Health.DEGRADED, str(ready)
    if late := behind(obj, ready.generation):
        return Health.PROGRESSING, late
    if not ready.true:
        return Health.PROGRESSING, str(ready)
    for check in (condition(obj, "Healthy"), condition(obj, "TestSuccess")):
        if check.status and not check.true:
            return Health.DEGRADED if check.false else Health.PROGRESSING, str(check)
    if entry.identity.group_kind == KUSTOMIZATION:
        if dig(obj, "spec", "wait") is True or mappings(obj, "spec", "healthChecks"):
            return Health.HEALTHY, ""
        return Health.UNKNOWN, "Ready says only that it applied: it has no health checks or wait"
    action = "install" if _release(obj).get("version") == 1 else "upgrade"
    if dig(obj, "spec", action, "disableWait") is True and not condition(obj, "TestSuccess").true:
        return Health.UNKNOWN, f"Ready says only that Helm ran: {action}.disableWait is set"
    return Health.HEALTHY, f"its health is as Helm found it at the last {action}"
