"""Finds and reads a user's own catalog entries."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from forensics.errors import InputError, similar_file
from forensics.reconcilers.catalog.entry import Entry
from forensics.reconcilers.catalog.reading import entries

_given: ContextVar[tuple[Path, ...]] = ContextVar("catalog", default=())


class EntryFile(NamedTuple):
    path: Path
    content: bytes


@contextmanager
def using_catalog(*paths: str | os.PathLike[str]) -> Iterator[None]:
    """Within it, every function also reads the entries in these YAML files or folders."""
    token = _given.set((*map(Path, paths), *_given.get()))
    try:
        yield
    finally:
        _given.reset(token)


def given() -> tuple[Path, ...]:
    return _given.get()


def folder() -> Path:
    config = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return Path(config, "forensics", "catalog")


def files() -> Iterator[EntryFile]:
    """Those that were asked for, then those in the configuration folder."""
    places = (*_given.get(), *filter(os.path.isdir, [folder()]))
    try:
        paths = [path for place in places for path in _within(place)]
        for path in {path.resolve(): path for path in paths}.values():
            yield EntryFile(path, path.read_bytes())
    except OSError as error:
        hint = similar_file(Path(error.filename)) or "Give a YAML file, or a folder of them."
        raise InputError(f"The catalog {error.filename}: {error.strerror}. {hint}") from error


def read(found: Iterable[EntryFile]) -> Iterator[tuple[Path, Entry]]:
    named: dict[str, Path] = {}
    for path, content in found:
        own = list(entries(_text(path, content), str(path)))
        if not own:
            raise InputError(f"{path} holds no catalog entry. Write one, or remove the file.")
        for entry in own:
            if entry.name in named:
                raise InputError(
                    f"{path} has an entry called {entry.name}, and so has {named[entry.name]}. "
                    "Rename or remove one."
                )
            named[entry.name] = path
            yield path, entry


def _within(place: Path) -> list[Path]:
    if not place.is_dir():
        return [place]
    # Hidden files are an editor's, or a mounted ConfigMap's.
    shown = (path for path in place.iterdir() if not path.name.startswith("."))
    return sorted(path for path in shown if path.suffix.lower() in (".yaml", ".yml"))


def _text(path: Path, content: bytes) -> str:
    from forensics.sources.files.faults import FileFault
    from forensics.sources.files.tally import Tally
    from forensics.sources.files.text import Text

    try:
        # Text that is copied from a web page has no-break spaces, which YAML takes for letters.
        return "".join(Text(iter([content]), Tally())).replace("\xa0", " ")
    except FileFault as fault:
        raise InputError(f"{path} {fault}") from None
