"""Opens the evidence that a command reads: a recording, files, or a live cluster."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from forensics.api.plugins import installed
from forensics.api.query import Moment
from forensics.errors import UsageError
from forensics.evidence.secrets import SecretTokens
from forensics.kube.kinds import Kinds
from forensics.kube.times import format_time, parse_moment
from forensics.reconcilers.estate import Estate
from forensics.recording import file, index
from forensics.recording.file import File
from forensics.recording.view import RecordingView
from forensics.recording.writer import RecordingWriter


@dataclass(frozen=True, kw_only=True)
class Where:
    """Where a question about a moment is asked: a recording if one is given, else the cluster."""

    recording: File | None = None
    at: Moment | None = None
    with_files: Sequence[File] = ()
    contexts: Sequence[str] = ()
    kubeconfig: File | None = None

    def flags(self) -> list[str]:
        """Those that have another command read the same evidence, all but the recording's."""
        pairs = [("--kubeconfig", self.kubeconfig)]
        pairs += [("--at", self.at if isinstance(self.at, str) else None)]
        pairs += [("--with", path) for path in self.with_files]
        pairs += [("--context", context) for context in self.contexts]
        return [word for flag, value in pairs if value for word in (flag, os.fspath(value))]


@contextmanager
def open_recording(recording: File, with_files: Sequence[File] = ()) -> Iterator[RecordingView]:
    """A recording, or a file that `import` takes, with more files beside it. Nothing is changed."""
    path, secrets = Path(recording), SecretTokens()
    known = installed().known_kinds()
    word = path.parts[0] if len(path.parts) == 2 else ""
    if not path.parent.exists() and Kinds(known).has_name(word):
        raise UsageError(
            f"This command takes a recording first, and {path} is none. To ask the live cluster, "
            f"run `forensics why {path}`."
        )
    with ExitStack() as stack:
        if file.is_database(path) or not (path.exists() or str(path) == "-"):
            db = stack.enter_context(file.reading(path))
            files = list(with_files)
            if files or not index.is_current(db):
                db = stack.enter_context(file.scratch(copy_of=db))
        else:
            db = stack.enter_context(file.scratch())
            files = [recording, *with_files]
        if files:
            from forensics.transfer.importing import add_files

            add_files(RecordingWriter(db, secrets), known, files)
        yield RecordingView(db, known, secrets)


@contextmanager
def open_history(recording: File, with_files: Sequence[File] = ()) -> Iterator[Estate]:
    with open_recording(recording, with_files) as view:
        yield Estate(view, installed())


@contextmanager
def open_view(where: Where | None = None, *, look_back: bool = False) -> Iterator[Estate]:
    """With `look_back`, a live view also holds the past that the API server remembers."""
    where = where or Where()
    if where.recording is None:
        if where.at is not None or where.with_files:
            raise UsageError("--at and --with apply to a recording. Name one with --from.")
        from forensics.api.cluster import open_live

        with open_live(where.contexts, where.kubeconfig, look_back=look_back) as live:
            yield Estate(live, installed())
        return
    if where.contexts or where.kubeconfig:
        raise UsageError(
            "--context and --kubeconfig choose a live cluster, and --from a recording. Give one "
            "or the other; --cluster chooses among a recording's clusters."
        )
    with open_recording(where.recording, where.with_files) as view:
        census = view.census()
        moment = parse_moment(where.at, census.end)
        if moment is not None and census.earliest is not None and moment < census.earliest:
            raise UsageError(
                f"The recording starts at {format_time(census.earliest)}, after --at {where.at}. "
                "Give a later time."
            )
        yield Estate(view.at(moment), installed())


def refuse_file(target: str | None, where: Where | None) -> None:
    """Some commands take their recording first, so one may land where an object belongs."""
    if not target or (where and where.recording):
        return
    if os.path.isfile(target) and ("/" not in target or file.is_database(Path(target))):
        raise UsageError(f"{target} is a file, not KIND/NAME. To read it, give --from {target}.")
