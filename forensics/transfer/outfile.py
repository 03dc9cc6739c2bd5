"""Files that the library writes, which appear only once they are whole."""

import gzip
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, cast

import zstandard

from forensics.errors import UsageError


@contextmanager
def binary(target: Path | IO[bytes]) -> Iterator[IO[bytes]]:
    """A file whose name ends in .gz or .zst is compressed."""
    if not isinstance(target, Path):
        yield target
        return
    with replacing(target) as partial_file, partial_file.open("wb") as stream:
        packers: dict[str, Callable[[], AbstractContextManager[object]]] = {
            ".gz": partial(gzip.GzipFile, "", "wb", 6, stream, 0),
            ".zst": partial(zstandard.ZstdCompressor(write_checksum=True).stream_writer, stream),
        }
        with packers.get(target.suffix, partial(nullcontext, stream))() as packed:
            yield cast(IO[bytes], packed)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """The file to write, which takes the target's place only once it is whole."""
    in_place = target.is_symlink() or (target.exists() and not target.is_file())
    partial_file = target if in_place else target.with_name(f".{target.name}.{os.getpid()}")
    with writing_to(target):
        try:
            yield partial_file
            if not in_place:
                partial_file.replace(target)
        finally:
            if not in_place:
                partial_file.unlink(missing_ok=True)


@contextmanager
def writing_to(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"{target} cannot be written: {error.strerror}.") from error
