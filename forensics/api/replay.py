"""`forensics replay`: a recording, step by step."""

from collections.abc import Sequence
from pathlib import Path

from forensics.analysis.findings.explain import explain
from forensics.analysis.timeline import timeline
from forensics.api.evidence import open_history
from forensics.api.query import Moment, query_of
from forensics.api.steady_tokens import SteadyTokens
from forensics.evidence.query import Related
from forensics.recording.file import File
from forensics.results.timeline import Timeline


def replay(
    recording: File,
    target: str | None = None,
    *,
    namespace: str | None = None,
    cluster: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    with_files: Sequence[File] = (),
    noise: bool = False,
) -> Timeline:
    """Every change in order, with the findings. `noise` adds status, bookkeeping and Events."""
    with open_history(recording, with_files) as view:
        query = query_of(view, target, namespace, cluster, since, until, related=Related.GOVERNORS)
        told, _ = timeline(view, query, explain(view, query), noise=noise)
        return SteadyTokens(view).in_document(told)


def replay_page(
    recording: File,
    target: str | None = None,
    *,
    namespace: str | None = None,
    cluster: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    with_files: Sequence[File] = (),
    noise: bool = False,
    quiz: bool = False,
) -> str:
    """The same as one HTML page. `noise` and `quiz` only set how it opens."""
    from forensics.analysis.graph.over_time import ownership_over_time
    from forensics.render.replay.page import to_html
    from forensics.render.replay.payload import payload

    with open_history(recording, with_files) as view:
        query = query_of(view, target, namespace, cluster, since, until, related=Related.GOVERNORS)
        told, versions = timeline(view, query, explain(view, query), noise=True)
        tokens = SteadyTokens(view)
        ownership = ownership_over_time(view, versions)
        data = payload(tokens.in_document(told), versions, ownership, view.kinds, tokens.in_json)
    return to_html(Path(recording).name, data | {"noise": noise, "quiz": quiz})
