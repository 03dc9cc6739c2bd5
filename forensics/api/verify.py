"""`verify`: receipts for rendered manifests."""

from collections.abc import Callable, Sequence
from pathlib import Path

from forensics.analysis.scope import scope_of_moment
from forensics.api.evidence import Where, open_view
from forensics.api.rendered import Rendered, one_reader_of_stdin
from forensics.api.targets import cluster_named
from forensics.checks.live import observed_at
from forensics.checks.manifests import digest, input_digest, place
from forensics.checks.verify.delivery import deliveries
from forensics.checks.verify.object_set import object_set_matches
from forensics.checks.verify.prerequisites import prerequisites_met
from forensics.checks.verify.receipts import check_saved, write_receipt
from forensics.checks.verify.requirements import declared
from forensics.checks.verify.result import PredicateResult
from forensics.checks.verify.workloads import workloads_converged
from forensics.errors import UsageError
from forensics.kube.times import now, parse_duration, to_datetime
from forensics.kube.values import Object
from forensics.reconcilers.estate import Estate
from forensics.recording.file import File
from forensics.results.receipts import PredicateName, ReceiptChecks, Verification
from forensics.sources.files.inputs import Input
from forensics.sources.files.manifests import read_document


def verify(
    files: File | Sequence[File],
    *,
    namespace: str | None = None,
    predicates: Sequence[str] = (),
    prerequisites: File | None = None,
    no_extras: bool = False,
    ttl: str = "1h",
    cluster: str | None = None,
    where: Where | None = None,
) -> Verification:
    """A receipt for each of `predicates`, or for all three.

    `namespace` is for the manifests that name none.
    """
    names, lifetime = _predicates(predicates), parse_duration(ttl)
    if no_extras and PredicateName.OBJECT_SET_MATCHES not in names:
        raise UsageError("--no-extras belongs to object-set-matches. Add that --predicate.")
    one_reader_of_stdin(files, where, prerequisites)
    rendered = Rendered(files)
    facts = None if prerequisites is None else read_document(prerequisites)
    with open_view(where) as view:
        observed, cluster = observed_at(view), _one_cluster(view, cluster)
        objects = [view.secrets.scrub(obj) for obj in rendered.objects]
        namespace = namespace or view.default_namespace or _recorded_home(view, cluster, objects)
        manifests = place(objects, view, cluster, namespace)
        subjects = {rendered.name: input_digest(objects)}
        required = []
        if prerequisites is not None:
            homes = {m.identity.namespace for m in manifests} - {""}
            home = homes.pop() if len(homes) == 1 else namespace
            required = declared(facts, str(prerequisites), cluster, home)
            subjects[str(Input(Path(prerequisites)))] = digest(facts)
        subjects |= rendered.file_digests()
        runs: dict[PredicateName, Callable[[Estate], PredicateResult]] = {
            PredicateName.OBJECT_SET_MATCHES: lambda v: object_set_matches(
                v, manifests, no_extras=no_extras
            ),
            PredicateName.PREREQUISITES_MET: lambda v: prerequisites_met(v, manifests, required),
            PredicateName.WORKLOADS_CONVERGED: lambda v: workloads_converged(v, manifests),
        }
        view.prefetch(*(runs[name] for name in names), lambda v: deliveries(v, manifests))
        outcomes = {name: runs[name](view) for name in names}
        delivery, scope = deliveries(view, manifests), scope_of_moment(view)
        scope.notes += rendered.notes
        if repeats := len(objects) - len(manifests):
            scope.notes.append(f"Manifests replaced by a later one for the same object: {repeats}.")
        return Verification(
            receipts=[
                write_receipt(
                    name,
                    outcome,
                    subjects=subjects,
                    live=view.live,
                    cluster=cluster,
                    observed=observed,
                    ttl=lifetime,
                    delivery=delivery,
                    scope=scope,
                )
                for name, outcome in outcomes.items()
            ]
        )


def check_receipts(file: File) -> ReceiptChecks:
    """Whether saved receipts are intact and current. No cluster is read."""
    moment = now()
    checks = check_saved(read_document(file), str(file), moment)
    return ReceiptChecks(checked_at=to_datetime(moment), checks=checks)


def _predicates(given: Sequence[str]) -> list[PredicateName]:
    words = [word.strip().lower() for item in given for word in item.split(",")]
    if unknown := [word for word in words if word not in list(PredicateName)]:
        raise UsageError(
            f"No predicate is called {unknown[0]!r}. There are: {', '.join(PredicateName)}."
        )
    return [name for name in PredicateName if name in words or not words]


def _one_cluster(view: Estate, name: str | None) -> str:
    known = [cluster.name for cluster in view.clusters()]
    if chosen := cluster_named(view, name):
        return chosen
    if len(known) > 1:
        raise UsageError(f"There are several clusters: {', '.join(known)}. Choose with --cluster.")
    return known[0] if known else "default"


def _recorded_home(view: Estate, cluster: str, objects: Sequence[Object]) -> str:
    """A recording has no current namespace, so it is the one where these objects are."""
    unplaced = [m.identity for m in place(objects, view, cluster, "\0")]
    homes = {
        found.identity.namespace
        for identity in unplaced
        if identity.namespace == "\0"
        for found in view.find(identity.group_kind, cluster=cluster, name=identity.name)
    }
    if len(homes) > 1:
        raise UsageError(
            "Some manifests name no namespace, and the recording has such objects in "
            f"{', '.join(sorted(homes)[:8])}. Choose with -n."
        )
    return homes.pop() if homes else "default"
