"""`prerequisites-met`: what the manifests need is there."""

import re
from collections.abc import Iterator, Sequence

from forensics.checks.compare import as_stored
from forensics.checks.live import ref
from forensics.checks.manifests import Manifest
from forensics.checks.verify.pods import current_pods, waits
from forensics.checks.verify.requirements import (
    STORAGE_CLASS,
    Need,
    generated_secrets,
    needs,
)
from forensics.checks.verify.result import PredicateResult
from forensics.checks.verify.webhooks import check_webhooks
from forensics.evidence.observations import Access, Observation
from forensics.evidence.view import Presence
from forensics.kube.conditions import condition
from forensics.kube.definitions import CRD, defined_kind
from forensics.kube.identity import NAMESPACE, SERVICE_ACCOUNT, GroupKind, Identity
from forensics.kube.values import Object, mapping, mappings, string
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.kubernetes.dependents import CLAIM
from forensics.results.document import ObjectRef
from forensics.results.receipts import CheckResult, Omission
from forensics.results.receipts import ReceiptVerdict as V

_API_SERVICE = GroupKind("apiregistration.k8s.io", "APIService")
_USES_SHOWN = 5


def prerequisites_met(
    view: Estate, manifests: Sequence[Manifest], declared: Sequence[Need]
) -> PredicateResult:
    outcome = PredicateResult(
        noun="prerequisite",
        does_not_cover="whether a Secret's or a ConfigMap's values are right, images, quotas, or "
        "anything outside the cluster",
    )
    wanted = [*declared, *(need for manifest in manifests for need in needs(manifest))]
    homes = {m.identity.namespace: m.identity for m in reversed(manifests) if m.identity.namespace}
    wanted += [
        Need(by.sibling(NAMESPACE, name, ""), by=by, use="its namespace")
        for name, by in sorted(homes.items())
    ]
    outcome.results += check_needs(view, wanted, manifests)
    outcome.results += _served(view, manifests)
    check_webhooks(view, manifests, outcome)
    reason = "optional references, and those of a custom resource outside its Pod template"
    outcome.left_out.append(Omission(reason=reason))
    return outcome


def check_needs(
    view: Estate, wanted: Sequence[Need], manifests: Sequence[Manifest]
) -> Iterator[CheckResult]:
    """One result for each object that is needed, whoever needs it."""
    grouped: dict[Identity, list[Need]] = {}
    for need in wanted:
        grouped.setdefault(need.identity, []).append(need)
    supplied = dict(manifests)
    makers = {secret: m.identity for m in manifests for secret in generated_secrets(m)}
    for identity, group in grouped.items():
        lookup = view.get(identity)
        live, blind = lookup.observation, lookup.blind
        keys = list(dict.fromkeys(key for need in group for key in need.keys))
        # What the file declares must be there already, whatever the manifests would add.
        coming = supplied.get(identity) if all(need.by for need in group) else None
        evidence = list(dict.fromkeys(_use(need) for need in group))[:_USES_SHOWN]
        if live:
            verdict, summary = _judge_present(live, keys, coming)
        elif coming:
            verdict, summary = _judge_keys(keys, _keys(coming), "comes with the manifests")
        elif identity.group_kind == STORAGE_CLASS and _all_bound(view, group):
            verdict, summary = V.PASS, "is not needed: its claims are bound"
        elif not blind and identity in makers:
            verdict, summary = V.WATCH, f"does not exist yet: {makers[identity]} should generate it"
        elif not blind:
            verdict, summary = V.BLOCK, "does not exist"
        elif testimony := next(_complaints(view, identity, group), None):
            verdict, summary = V.BLOCK, testimony[0]
            evidence += [testimony[1], f"it was not read itself: {blind}"]
        elif identity.group_kind == NAMESPACE and _inhabited(view, identity, manifests):
            verdict, summary = V.PASS, "exists, since objects in it do"
        else:
            verdict, summary = V.INCONCLUSIVE, blind
        yield CheckResult(
            object=ref(identity, live),
            verdict=verdict,
            summary=summary,
            resource_version=live.resource_version if live else None,
            evidence=evidence,
            fields_compared=[f"key {key}" for key in keys] if live or coming else [],
        )


def _use(need: Need) -> str:
    return f"needed by {need.by} ({need.use})" if need.by else "required by the prerequisites file"


def _keys(obj: Object) -> set[str]:
    return {*mapping(as_stored(obj), "data"), *mapping(obj, "binaryData")}


def _judge_present(live: Observation, keys: list[str], coming: Object | None) -> tuple[V, str]:
    kind = live.identity.group_kind
    if live.deleting:
        return V.BLOCK, "is being deleted"
    if kind == CLAIM and string(live.object, "status", "phase") == "Lost":
        return V.BLOCK, "has lost its volume"
    if kind == CRD and not condition(live.object, "Established").true:
        return V.WATCH, "is not established yet"
    if coming and set(keys) - _keys(live.object):
        return _judge_keys(keys, _keys(live.object) | _keys(coming), "comes with the manifests")
    return _judge_keys(keys, _keys(live.object), "exists")


