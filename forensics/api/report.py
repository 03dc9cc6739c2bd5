"""`forensics report`: a postmortem draft."""

from collections.abc import Sequence

from forensics.analysis.findings.explain import explain
from forensics.analysis.postmortem import postmortem
from forensics.api.evidence import open_history
from forensics.api.query import Moment, query_of
from forensics.api.steady_tokens import SteadyTokens
from forensics.evidence.query import Related
from forensics.recording.file import File
from forensics.render.report.document import to_markdown
from forensics.results.postmortem import Postmortem

__all__ = ["report", "to_markdown"]


def report(
    recording: File,
    target: str | None = None,
    *,
    namespace: str | None = None,
    cluster: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    with_files: Sequence[File] = (),
) -> Postmortem:
    """The facts of a postmortem. `to_markdown` writes them up."""
    with open_history(recording, with_files) as view:
        query = query_of(view, target, namespace, cluster, since, until, related=Related.GOVERNORS)
        return SteadyTokens(view).in_document(postmortem(view, query, explain(view, query)))
