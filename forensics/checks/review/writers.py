"""Who gave a live field its value."""

from forensics.analysis.writes.stream import writes
from forensics.evidence.observations import Observation
from forensics.evidence.query import Query, Window
from forensics.kube.paths import Path, overlap
from forensics.reconcilers.estate import Estate
from forensics.results.findings import Writer


def writer_of(view: Estate, live: Observation, path: Path, manager: str) -> Writer:
    """The manager that holds it, and more where a recording tells."""
    query = Query(objects=(live.identity,), field=path, window=Window(until=live.moment))
    for write in reversed([w for w in writes(view, query) if w.version.uid == live.uid]):
        if change := next((c for c in write.delta.changes if overlap(c.path, path)), None):
            author = write.author(change.path)
            if manager in ("", author.manager):
                return author.writer
            break
    return Writer(manager=manager or None)
