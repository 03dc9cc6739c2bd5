"""The one writer of output files, which appear only once they are whole."""

import gzip
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, cast

import zstandard

from forensics.errors import UsageError
from forensics.recording.file import PRIVATE, is_database


@contextmanager
def binary(target: Path | IO[bytes]) -> Iterator[IO[bytes]]:
    """For evidence, so a new file is private. One that ends in .gz or .zst is compressed."""
    if not isinstance(target, Path):
        yield target
        return
    with opened(target, PRIVATE) as stream:
        packers: dict[str, Callable[[], AbstractContextManager[object]]] = {
            ".gz": partial(gzip.GzipFile, "", "wb", 6, stream, 0),
            ".zst": partial(zstandard.ZstdCompressor(write_checksum=True).stream_writer, stream),
        }
        with packers.get(target.suffix, partial(nullcontext, stream))() as packed:
            yield cast(IO[bytes], packed)


@contextmanager
def opened(target: Path, new_mode: int = 0o666) -> Iterator[IO[bytes]]:
    """A regular file is replaced at the end. Anything else gets the bytes as they come."""
    with writing_to(target):
        if (direct := _direct(target)) is None:
            with _replacement(target, new_mode) as draft, draft.open("wb") as stream:
                yield stream
        else:
            with open(direct, "wb", closefd=isinstance(direct, Path)) as stream:
                yield stream


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """As `opened`, for SQLite, which needs a regular file and opens it by name."""
    with writing_to(target):
        if _direct(target) is None:
            with _replacement(target, PRIVATE) as draft:
                yield draft
        else:
            with TemporaryDirectory() as folder:
                yield (draft := Path(folder, target.name))
                with draft.open("rb") as whole, opened(target) as stream:
                    shutil.copyfileobj(whole, stream)


@contextmanager
def writing_to(target: Path) -> Iterator[None]:
    try:
        spare_recording(target)
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(f"{target} cannot be written: {error.strerror}.") from error


def spare_recording(target: Path) -> None:
    if is_database(target):
        raise UsageError(f"--out would overwrite the recording {target}. Choose another name.")


def _direct(target: Path) -> Path | int | None:
    """The pipe, device or open descriptor to write to. None for a file that can be replaced."""
    try:
        regular = stat.S_ISREG(target.stat().st_mode)
    except FileNotFoundError:
        return None
    # /dev/stdout may lead to a file, which the shell has opened and perhaps appends to.
    link, descriptors = target, Path("/dev/fd").resolve()
    while link.parent.resolve() != descriptors:
        if not link.is_symlink():
            return None if regular else target
        link = link.parent / link.readlink()
    return int(link.name) if link.name.isdecimal() else target


@contextmanager
def _replacement(target: Path, new_mode: int) -> Iterator[Path]:
    real = target.resolve()
    draft = real.with_name(f".{real.name[:50]}.{os.urandom(4).hex()}")
    # What is to replace a private file is private from its first byte.
    draft.touch(PRIVATE if real.exists() else new_mode, exist_ok=False)
    try:
        yield draft
        if real.exists():
            shutil.copymode(real, draft)
        draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)