def _judge_keys(keys: list[str], held: set[str], state: str) -> tuple[V, str]:
    if missing := [key for key in keys if key not in held]:
        return V.BLOCK, f"{state}, but lacks the key{'s' * (len(missing) > 1)} {', '.join(missing)}"
    return V.PASS, state + (f", with {', '.join(keys)}" if keys else "")


def _users(view: Estate, group: Sequence[Need]) -> list[Observation]:
    named = dict.fromkeys(need.by for need in group if need.by)
    return [seen for identity in named if (seen := view.get(identity).observation)]


def _all_bound(view: Estate, group: Sequence[Need]) -> bool:
    """A class may be a mere label by which claims are matched to volumes made by hand."""
    claims = [view.get(need.by).observation if need.by else None for need in group]
    return all(c and string(c.object, "status", "phase") == "Bound" for c in claims)


def _inhabited(view: Estate, namespace: Identity, manifests: Sequence[Manifest]) -> bool:
    inside = (m.identity for m in manifests if m.identity.namespace == namespace.name)
    return any(view.get(identity).observation for identity in inside)


def _complaints(
    view: Estate, identity: Identity, group: Sequence[Need]
) -> Iterator[tuple[str, str]]:
    """The kubelet and the controllers name what they miss, which tells where it cannot be read."""
    kind, name = identity.kind, re.escape(identity.name)
    names_it = re.compile(rf'\b{kind} "{name}" not found', re.IGNORECASE)
    lacks_key = re.compile(rf"couldn't find key (\S+) in {kind} [^/ ]+/{name}$")
    keys = {key for need in group for key in need.keys}
    for user in _users(view, group):
        failure = condition(user.object, "ReplicaFailure")
        if identity.group_kind == SERVICE_ACCOUNT and failure.true and names_it.search(failure.why):
            yield "is reported missing", f"{user.identity} cannot create Pods: {failure.message}"
        for wait in (wait for pod in current_pods(view, user) for wait in waits(view, pod)):
            if names_it.search(wait.message):
                yield "is reported missing", str(wait)
            elif (key := lacks_key.search(wait.message)) and key[1] in keys:
                yield f"is reported to lack the key {key[1]}", str(wait)


def _served(view: Estate, manifests: Sequence[Manifest]) -> Iterator[CheckResult]:
    """One result for each API version, named as the CRD or the APIService that serves it."""
    defined = {defined_kind(m.object): m.object for m in manifests if m.identity.group_kind == CRD}
    users: dict[tuple[GroupKind, str], list[Manifest]] = {}
    for manifest in manifests:
        version = string(manifest.object, "apiVersion").rpartition("/")[2]
        users.setdefault((manifest.identity.group_kind, version), []).append(manifest)
    for (kind, version), group in users.items():
        first = group[0].identity
        custom = "." in kind.group and not kind.group.endswith(".k8s.io")
        crd = first.sibling(CRD, f"{view.kinds.info(kind).plural}.{kind.group}", "")
        api = first.sibling(_API_SERVICE, f"{version}.{kind.group}".rstrip("."), "")
        verdict, summary = _judge_served(view, version, group, defined.get(kind), crd)
        yield CheckResult(
            object=ObjectRef.of(crd if custom or kind in defined else api),
            verdict=verdict,
            summary=f"{kind.kind} in {string(group[0].object, 'apiVersion')} {summary}",
            evidence=[f"needed by {first}"],
        )


def _judge_served(
    view: Estate, version: str, group: list[Manifest], coming: Object | None, crd: Identity
) -> tuple[V, str]:
    first = group[0].identity
    kind = first.group_kind
    if coming:
        if version in _crd_versions(coming):
            return V.PASS, "is defined by the manifests"
        return V.BLOCK, "is not among the versions that the manifests' CRD serves"
    seen = [found for m in group if (found := view.get(m.identity).observation)]
    if any(string(o.object, "apiVersion").rpartition("/")[2] == version for o in seen):
        return V.PASS, "is served"
    listing = view.find(kind, cluster=first.cluster, namespace=first.namespace, name=first.name)
    moment = view.moment or 0
    unserved = any(
        (span.cluster, span.kind, span.access) == (first.cluster, kind, Access.NOT_SERVED)
        and (view.live or span.start <= moment <= span.end)
        for span in view.coverage()
    )
    if unserved:
        return V.BLOCK, "is not served: the cluster has no such kind"
    versions = list(view.kinds.info(kind).versions)
    if not versions and (definition := view.get(crd).observation):
        versions = _crd_versions(definition.object)
    # Discovery is kept once for all clusters, so it speaks only for a cluster that answered.
    if not versions or (view.live and listing.presence is Presence.NOT_RECORDED):
        return V.INCONCLUSIVE, "may not be served: the evidence does not say"
    if version in versions:
        return V.PASS, "is served"
    return V.BLOCK, f"is not served: the cluster has {', '.join(versions)}"


def _crd_versions(crd: Object) -> list[str]:
    return [string(v, "name") for v in mappings(crd, "spec", "versions") if v.get("served")]
