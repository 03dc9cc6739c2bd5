"""`forensics report`: a postmortem draft."""

from collections.abc import Sequence

from forensics.analysis.findings.explain import explain
from forensics.analysis.postmortem import postmortem
from forensics.api.evidence import open_history
from forensics.api.plugins import installed
from forensics.api.query import Moment, query_of
from forensics.api.repos import open_repos, origins, shared
from forensics.api.steady_tokens import SteadyTokens
from forensics.evidence.query import Related
from forensics.kube.kinds import Kinds
from forensics.recording.file import File
from forensics.render.report import document
from forensics.results.postmortem import Postmortem


def report(
    recording: File,
    target: str | None = None,
    *,
    namespace: str | None = None,
    cluster: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    with_files: Sequence[File] = (),
    repos: Sequence[File] = (),
    redact: bool = False,
) -> Postmortem:
    """The facts of a postmortem. `to_markdown` writes them up."""
    with open_repos(repos) as tracer, open_history(recording, with_files) as view:
        query = query_of(view, target, namespace, cluster, since, until, related=Related.GOVERNORS)
        found = explain(view, query)
        if tracer:
            # It is read elsewhere, so its commands name no file of this machine.
            origins(tracer, view, None, ()).to_explanation(found)
        return shared(
            SteadyTokens(view).in_document(postmortem(view, query, found)), tracer, redact
        )


def to_markdown(facts: Postmortem, *, appendix: bool = True) -> str:
    """The draft: one page and, after it, the detail with a Mermaid graph."""
    return document.to_markdown(facts, Kinds(installed().known_kinds()), appendix=appendix)
