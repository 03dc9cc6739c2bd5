"""`freeze`: the steps that stop whole Applications, Kustomizations and HelmReleases."""

from forensics.analysis.plans import freezing
from forensics.api.edits import purpose_of
from forensics.api.evidence import Where, open_view, refuse_file
from forensics.api.targets import cluster_named, every_syncing, resolve_syncing
from forensics.errors import UsageError
from forensics.evidence.query import Query
from forensics.kube.selectors import LabelSelector
from forensics.render.words import series
from forensics.results.runbooks import FreezePlan


def freeze(
    *targets: str,
    reason: str,
    until: str | None = None,
    namespace: str | None = None,
    selector: str | None = None,
    cluster: str | None = None,
    where: Where | None = None,
) -> FreezePlan:
    """Plans a freeze of the objects named or, with none, of all with these labels or namespace.

    `until` is a time, or a duration from when the script runs. Nothing lifts a freeze by itself.
    """
    purpose, labels = purpose_of(reason, until), LabelSelector(selector or "")
    if targets and selector:
        raise UsageError("Give either names or -l, not both.")
    if not (targets or (selector or "").strip() or namespace):
        raise UsageError("Say what to freeze: give names such as app/shop-prod, or -l, or -n.")
    for target in targets:
        refuse_file(target, where)
    with open_view(where) as view:
        cluster, unseen = cluster_named(view, cluster), list[str]()
        if targets:
            found = [resolve_syncing(view, target, namespace, cluster) for target in targets]
        else:
            found, unseen = every_syncing(view, namespace, cluster)
        chosen = {seen.identity: seen for seen in found if labels.matches(seen.labels)}
        if not chosen:
            kinds = series([kind.kind for kind in view.registry.sync_kinds()], "or")
            asked = Query(subject=kinds, namespace=namespace, labels=selector or "")
            hint = " -n is their own namespace, not the one that they deploy to." * bool(namespace)
            raise UsageError(f"Nothing to freeze was seen: no {asked}.{hint}")
        subjects = [chosen[identity] for identity in sorted(chosen)]
        missed = unseen if view.coverage() else []
        return freezing.freeze(view, subjects, purpose, missed)
