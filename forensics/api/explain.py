"""`explain`: the reverts, overwrites and fights in a recording."""

from collections.abc import Sequence

from forensics.analysis.findings import explain as analysis
from forensics.api.evidence import Moment, open_history, span
from forensics.api.fields import parse_field, require_recorded
from forensics.api.targets import recorded_in, resolve_recorded
from forensics.kube.identity import Identity
from forensics.kube.times import format_time
from forensics.reconcilers.estate import Estate
from forensics.recording.file import File
from forensics.results.findings import Explanation


def explain(
    recording: File,
    target: str | None = None,
    field: str | None = None,
    *,
    namespace: str | None = None,
    cluster: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    with_files: Sequence[File] = (),
) -> Explanation:
    """Explains a recording, or only one object (`KIND/NAME`) or one of its fields."""
    path = parse_field(field) if field else None
    with open_history(recording, with_files) as archive:
        start, end = span(archive, since, until)
        identities = _chosen(archive, target, namespace, cluster)
        versions = (
            [v for identity in identities or () for v in archive.history(identity)] if field else []
        )
        if field and versions:
            require_recorded(versions, field)
        found = analysis.explain(archive, identities=identities, path=path, since=start, until=end)
    narrowed = {
        "in namespace": namespace,
        "in cluster": cluster,
        "since": start and format_time(start, "seconds"),
        "until": end and format_time(end, "seconds"),
    }
    found.searched = f"{field} of " if field else ""
    found.searched += str(identities[0]) if target and identities else "all objects"
    found.searched += "".join(f" {word} {value}" for word, value in narrowed.items() if value)
    return found


def _chosen(
    archive: Estate, target: str | None, namespace: str | None, cluster: str | None
) -> list[Identity] | None:
    if target:
        return resolve_recorded(archive, target, namespace, cluster)
    if namespace is None and cluster is None:
        return None
    return recorded_in(archive, namespace, cluster)
