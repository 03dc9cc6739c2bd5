"""`object-set-matches`: every object exists, and every authored field matches."""

from collections.abc import Iterator, Sequence

from forensics.checks.compare import compare, managers
from forensics.checks.live import ref
from forensics.checks.manifests import Manifest
from forensics.checks.verify import delivery
from forensics.checks.verify.requirements import generated_secrets, needs
from forensics.checks.verify.result import PredicateResult, matchable
from forensics.evidence.observations import Observation
from forensics.kube.diff import Change
from forensics.kube.identity import NAMESPACE, GroupKind, Identity
from forensics.kube.paths import format_path
from forensics.kube.values import Object, dig, mappings, string
from forensics.kube.well_known import IN_EVERY_NAMESPACE
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.kubernetes.dependents import COMMON_KINDS
from forensics.results.document import FieldValue, ObjectRef
from forensics.results.receipts import CheckResult, Difference, Omission
from forensics.results.receipts import ReceiptVerdict as V


def object_set_matches(
    view: Estate, manifests: Sequence[Manifest], *, no_extras: bool
) -> PredicateResult:
    outcome = PredicateResult(
        noun="object",
        does_not_cover="fields that the manifests do not author, or whether anything runs",
    )
    for manifest, live, blind in matchable(view, manifests, outcome):
        if live:
            outcome.results.append(_compared(view, manifest, live, outcome))
        else:
            outcome.results.append(
                CheckResult(
                    object=ref(manifest.identity, None),
                    verdict=V.INCONCLUSIVE if blind else V.BLOCK,
                    summary=blind or "does not exist",
                )
            )
    _find_extras(view, manifests, outcome, no_extras)
    return outcome


def difference(live: Object, change: Change) -> Difference:
    return Difference(
        field=format_path(change.path),
        authored=FieldValue.of(change.new),
        live=FieldValue.of(change.old),
        managers=managers(live, change.path),
    )


def _compared(
    view: Estate, manifest: Manifest, live: Observation, outcome: PredicateResult
) -> CheckResult:
    subject, found = ObjectRef.of(live), compare(manifest.object, live.object)
    stamps = delivery.stamps(view, live) if found.differences else {}
    differences = [change for change in found.differences if change.path not in stamps]
    stamped = [(c.path, stamps[c.path]) for c in found.differences if c.path in stamps]
    for path, reason in (*found.left_out, *found.unknown, *stamped):
        outcome.left_out.append(Omission(object=subject, field=format_path(path), reason=reason))
    total = len(found.compared) - len(stamped)
    if differences:
        verdict, summary = V.BLOCK, f"differs in {len(differences)} of {total} authored fields"
    elif live.deleting:
        verdict, summary = V.BLOCK, "is being deleted"
    elif found.unknown:
        verdict, summary = V.INCONCLUSIVE, f"could not be compared in full: {found.unknown[0][1]}"
    else:
        verdict, summary = V.PASS, f"exists, and its authored fields match ({total})"
    return CheckResult(
        object=subject,
        verdict=verdict,
        summary=summary,
        resource_version=live.resource_version or None,
        fields_compared=[format_path(p) for p in found.compared if p not in dict(stamped)],
        differences=[difference(live.object, change) for change in differences],
        not_authored=[difference(live.object, change) for change in found.not_authored],
    )


def _find_extras(
    view: Estate, manifests: Sequence[Manifest], outcome: PredicateResult, block: bool
) -> None:
    cluster = manifests[0].identity.cluster
    namespaced = [m.identity for m in manifests if m.identity.namespace]
    own_kinds = {identity.group_kind for identity in namespaced}
    expected = {m.identity for m in manifests}
    expected.update(need.identity for m in manifests for need in needs(m))
    expected.update(secret for m in manifests for secret in generated_secrets(m))
    prefixes = tuple(prefix for m in manifests for prefix in _generated_names(m))
    for namespace in sorted({identity.namespace for identity in namespaced}):
        unseen: dict[GroupKind, str] = {}
        for kind in sorted({*own_kinds, *COMMON_KINDS}):
            listing = view.find(kind, cluster=cluster, namespace=namespace)
            if blind := listing.presence.blindness(kind.kind):
                unseen[kind] = blind
            outcome.extras += [
                ObjectRef.of(found)
                for found in listing
                if found.identity not in expected
                and not f"{namespace}/{found.identity}".startswith(prefixes)
                and not _is_by_product(view, found)
            ]
        if not unseen:
            continue
        place = ObjectRef.of(Identity(cluster, *NAMESPACE, "", namespace))
        names = ", ".join(sorted(kind.kind for kind in unseen))
        reason = f"extra objects of these kinds could not be ruled out: {names}"
        outcome.left_out.append(Omission(object=place, reason=reason))
        if block:
            outcome.results.append(
                CheckResult(object=place, verdict=V.INCONCLUSIVE, summary=reason)
            )
    if block:
        outcome.results += [
            CheckResult(object=extra, verdict=V.BLOCK, summary="is not in the manifests")
            for extra in outcome.extras
        ]


def _generated_names(manifest: Manifest) -> Iterator[str]:
    """How the names start of objects that a manifest gives rise to without owning them."""
    identity = manifest.identity
    if manifest.generated_name:
        yield f"{identity.namespace}/{identity}".removesuffix("*")
    for template in mappings(manifest.object, "spec", "volumeClaimTemplates"):
        claim = string(template, "metadata", "name")
        yield f"{identity.namespace}/PersistentVolumeClaim/{claim}-{identity.name}-"


def _is_by_product(view: Estate, found: Observation) -> bool:
    return (
        (found.identity.group_kind, found.identity.name) in IN_EVERY_NAMESPACE
        or bool(dig(found.object, "metadata", "ownerReferences"))
        or string(found.object, "type") == "kubernetes.io/service-account-token"
        or view.registry.is_record(found.object)
    )
