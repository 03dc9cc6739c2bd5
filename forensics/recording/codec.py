"""Bodies as zstd frames, each compressed against an earlier row that it names as its base."""

import sqlite3
from collections.abc import Hashable

import zstandard

from forensics.errors import RecordingError
from forensics.recording.recent import Recent

#: How many rows may start their chains from one row that has no base.
_ANCHOR_USES = 128
_LEVEL = 3
_BYTES_KEPT = 8 << 20


class DamagedRowError(RecordingError):
    def __init__(self, table: str, row: int) -> None:
        super().__init__(
            f"Row {row} of the recording's {table} is damaged. "
            "Run `forensics info --integrity` on it to see what is affected."
        )


def _dictionary(base: bytes | None) -> zstandard.ZstdCompressionDict | None:
    if base is None:
        return None
    return zstandard.ZstdCompressionDict(base, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def compressor(base: bytes | None = None) -> zstandard.ZstdCompressor:
    # Without the checksum, decoding against the wrong base can return wrong bytes silently.
    return zstandard.ZstdCompressor(_LEVEL, _dictionary(base), write_checksum=True)


class Anchors:
    """For each kind, a row without a base, against which other objects start their chains."""

    def __init__(self) -> None:
        self._plain = compressor()
        self._by_kind: dict[Hashable, tuple[int, zstandard.ZstdCompressor, int]] = {}

    def encode(self, kind: Hashable, raw: bytes) -> tuple[int | None, bytes]:
        """The base and the frame. With no base, `set` the row once it is stored."""
        if kind not in self._by_kind or self._by_kind[kind][2] >= _ANCHOR_USES:
            return None, self._plain.compress(raw)
        base, against, uses = self._by_kind[kind]
        self._by_kind[kind] = base, against, uses + 1
        return base, against.compress(raw)

    def set(self, kind: Hashable, row: int, raw: bytes) -> None:
        self._by_kind[kind] = row, compressor(raw), 0


def decompress(frame: bytes, base: bytes | None, table: str, row: int) -> bytes:
    try:
        if not zstandard.get_frame_parameters(frame).has_checksum:
            raise DamagedRowError(table, row)
        return zstandard.ZstdDecompressor(_dictionary(base)).decompress(frame)
    except (zstandard.ZstdError, TypeError, MemoryError) as error:
        raise DamagedRowError(table, row) from error


class Bodies:
    """Reads observations' bodies, following each row's bases."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._recent: Recent[bytes] = Recent(_BYTES_KEPT)

    def read(self, row: int) -> bytes:
        chain: list[tuple[int, bytes]] = []
        link: int | None = row
        raw = None
        while link is not None and (raw := self._recent.get(link)) is None:
            found = self._db.execute(
                "SELECT base, body FROM observations WHERE id = ?", (link,)
            ).fetchone()
            if found is None or not (
                found[0] is None or (isinstance(found[0], int) and found[0] < link)
            ):
                raise DamagedRowError("observations", link)
            chain.append((link, found[1]))
            link = found[0]
        for number, frame in reversed(chain):
            raw = decompress(frame, raw, "observations", number)
            self._recent.keep(number, raw, len(raw))
        assert raw is not None
        return raw
