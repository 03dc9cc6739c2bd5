"""The Services behind webhooks: those in the manifests, and those that would admit them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from forensics.checks.live import ref
from forensics.checks.manifests import Manifest
from forensics.checks.verify.result import PredicateResult
from forensics.kube.definitions import CRD
from forensics.kube.identity import NAMESPACE, SERVICE, GroupKind, Identity
from forensics.kube.selectors import selects
from forensics.kube.values import Object, dig, mapping, mappings, string, strings
from forensics.kube.well_known import NAMESPACE_NAME
from forensics.reconcilers.estate import Estate
from forensics.results.receipts import CheckResult, Omission
from forensics.results.receipts import ReceiptVerdict as V

_SLICE = GroupKind("discovery.k8s.io", "EndpointSlice")
_CONFIGURATIONS = tuple(
    GroupKind("admissionregistration.k8s.io", f"{word}WebhookConfiguration")
    for word in ("Mutating", "Validating")
)


class _Caller(NamedTuple):
    description: str
    client: Object
    #: A request fails when the webhook does not answer.
    strict: bool
    installed: bool


def check_webhooks(view: Estate, manifests: Sequence[Manifest], outcome: PredicateResult) -> None:
    cluster, supplied = manifests[0].identity.cluster, dict(manifests)
    services: dict[Identity, list[_Caller]] = {}
    for caller in (*_in_manifests(view, manifests), *_in_cluster(view, manifests, outcome)):
        if service := mapping(caller.client, "service"):
            where = string(service, "namespace"), string(service, "name")
            services.setdefault(Identity(cluster, *SERVICE, *where), []).append(caller)
        else:
            outcome.left_out.append(
                Omission(reason=f"{caller.description} calls a URL, not probed")
            )
    for identity, callers in services.items():
        verdict, summary = _endpoints(view, identity)
        rejecting = any(c.strict and (c.installed or identity not in supplied) for c in callers)
        outcome.results.append(
            CheckResult(
                object=ref(identity, view.get(identity).observation),
                verdict=V.WATCH if verdict is V.BLOCK and not rejecting else verdict,
                summary=summary,
                evidence=[f"called by {caller.description}" for caller in callers],
            )
        )


def _endpoints(view: Estate, service: Identity) -> tuple[V, str]:
    lookup = view.get(service)
    live, blind = lookup.observation, lookup.blind
    if live is None:
        return (V.INCONCLUSIVE, blind) if blind else (V.BLOCK, "does not exist")
    if string(live.object, "spec", "type") == "ExternalName":
        return V.INCONCLUSIVE, "is an ExternalName, which has no endpoints to read"
    slices = view.find(_SLICE, cluster=service.cluster, namespace=service.namespace)
    ready = sum(
        dig(endpoint, "conditions", "ready") is not False
        for found in slices
        if found.labels.get("kubernetes.io/service-name") == service.name
        for endpoint in mappings(found.object, "endpoints")
    )
    if ready:
        return V.PASS, f"has ready endpoints ({ready})"
    if blind := slices.presence.blindness(_SLICE.kind):
        return V.INCONCLUSIVE, blind
    return V.BLOCK, "has no ready endpoint"


def _in_manifests(view: Estate, manifests: Sequence[Manifest]) -> Iterator[_Caller]:
    for identity, obj in manifests:
        conversion = mapping(obj, "spec", "conversion", "webhook")
        if identity.group_kind in _CONFIGURATIONS or (identity.group_kind == CRD and conversion):
            installed = view.get(identity).observation is not None
            for hook in mappings(obj, "webhooks") or filter(None, [conversion]):
                name = f"webhook {string(hook, 'name') or 'for conversion'} of {identity}"
                yield _Caller(name, mapping(hook, "clientConfig"), _strict(hook), installed)


def _in_cluster(
    view: Estate, manifests: Sequence[Manifest], outcome: PredicateResult
) -> Iterator[_Caller]:
    supplied = dict(manifests)
    unseen = False
    for kind in _CONFIGURATIONS:
        listing = view.find(kind, cluster=manifests[0].identity.cluster)
        unseen |= bool(listing.presence.blindness(kind.kind))
        for found in listing:
            for hook in () if found.identity in supplied else mappings(found.object, "webhooks"):
                admitted = next((m for m in manifests if _admits(view, hook, m, supplied)), None)
                if admitted and _strict(hook):
                    name = f"webhook {string(hook, 'name')}, which admits {admitted.identity}"
                    # Its CEL conditions are not evaluated, so it may never be called.
                    sure = not hook.get("matchConditions")
                    yield _Caller(name, mapping(hook, "clientConfig"), sure, True)
    if unseen:
        reason = "webhooks that are not in the manifests: their configurations could not be read"
        outcome.left_out.append(Omission(reason=reason))


def _strict(hook: Object) -> bool:
    return hook.get("failurePolicy") != "Ignore"


def _admits(
    view: Estate, hook: Object, manifest: Manifest, supplied: dict[Identity, Object]
) -> bool:
    identity = manifest.identity
    plural = view.kinds.info(identity.group_kind).plural
    matched = any(
        {"*", identity.group} & set(strings(rule, "apiGroups"))
        and {"*", "*/*", plural} & set(strings(rule, "resources"))
        and {"*", "CREATE", "UPDATE"} & set(strings(rule, "operations"))
        and rule.get("scope") != ("Cluster" if identity.namespace else "Namespaced")
        for rule in mappings(hook, "rules")
    )
    labels = mapping(manifest.object, "metadata", "labels")
    if not matched or not selects(mapping(hook, "objectSelector"), labels):
        return False
    name = identity.name if identity.group_kind == NAMESPACE else identity.namespace
    if not name:
        return True
    home = identity.sibling(NAMESPACE, name, "")
    live = view.get(home).observation
    labels = live.labels if live else mapping(supplied.get(home), "metadata", "labels")
    return selects(mapping(hook, "namespaceSelector"), {**labels, NAMESPACE_NAME: name})
