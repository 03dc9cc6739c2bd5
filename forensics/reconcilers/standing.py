"""Sync and health, for each kind of reconciler that reports them."""

from forensics.evidence.observations import Observation
from forensics.kube.diff import Change
from forensics.kube.identity import Identity
from forensics.kube.times import Time
from forensics.kube.values import dig, mappings
from forensics.reconcilers.argocd import drift, hooks, ignore, policy, settings, sync_plan
from forensics.reconcilers.argocd import health as argocd
from forensics.reconcilers.argocd.kinds import APPLICATION, APPLICATION_SET, SYNC_MANAGERS
from forensics.reconcilers.base import Edit
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.flux import common
from forensics.reconcilers.flux import health as flux
from forensics.reconcilers.flux.kinds import HELM_RELEASE, KUSTOMIZATION
from forensics.reconcilers.reading import Reading
from forensics.results.status import FalseGreen

KINDS = (APPLICATION, KUSTOMIZATION, HELM_RELEASE)
#: Those, and the kinds that only hand on to them.
PARENT_KINDS = (*KINDS, APPLICATION_SET)


def read(view: Estate, entry: Observation) -> Reading:
    return argocd.read(entry) if _is_argo(entry) else flux.read(view, entry)


def doubts(view: Estate, entry: Observation, moment: Time | None) -> list[FalseGreen]:
    """Why the status may not be about `moment`."""
    return list((argocd if _is_argo(entry) else flux).doubts(view, entry, moment))


def also_read(entry: Observation) -> Identity | None:
    """Another object on whose status the reading depends."""
    return None if _is_argo(entry) else flux.source_of(entry)


def members(view: Estate, entry: Observation) -> tuple[list[Identity], str]:
    """The objects that it keeps in place, and why they cannot be listed if so."""
    if _is_argo(entry):
        if settings.destination_cluster(view, entry) is None:
            return [], "its objects: its destination is not among the clusters read"
        return list(sync_plan.SyncPlan(view, entry).listed()), ""
    if dig(entry.object, "spec", "kubeConfig"):
        return [], "its objects: it applies them to another cluster"
    found = list(view.members(entry))
    unlisted = entry.identity.group_kind in KINDS and not dig(entry.object, "status", "inventory")
    return found, "its objects: its status has no inventory" if unlisted else ""


def counts_for_health(member: Observation) -> bool:
    exempt = member.annotations.get("argocd.argoproj.io/ignore-healthcheck") == "true"
    return not (exempt or hooks.is_hook(member.object))


def own_managers(entry: Observation) -> tuple[str, ...]:
    return SYNC_MANAGERS if _is_argo(entry) else ("kustomize-controller", "helm-controller")


def sends_live_values(entry: Observation) -> bool:
    return _is_argo(entry) and policy.has_option(entry, None, drift.RESPECT)


def has_ignore_rules(view: Estate, entry: Observation, member: Identity) -> bool:
    return bool(ignore.rules_for(view, entry, member) if _is_argo(entry) else _flux_rules(entry))


def ignores(view: Estate, entry: Observation, member: Observation, change: Change) -> bool:
    if _is_argo(entry):
        return sync_plan.ignoring(view, entry, member, change)
    return common.ignores(_flux_rules(entry), Edit(member, change.path, change.new)) is True


def _flux_rules(entry: Observation) -> list[dict[str, object]]:
    spec = entry.object.get("spec")
    return mappings(spec, "ignore") + mappings(spec, "driftDetection", "ignore")


def _is_argo(entry: Observation) -> bool:
    return entry.identity.group_kind == APPLICATION
