"""The files that the arguments name, each as bytes."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from forensics.errors import InputError, similar_file

_CHUNK = 1 << 16


@dataclass(frozen=True, slots=True)
class Input:
    #: None is standard input.
    path: Path | None
    in_folder: bool = False

    def __str__(self) -> str:
        if self.path is None:
            return "standard input"
        return os.fsencode(self.path).decode(errors="replace")

    @property
    def base_name(self) -> str:
        return Path(str(self)).name if self.path else "stdin"

    @property
    def size(self) -> int | None:
        """None for a pipe, which can be read only once."""
        return self.path.stat().st_size if self.path and self.path.is_file() else None

    def chunks(self, advance: Callable[[int], None] | None = None) -> Iterator[bytes]:
        try:
            with self.path.open("rb") if self.path else nullcontext(sys.stdin.buffer) as stream:
                while chunk := stream.read(_CHUNK):
                    if advance:
                        advance(len(chunk))
                    yield chunk
        except OSError as error:
            raise _unreadable(str(self), error) from error


def find_inputs(files: Iterable[str | os.PathLike[str]]) -> list[Input]:
    """Folders are searched to any depth, leaving out hidden files. Each file comes once."""
    found: dict[object, Input] = {}
    for path in map(Path, files):
        try:
            for source in _expand(path):
                found.setdefault(source.path and source.path.resolve(), source)
        except FileNotFoundError as error:
            hint = similar_file(path) or "Check its name and folder."
            raise InputError(f"There is no file {path}. {hint}") from error
        except OSError as error:
            raise _unreadable(error.filename or path, error) from error
    return list(found.values())


def _expand(path: Path) -> Iterator[Input]:
    if str(path) == "-":
        yield Input(None)
        return
    path.stat()
    if not path.is_dir():
        yield Input(path)
        return
    for folder, subfolders, names in os.walk(path, onerror=_reraise):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and Path(folder, name).is_file():
                yield Input(Path(folder, name), in_folder=True)


def _reraise(error: OSError) -> None:
    raise error


def _unreadable(name: object, error: OSError) -> InputError:
    return InputError(f"{name} cannot be read: {error.strerror}. Check it, and try again.")
