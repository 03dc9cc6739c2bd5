"""Which deleted objects Kubernetes' own controllers make again, and which they collect."""

import re
from collections.abc import Iterator

from forensics.evidence.observations import Observation
from forensics.evidence.view import Presence, View
from forensics.kube.conditions import job_ending
from forensics.kube.identity import POD, STATEFUL_SET
from forensics.kube.values import dig, mappings, string
from forensics.kube.well_known import ADDON_MODE, IN_EVERY_NAMESPACE, REVISION
from forensics.reconcilers import managers
from forensics.reconcilers.base import Consequence, Link, Remedy, Stance
from forensics.reconcilers.kubernetes import builtin
from forensics.reconcilers.kubernetes.dependents import CLAIM
from forensics.results.governance import Timing, Verdict
from forensics.results.graph import ORPHANED


def by_owner(link: Link, child: Observation) -> Stance:
    name, parent = link.parent, link.observation
    if parent is None:
        return Stance.unreadable(link)
    if parent.deleting:
        return Stance(Verdict.HOLDS, f"{name} is being deleted")
    found = _by_built_in(parent, child) if builtin.is_built_in(name) else None
    reason = f"{name} controls it, and only that controller's code says whether it makes it again"
    return found or Stance(Verdict.UNKNOWN, reason, command=managers.TRIAL)


def advice(link: Link, child: Observation) -> Remedy | None:
    if child.identity.group_kind != POD or link.observation is None:
        return None
    above = [
        r
        for r in mappings(link.observation.object, "metadata", "ownerReferences")
        if r.get("controller")
    ]
    workload = f"{above[0].get('kind')}/{above[0].get('name')}" if above else link.parent
    return Remedy(f"To run fewer Pods, change {workload}, or whatever declares or scales it")


def without_owners(view: View, child: Observation, owners: list[Link]) -> Iterator[Consequence]:
    """The garbage collector deletes an object once none of the owners that it names exists."""
    own = child.identity
    if not owners or any(link.observation for link in owners):
        return
    names = " and ".join(str(link.parent) for link in owners)
    kinds = [link.parent.group_kind for link in owners]
    # It waits for ever on a kind that is not served, or that cannot own a cluster-scoped object.
    resolves = all(
        k in view.kinds and (own.namespace or not view.kinds.info(k).namespaced) for k in kinds
    )
    place = (
        f" in namespace {own.namespace}" if any(link.parent.namespace for link in owners) else ""
    )
    if resolves and all(link.relation in ORPHANED for link in owners):
        reason = (
            f"There is no {names} with that UID{place}, so the garbage collector deletes {own}."
        )
        yield Consequence(reason, (own,), Timing.AT_ONCE)
    else:
        reason = (
            f"Unless {names} exists with that UID{place}, the garbage collector may delete {own}."
        )
        yield Consequence(reason, (own,), Timing.UNKNOWN)


def unowned(view: View, target: Observation) -> Stance | None:
    """For what Kubernetes makes with no ownerReference."""
    own = target.identity
    if (own.group_kind, own.name) in IN_EVERY_NAMESPACE:
        return Stance(Verdict.REVERTED, "Kubernetes keeps one in every namespace", "at once")
    if builtin.follows_a_service(view, target):
        reason = f"Kubernetes computes it from the selector of Service/{own.name}"
        return Stance(Verdict.REVERTED, reason, "at once")
    if own.group_kind == ("", "Node"):
        reason = "a kubelet that is still running registers its Node again when it restarts"
        return Stance(Verdict.UNKNOWN, reason)
    if target.labels.get(ADDON_MODE) in ("Reconcile", "EnsureExists"):
        return Stance(Verdict.REVERTED, "the add-on manager creates it again", "within minutes")
    if target.labels.get("kubernetes.io/bootstrapping") == "rbac-defaults":
        reason = "the API server creates the default roles and bindings that are missing"
        return Stance(Verdict.ON_NEXT_SYNC, reason, "when an API server next starts")
    return _of_claim(view, target) if own.group_kind == CLAIM else None


def _by_built_in(parent: Observation, child: Observation) -> Stance | None:
    name, kinds = parent.identity, (parent.identity.kind, child.identity.kind)
    if child.identity.group_kind == POD:
        return _of_pod(parent, child)
    if kinds == ("Deployment", "ReplicaSet"):
        if child.annotations.get(REVISION) != parent.annotations.get(REVISION):
            warning = f"{name} can then no longer be rolled back to that revision."
            return Stance(Verdict.HOLDS, f"it is an old revision of {name}", warnings=(warning,))
        reason = f"it is the current revision of {name}"
        if dig(parent.object, "spec", "paused"):
            return Stance(Verdict.ON_NEXT_SYNC, f"{reason}, which is paused", "once it is resumed")
        return Stance(Verdict.REVERTED, reason, "at once")
    if kinds == ("Service", "EndpointSlice") and dig(parent.object, "spec", "selector"):
        return Stance(Verdict.REVERTED, f"it is computed from {name}", "within seconds")
    if kinds == ("CronJob", "Job"):
        warnings = (
            () if dig(parent.object, "spec", "suspend") else (f"{name} goes on to its next.",)
        )
        return Stance(Verdict.HOLDS, f"{name} does not repeat a run", warnings=warnings)
    return None


def _of_pod(parent: Observation, pod: Observation) -> Stance | None:
    name, kind = parent.identity, parent.identity.kind
    if kind not in ("ReplicaSet", "ReplicationController", "Job", "StatefulSet", "DaemonSet"):
        return None
    ended = string(pod.object, "status", "phase") in ("Succeeded", "Failed")
    if ended and kind not in ("StatefulSet", "DaemonSet"):
        return Stance(Verdict.HOLDS, f"it has ended, so {name} no longer counts it")
    if dig(parent.object, "spec", "replicas") == 0:
        return Stance(Verdict.HOLDS, f"{name} wants no Pods")
    if kind != "Job":
        return Stance(Verdict.REVERTED, f"{name} starts another Pod in its place", "at once")
    if job_ending(parent.object):
        return Stance(Verdict.HOLDS, f"{name} has finished")
    if dig(parent.object, "spec", "backoffLimit") == 0:
        reason = f"{name} counts it as a failure, and its backoffLimit is 0"
        return Stance(Verdict.HOLDS, reason, warnings=(f"{name} then fails.",))
    warning = f"It counts towards the backoffLimit of {name}."
    reason = f"{name} starts another Pod in its place"
    return Stance(Verdict.REVERTED, reason, "after its backoff", (warning,))


def _of_claim(view: View, claim: Observation) -> Stance | None:
    own = claim.identity
    if not (numbered := re.fullmatch(r"(.+)-(\d+)", own.name)):
        return None
    sets = view.find(STATEFUL_SET, cluster=own.cluster, namespace=own.namespace)
    for seen in sets:
        for template in mappings(seen.object, "spec", "volumeClaimTemplates"):
            if numbered[1] == f"{string(template, 'metadata', 'name')}-{seen.identity.name}":
                reason = f"{seen.identity} makes it from its volumeClaimTemplates"
                when = f"when it next creates Pod/{seen.identity.name}-{numbered[2]}"
                return Stance(Verdict.ON_NEXT_SYNC, reason, when)
    if sets.presence is not Presence.FOUND:
        return Stance(Verdict.UNKNOWN, "a StatefulSet that could not be seen may make it again")
    return None
