"""`forensics demo`: the recorded incidents that ship with the package."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter

from forensics.api.explain import explain
from forensics.errors import RecordingError, UsageError
from forensics.recording.file import File
from forensics.results.demo import Demo, Incident


def demo(name: str | None = None, *, save: File | None = None) -> Demo:
    """Lists the shipped incidents or, given a name, explains that one.

    `save` copies their recordings into a folder. It never replaces a file that differs.
    """
    folder = _recordings()
    incidents = TypeAdapter(list[Incident]).validate_json((folder / "index.json").read_bytes())
    if name is not None:
        incidents = [_named(incidents, name)]
    paths = [folder / f"{incident.name}.rec" for incident in incidents]
    return Demo(
        incidents=incidents,
        saved=[] if save is None else _copy(paths, Path(save)),
        explanation=None if name is None else explain(paths[0]),
    )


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
    try:
        for copy, content in copies.items():
            if copy.exists() and copy.read_bytes() != content:
                raise UsageError(
                    f"{copy} exists and is not this demo, so nothing was saved. Remove it, or "
                    "give --save another folder."
                )
        folder.mkdir(parents=True, exist_ok=True)
        for copy, content in copies.items():
            if not copy.exists():
                copy.write_bytes(content)
    except OSError as error:
        raise UsageError(
            f"Nothing more can be saved in {folder}: {error.strerror}. Give --save another folder."
        ) from error
    return [str(copy) for copy in copies]
