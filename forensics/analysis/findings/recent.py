"""What just happened to one object: `explain`'s findings, for a question about a moment."""

from forensics.analysis.findings.explain import explain
from forensics.analysis.scope import scope_of_moment
from forensics.evidence.query import Query, Window
from forensics.kube.paths import Path
from forensics.reconcilers.estate import Estate
from forensics.results.governance import Governance

#: Of each field's writes, so many of the latest are judged.
_LATEST = 20


def add_recent(answer: Governance, view: Estate, path: Path | None) -> None:
    """Call `recall_with_chain` first."""
    window = Window() if view.live else Window(until=view.moment)
    query = Query(
        objects=(answer.object.identity,), field=path or (), window=window, latest=_LATEST
    )
    found = view.at(None).ask(lambda v: explain(v, query, held=False))
    answer.reverts, answer.overwrites = found.reverts, found.overwrites
    answer.fights, answer.leads = found.fights, found.leads
    answer.sync_loops, answer.changed_back = found.sync_loops, found.changed_back
    if view.live:
        answer.scope = scope_of_moment(view)
    else:
        answer.scope.gaps, answer.scope.horizons = found.scope.gaps, found.scope.horizons
    if found.partial:
        answer.scope.notes.append(f"Only each field's last {_LATEST} writes were judged.")
