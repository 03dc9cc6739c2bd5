"""What a recording holds, and whether it is whole."""

from collections.abc import Sequence
from pathlib import Path

from forensics.analysis.scope import is_rekeyed, rekeying_notes, scope_of_history
from forensics.api.evidence import open_recording
from forensics.evidence.observations import Access
from forensics.kube.identity import SECRET, GroupKind
from forensics.recording import file
from forensics.recording.file import File
from forensics.recording.integrity import check
from forensics.recording.view import RecordingView
from forensics.results.info import ClusterSummary, Info, KindCount
from forensics.sources.files.inputs import Input


def info(recording: File, *, integrity: bool = False, with_files: Sequence[File] = ()) -> Info:
    """Span, clusters, kinds, counts and gaps. With `integrity`, every row is checked."""
    path = Path(recording)
    result = Info(recording=str(Input(path)))
    if file.is_database(path):
        with file.reading(path) as db:
            result.format_version = db.execute("PRAGMA user_version").fetchone()[0]
            result.integrity = check(db) if integrity else None
        result.size_bytes = sum(
            part.stat().st_size for part in (path, Path(f"{path}-wal")) if part.exists()
        )
    if result.integrity and not result.integrity.intact:
        result.notes.append("The span, the counts and the gaps of a damaged file are not given.")
        return result
    with open_recording(recording, with_files) as view:
        if integrity and not result.integrity:
            result.integrity = check(view.tables.db)
        scope = scope_of_history(view)
        secrets = view.identities(kind=SECRET, changed=True)
        scope.notes += rekeying_notes([s for s in secrets if is_rekeyed(view.history(s))])
        if result.format_version and result.integrity and not result.integrity.sealed:
            scope.notes.append(
                "Its times, gaps and coverage are possible ones, but have no checksum: it is still "
                "being written, was not closed, or was written by an earlier release."
            )
        return result.model_copy(update={**dict(scope), **_contents(view)})


def _contents(view: RecordingView) -> dict[str, object]:
    db, census = view.tables.db, view.census()
    versions = {
        GroupKind(group, kind): count
        for group, kind, count in db.execute(
            "SELECT api_group, kind, count(*) FROM objects o "
            "JOIN observations v ON v.object = o.id GROUP BY 1, 2"
        )
    }
    return {
        "cluster_details": [
            ClusterSummary(
                name=c.name, uid=c.uid or None, contexts=list(c.contexts), server=c.server or None
            )
            for c in view.clusters()
        ],
        "kinds": [
            KindCount(
                group=kind.group, kind=kind.kind, objects=count, observations=versions.get(kind, 0)
            )
            for kind, count in sorted(census.kinds.items(), key=lambda item: item[0][::-1])
        ],
        "watched_kinds": sorted(
            {str(span.kind) for span in view.coverage() if span.access is Access.WATCHED}
        ),
        "sources": census.sources,
        "origins": [name for (name,) in db.execute("SELECT name FROM origins ORDER BY id") if name],
    }
