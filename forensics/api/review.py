"""`review`: what a sync would do, and later what it did."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from forensics.api.evidence import Where, open_view
from forensics.api.rendered import Rendered, one_reader_of_stdin
from forensics.api.repos import open_workshop
from forensics.api.targets import cluster_named, resolve
from forensics.checks.live import observed_at
from forensics.checks.review.decision import review_sync
from forensics.checks.review.outcome import check_record, read_record
from forensics.checks.review.rendering import Proposal, render
from forensics.errors import InputError, UsageError
from forensics.evidence.observations import Observation
from forensics.kube.identity import GroupKind
from forensics.kube.times import format_time, from_datetime
from forensics.kube.values import Object, string
from forensics.reconcilers.argocd.kinds import APPLICATION
from forensics.reconcilers.argocd.reader import ArgoApp
from forensics.reconcilers.argocd.sync_plan import SyncPlan
from forensics.reconcilers.estate import Estate
from forensics.recording.file import File
from forensics.results.review import Review, ReviewCheck
from forensics.sources.files.manifests import read_document


def review(
    application: str,
    files: File | Sequence[File] | None = None,
    *,
    revision: str,
    repos: Sequence[File] = (),
    generated: Mapping[str, File] | None = None,
    namespace: str | None = None,
    approve_removals: Sequence[str] = (),
    approver: str | None = None,
    user_check: str | None = None,
    cluster: str | None = None,
    where: Where | None = None,
) -> Review:
    """The decision record for syncing an Application to `revision`.

    Without `files`, its manifests are rendered from `repos`. `generated` has, by an
    ApplicationSet's name, what `argocd appset generate` printed for it.
    """
    one_reader_of_stdin(() if files is None else files, where, *(generated or {}).values())
    given = None if files is None else Rendered(files)
    outputs = {name: _applications(file) for name, file in (generated or {}).items()}
    with open_workshop(repos) as workshop, open_view(where) as view:
        found = _application(view, application, namespace, cluster)
        app = ArgoApp(view, found)
        SyncPlan(app).require_fixed(revision)
        if given:
            proposal = Proposal(given.objects, revision, given.notes)
        elif workshop.clones:
            proposal = render(app, revision, workshop)
        else:
            raise UsageError(
                "A review needs the manifests. Give a clone with --repo, or what they render to "
                "with --file."
            )
        scrub = view.secrets.scrub
        question = partial(
            review_sync,
            application=found,
            proposal=replace(proposal, objects=[*map(scrub, proposal.objects)]),
            workshop=workshop,
            generated={name: [*map(scrub, apps)] for name, apps in outputs.items()},
            approver=approver,
            approvals=approve_removals,
            user_check=user_check,
        )
        return view.ask(question)


def check_review(
    file: File, *, cluster: str | None = None, where: Where | None = None
) -> ReviewCheck:
    """Whether the cluster has moved since a saved review, and what a sync made of each item."""
    one_reader_of_stdin(file, where)
    record = read_record(read_document(file), str(file))
    subject = record.application
    with open_view(where) as view:
        moment = observed_at(view)
        if (
            not view.live
            and moment
            and record.observed_at
            and moment < from_datetime(record.observed_at)
        ):
            raise UsageError(
                f"The recording shows {format_time(moment, 'seconds')}, which is before the "
                "review. Give a later recording or a later --at."
            )
        if cluster is None and any(subject.cluster == c.name for c in view.clusters()):
            cluster = subject.cluster
        application = _application(
            view, subject.name, subject.namespace, cluster_named(view, cluster)
        )
        return view.ask(lambda v: check_record(v, record, application))


def _applications(file: File) -> list[Object]:
    """What `argocd appset generate` printed. An empty list is an answer; an empty file is not."""
    printed = read_document(file)
    apps = [printed] if isinstance(printed, dict) else printed
    if not isinstance(apps, list) or not all(
        string(app, "metadata", "name") and GroupKind.of(app) == APPLICATION for app in apps
    ):
        raise InputError(
            f"{file} is no list of Applications. Save one with `argocd appset generate FILE -o "
            "yaml`; if that gives none, write [] in it."
        )
    return apps


def _application(
    view: Estate, name: str, namespace: str | None, cluster: str | None
) -> Observation:
    """`NAME`, `KIND/NAME` as kubectl has it, or `NAMESPACE/NAME` as the argocd CLI has it."""
    prefix, _, name = name.rpartition("/")
    if prefix and prefix.lower().partition(".")[0] not in view.kinds.info(APPLICATION).names:
        namespace = prefix
    found = resolve(view, f"{APPLICATION}/{name}", namespace, cluster)
    if blind := view.get(found.identity).blind:
        raise UsageError(f"{found.identity} cannot be seen then: {blind}. Give another --at.")
    return found
