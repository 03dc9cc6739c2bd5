"""`explain`: the reverts, overwrites and fights in a recording."""

from collections.abc import Sequence
from dataclasses import replace

from forensics.analysis.findings import explain as analysis
from forensics.analysis.writes.log import changes
from forensics.api.evidence import Where, open_history
from forensics.api.query import Moment, query_of
from forensics.api.repos import open_repos, origins, shared
from forensics.recording.file import File
from forensics.results.explanation import Explanation

_LAST_WRITES = 5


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
    repos: Sequence[File] = (),
    redact: bool = False,
) -> Explanation:
    """Explains a recording, or only one object (`KIND/NAME`) or one of its fields."""
    with open_repos(repos) as tracer, open_history(recording, with_files) as view:
        query = query_of(view, target, namespace, cluster, since, until, field=field)
        found = analysis.explain(view, query)
        if target and not found.has_findings:
            last = changes(view, replace(query, latest=_LAST_WRITES), found)
            found.last_changes, found.unchanged = last, not last
        if tracer:
            where = Where(recording=recording, with_files=with_files)
            origins(tracer, view, where, repos).to_explanation(found)
        return shared(found, tracer, redact)
