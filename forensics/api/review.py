"""`review`: what a sync would do, and later what it did."""

from collections.abc import Sequence

from forensics.api.evidence import Where, open_view
from forensics.api.rendered import Rendered, one_reader_of_stdin
from forensics.api.targets import cluster_named, resolve
from forensics.checks.live import observed_at
from forensics.checks.review.decision import review_sync
from forensics.checks.review.outcome import check_record, read_record
from forensics.errors import UsageError
from forensics.evidence.observations import Observation
from forensics.kube.times import format_time, from_datetime
from forensics.reconcilers.argocd.kinds import APPLICATION
from forensics.reconcilers.estate import Estate
from forensics.recording.file import File
from forensics.results.review import Review, ReviewCheck
from forensics.sources.files.manifests import read_document


def review(
    application: str,
    files: File | Sequence[File],
    *,
    revision: str,
    namespace: str | None = None,
    approve_removals: Sequence[str] = (),
    approver: str | None = None,
    user_check: str | None = None,
    cluster: str | None = None,
    where: Where | None = None,
) -> Review:
    """The decision record for syncing an Application to manifests rendered at `revision`."""
    one_reader_of_stdin(files, where)
    rendered = Rendered(files)
    with open_view(where) as view:
        return review_sync(
            view,
            _application(view, application, namespace, cluster),
            [view.secrets.scrub(obj) for obj in rendered.objects],
            revision=revision,
            approver=approver,
            approvals=approve_removals,
            user_check=user_check,
            notes=rendered.notes,
        )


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
        return check_record(view, record, application)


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
