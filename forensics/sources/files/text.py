"""Bytes as text, whatever compressed or encoded them."""

import codecs
import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, AnyStr

from forensics.sources.files.faults import FileFault, NotEvidence
from forensics.sources.files.tally import Tally

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# pzstd starts with a skippable frame, which is the third.
_READERS: dict[bytes, Callable[[Any], io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"\x28\xb5\x2f\xfd": zstd.ZstdFile,
    b"\x50\x2a\x4d\x18": zstd.ZstdFile,
}
_MOST_LAYERS = 3
# All that came before has passed its checksum, and what follows is padding or a scrap.
_AFTER_THE_LAST_MEMBER = re.compile("Not a gzipped file|Unknown frame descriptor")
_ARCHIVE = re.compile(rb"PK\x03\x04|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|.{257}ustar[\0 ]", re.DOTALL)
# The NUL bytes that log rotation leaves, which would pass for UTF-16 or UTF-32.
_HOLE = re.compile(rb"\0{3,}|^\0+(?=[\n -~]{2})")
_BLOCK = 1 << 16
# Colour from jq, yq or kubecolor, a BOM where files were joined, the hole that log rotation
# leaves and DOS's end mark. Neither JSON nor YAML allows them where these match.
_DEBRIS = re.compile("\x1b\\[[0-9;]*[mK]|^\ufeff+|^\0+|(?<!\0)\0++$|^\x1a$", re.MULTILINE)
BINARY = "is a binary file. Give JSON or YAML, plain or with gzip or zstd."


class Text:
    """Iterates over blocks that end at a line's end, unless the line is very long."""

    def __init__(self, chunks: Iterator[bytes], tally: Tally) -> None:
        self._chunks, self._tally = chunks, tally
        #: The compressed data or the encoding ended early. Known once all is read.
        self.cut = False

    def __iter__(self) -> Iterator[str]:
        rest = ""
        for decoded in self._decoded():
            text = rest + decoded
            end = text.rfind("\n") + 1 or (len(text) if len(text) > _BLOCK else 0)
            rest = text[end:]
            if end:
                yield _clean(text[:end])
        yield _clean(rest)

    def _decoded(self) -> Iterator[str]:
        head, chunks = self._unpacked()
        if _ARCHIVE.match(head):
            raise NotEvidence(
                "is an archive. Unpack it and give the folder; gzip and zstd are read as they are."
            )
        encoding = json.detect_encoding(_HOLE.sub(b"", head)).removesuffix("-sig")
        decoder = codecs.getincrementaldecoder(encoding)()
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        for chunk in chunks:
            try:
                text = decoder.decode(chunk)
            except UnicodeError:
                if encoding.endswith(("-le", "-be")) and not self._tally.forms:
                    raise NotEvidence(BINARY) from None
                if encoding != "utf-8":
                    raise FileFault(f"is damaged {encoding.upper()}. Save it as UTF-8.") from None
                self._tally.warn(
                    "It is not all UTF-8, so other bytes were read as Windows-1252. If accented "
                    "text looks wrong, save it as UTF-8."
                )
                decoder.errors = "forensics.windows-1252"
                text = decoder.decode(chunk)
            yield newlines.decode(text)
        self.cut |= bool(decoder.getstate()[0])
        yield newlines.decode("", final=True)

    def _unpacked(self) -> tuple[bytes, Iterator[bytes]]:
        chunks = self._chunks
        for _ in range(_MOST_LAYERS + 1):
            head, chunks = peek(chunks, 512, b"")
            reader = next((r for magic, r in _READERS.items() if head.startswith(magic)), None)
            if reader is None:
                return head, chunks
            chunks = self._decompressed(reader(io.BufferedReader(_Joined(chunks))))
        raise FileFault(f"is compressed more than {_MOST_LAYERS} times over. Unpack it first.")

    def _decompressed(self, stream: io.BufferedIOBase) -> Iterator[bytes]:
        try:
            # `read` would drop what it has gathered when it comes to a cut.
            yield from iter(lambda: stream.read1(_BLOCK), b"")
        except EOFError:
            self.cut = True
        except (gzip.BadGzipFile, zlib.error, zstd.ZstdError) as error:
            self.cut = True
            if not _AFTER_THE_LAST_MEMBER.search(str(error)):
                raise FileFault(
                    "holds damaged compressed data. Copy it again, in binary mode."
                ) from None


class _Joined(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._rest or next(self._chunks, b"")
        size = min(len(data), len(buffer))
        buffer[:size], self._rest = data[:size], data[size:]
        return size


def peek(pieces: Iterator[AnyStr], size: int, head: AnyStr) -> tuple[AnyStr, Iterator[AnyStr]]:
    """At least `size` of the start if there is that much, and then everything again."""
    while len(head) < size and (piece := next(pieces, None)) is not None:
        head += piece
    return head, chain([head], pieces)


def _clean(text: str) -> str:
    return _DEBRIS.sub("", text) if any(mark in text for mark in "\x1b\ufeff\0\x1a") else text


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Byte by byte, since a guess at the whole file would garble the UTF-8 in a mixed one."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("forensics.windows-1252", _as_windows_1252)
