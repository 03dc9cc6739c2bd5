"""Who gave a live field its value."""

from forensics.analysis.writes.attribution import Attribution
from forensics.evidence.observations import Observation
from forensics.kube.paths import Path, overlap
from forensics.reconcilers.estate import Estate
from forensics.results.findings import Writer


def writer_of(view: Estate, live: Observation, path: Path, manager: str) -> Writer:
    """Who gave a field its value: the manager that holds it, and more where a recording tells."""
    attribution = Attribution(view, live.identity)
    for step in reversed(attribution.steps):
        if step.after.uid != live.uid or step.after.moment > live.moment:
            continue
        if change := next((c for c in step.changes if overlap(c.path, path)), None):
            author = attribution.author(step, change.path)
            if manager in ("", author.manager):
                return author.writer
            break
    return Writer(manager=manager or None)
