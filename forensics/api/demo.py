"""`forensics demo`: the recorded incidents that ship with the package."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from pydantic import TypeAdapter

from forensics.api.explain import explain
from forensics.errors import RecordingError, UsageError
from forensics.recording.file import File
from forensics.results.demo import Demo, Incident
from forensics.results.explanation import Explanation


def demo(name: str | None = None, *, save: File | None = None) -> Demo:
    """Lists the shipped incidents or, given a name, explains that one.

    `save` copies their recordings into a folder, with a clone for each that has a repository. It
    never replaces a file that differs.
    """
    folder = _recordings()
    incidents = TypeAdapter(list[Incident]).validate_json((folder / "index.json").read_bytes())
    if name is not None:
        incidents = [_named(incidents, name)]
    paths = [folder / f"{incident.name}.rec" for incident in incidents]
    return Demo(
        incidents=incidents,
        saved=[] if save is None else _copy(paths, Path(save)),
        explanation=None if name is None else _explained(paths[0]),
    )


def _explained(path: Path) -> Explanation:
    if not (files := _clone(path)):
        return explain(path)
    with TemporaryDirectory(prefix="forensics-") as scratch:
        _write({Path(scratch, name): content for name, content in files.items()})
        found = explain(path, repos=[scratch])
    for finding in *found.reverts, *found.overwrites:
        for fix in finding.fixes:
            if fix.patch:
                fix.patch = _as_saved(fix.patch, {str(path): path.name, scratch: path.stem})
    return found


def _as_saved(command: str, names: Mapping[str, str]) -> str:
    return shlex.join(names.get(word, word) for word in shlex.split(command))


def _clone(recording: Path) -> dict[str, bytes]:
    """The files of the clone that ships with a recording, if one does."""
    if not (archive := recording.with_suffix(".zip")).is_file():
        return {}
    with ZipFile(archive) as files:
        return {name: files.read(name) for name in files.namelist() if not name.endswith("/")}


def _write(files: Mapping[Path, bytes]) -> None:
    for path, content in files.items():
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def _is_clone(folder: Path, files: Mapping[str, bytes]) -> bool:
    """Git rewrites its index even for `git status`."""
    kept = {folder / name: content for name, content in files.items() if name != ".git/index"}
    return all(path.is_file() and path.read_bytes() == content for path, content in kept.items())


def _recordings() -> Path:
    package = Path(__file__).resolve().parents[1]
    for folder in (package / "_recordings", package.parent / "recordings"):
        if (folder / "index.json").is_file():
            return folder
    raise RecordingError("This installation has no recordings. Install gitops-forensics again.")


def _named(incidents: Sequence[Incident], name: str) -> Incident:
    known = {incident.name: incident for incident in incidents}
    try:
        return known[name.lower().removesuffix(".rec")]
    except KeyError:
        raise UsageError(f"There is no demo {name!r}. There are: {', '.join(known)}.") from None


def _copy(paths: Sequence[Path], folder: Path) -> list[str]:
    copies = {folder / path.name: path.read_bytes() for path in paths}
    clones = {folder / path.stem: files for path in paths if (files := _clone(path))}
    try:
        taken = [x for x, content in copies.items() if x.exists() and x.read_bytes() != content]
        taken += [x for x, files in clones.items() if x.exists() and not _is_clone(x, files)]
        if taken:
            raise UsageError(
                f"{taken[0]} exists and is not this demo, so nothing was saved. Remove it, or "
                "give --save another folder."
            )
        _write(copies)
        for clone, files in clones.items():
            _write({clone / name: content for name, content in files.items()})
    except OSError as error:
        raise UsageError(
            f"Nothing more can be saved in {folder}: {error.strerror}. Give --save another folder."
        ) from error
    return [str(copy) for copy in copies]
