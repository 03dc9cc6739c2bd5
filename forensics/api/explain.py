"""`explain`: the reverts, overwrites and fights in a recording."""

from collections.abc import Sequence

from forensics.analysis.findings import explain as analysis
from forensics.api.evidence import open_history
from forensics.api.query import Moment, query_of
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
    with open_history(recording, with_files) as view:
        query = query_of(view, target, namespace, cluster, since, until, field=field)
        return analysis.explain(view, query)
