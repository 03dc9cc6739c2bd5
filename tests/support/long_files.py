"""Shows that a long log of reads is never held whole."""

import tracemalloc

from forensics.sources.files import faults, json_text, reader
from forensics.sources.files.inputs import Input
from forensics.sources.files.tally import Tally


def assert_read_piece_by_piece(path, monkeypatch, reads):
    for module in (faults, json_text):
        monkeypatch.setattr(module, "MAX_DOCUMENT", 1 << 20)
    source, tally = Input(path), Tally()
    tracemalloc.start()
    try:
        assert not [*reader.read(source, tally)]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert tally.skipped == {"reads": reads}, tally.skipped
    assert peak < source.size / 3, peak
