"""`import`: adds saved files to a recording."""

from collections.abc import Sequence
from pathlib import Path

from forensics.api.plugins import installed
from forensics.errors import UsageError
from forensics.recording import file
from forensics.recording.file import File
from forensics.recording.writer import RecordingWriter
from forensics.results.transfer import Imported
from forensics.sources.files.inputs import Input, find_inputs
from forensics.transfer.importing import Import, Progress

_BESIDE_A_RECORDING = ("", "-journal", "-wal", "-shm", ".lock")


def import_files(
    recording: File,
    files: Sequence[File],
    *,
    cluster: str | None = None,
    skip_damaged: bool = False,
    progress: Progress | None = None,
) -> Imported:
    """Adds dumps, watch streams, audit logs and exports to a recording, making it if need be.

    A file may be a folder, or `-` for standard input. If one cannot be read, nothing is added,
    unless `skip_damaged` leaves that file out.
    """
    path = Path(recording)
    if str(path) == "-" or path.is_dir():
        raise UsageError(
            f"{path} cannot be the recording. Name a file first, such as incident.rec."
        )
    own = {Path(f"{path.resolve()}{suffix}") for suffix in _BESIDE_A_RECORDING}
    inputs = [i for i in find_inputs(files) if not (i.path and i.path.resolve() in own)]
    known = installed().known_kinds()
    with file.writing(path) as db:
        importer = Import(RecordingWriter(db), known, cluster, progress)
        added = importer.add_all(inputs, skip_damaged=skip_damaged)
    return Imported(recording=str(Input(path)), files=added)
