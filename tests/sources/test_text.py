"""Compression and encodings, at their edges."""

import gzip
import zlib

import pytest
import zstandard

from forensics.sources.files.faults import FileFault, NotEvidence
from forensics.sources.files.tally import Tally
from forensics.sources.files.text import Text

LOG = "".join(f'{{"n": {n * 7919 % 1009}, "by": "José"}}\n' for n in range(400))
RAW = LOG.encode()
SKIPPABLE = b"\x50\x2a\x4d\x18\x04\0\0\0size"


def read(data, size=1 << 16):
    tally = Tally()
    text = Text((data[at : at + size] for at in range(0, len(data), size)), tally)
    return "".join(text), text.cut, tally.warnings


@pytest.mark.parametrize("size", [1, 1 << 16])
@pytest.mark.parametrize(
    "data",
    [
        pytest.param(gzip.compress(b"") + b"\0" * 9 + gzip.compress(RAW) + b"\0", id="padded"),
        pytest.param(SKIPPABLE + zstandard.compress(RAW), id="pzstd"),
        pytest.param(gzip.compress(zstandard.compress(LOG.encode("utf-16-le"))), id="nested"),
        *(pytest.param(b"\0" * n + RAW, id=f"hole of {n}") for n in (1, 2, 3, 511, 70_000)),
    ],
)
def test_the_same_text_comes_out_however_the_bytes_arrive(data, size):
    assert read(data, size) == (LOG, False, [])


def test_all_that_a_cut_archive_still_holds_is_read():
    packed = gzip.compress(RAW)
    for end in range(2, len(packed), 13):
        held = zlib.decompressobj(31).decompress(packed[:end]).decode(errors="ignore")
        assert read(packed[:end]) == (held, True, [])


@pytest.mark.parametrize(
    "data", [gzip.compress(RAW) + b"\x1f", zstandard.compress(RAW) + b"\0" * 512], ids=["gz", "zst"]
)
def test_a_scrap_after_the_last_whole_member_counts_as_a_cut(data):
    assert read(data) == (LOG, True, [])


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_an_endless_archive_is_read_as_it_comes(pack):
    assert next(iter(Text(iter(lambda: pack(RAW), None), Tally()))).startswith(LOG[:100])


def test_a_late_windows_byte_leaves_the_utf_8_around_it_alone():
    text, _, (warning,) = read(RAW * 20 + "5 €\n".encode("cp1252") + RAW)
    assert text == f"{LOG * 20}5 €\n{LOG}" and "Windows-1252" in warning


def test_bytes_that_only_start_like_utf_16_are_a_binary_file_and_with_a_bom_damage():
    with pytest.raises(NotEvidence, match="binary"):
        read(b"\0\x01\0\0" + b"\xdc" * 8)
    with pytest.raises(FileFault, match="damaged UTF-16"):
        read(LOG.encode("utf-16") + b"\xdc\xdc\xdc\xdc")
