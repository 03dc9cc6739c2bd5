"""The rendered manifests that `verify` and `review` are given."""

import os
from collections.abc import Sequence
from pathlib import Path

from forensics.api.evidence import Where
from forensics.errors import InputError, UsageError
from forensics.evidence.secrets import SecretTokens
from forensics.kube.values import Object
from forensics.recording.file import File
from forensics.sources.files.inputs import Input
from forensics.sources.files.manifests import read_manifests


class Rendered:
    """Its objects still hold Secret values: scrub them with the view's key before any use."""

    def __init__(self, files: File | Sequence[File]) -> None:
        paths = [files] if isinstance(files, str | os.PathLike) else list(files)
        self.name = ", ".join(str(Input(None if str(p) == "-" else Path(p))) for p in paths)
        self._files, self.notes = read_manifests(paths)
        self.objects: list[Object] = [obj for file in self._files for obj in file.objects]
        if not self.objects:
            raise InputError(
                f"There is no manifest in {self.name or 'an empty list of files'}. The command "
                "that rendered it may have failed: run it again."
            )

    def file_digests(self) -> dict[str, str]:
        """A file with a secret has none: whoever knows the rest of it could try out guesses."""
        scrub = SecretTokens().scrub
        return {
            f"file:{file.name}": f"sha256:{file.sha256}"
            for file in self._files
            if file.sha256 and file.objects
            if all(obj["kind"] != "Secret" and scrub(obj) == obj for obj in file.objects)
        }


def one_reader_of_stdin(
    files: File | Sequence[File], where: Where | None, *more: File | None
) -> None:
    paths = [files] if isinstance(files, str | os.PathLike) else list(files)
    others = (where.recording, *where.with_files) if where else ()
    if sum(str(path) == "-" for path in (*paths, *others, *more)) > 1:
        raise UsageError("Only one input can be standard input. Save the other to a file.")
