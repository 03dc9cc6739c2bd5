"""What was released keeps working. Never remake `format-1.rec`, or cut a line of `surface.txt`."""

import hashlib
import shutil
import sqlite3
from collections import Counter
from pathlib import Path

import pytest

import forensics
from forensics.api.evidence import open_recording
from forensics.evidence.observations import Observation
from forensics.kube.values import canonical_json
from tests.compatibility.surface import promised, surface

FORMAT_1 = Path(__file__).with_name("format-1.rec")


def test_nothing_promised_is_gone():
    assert sorted(promised() - surface()) == []


def test_everything_public_is_promised():
    assert sorted(surface() - promised()) == [], "run `make docs`"


@pytest.mark.parametrize("index_version", [1, 0], ids=["as written", "with an outdated index"])
def test_a_recording_of_format_1_opens_whole(tmp_path, index_version):
    path = Path(shutil.copy(FORMAT_1, tmp_path))
    if index_version != 1:
        db = sqlite3.connect(path, isolation_level=None)
        db.executescript(
            "UPDATE meta SET value = 0; DELETE FROM links; UPDATE observations SET substance = 0"
        )
        db.close()
    before = path.read_bytes()
    with open_recording(path) as view:
        evidence = list(view.tables.everything())
        versions = [
            (v.identity[:], v.type, v.source, v.time, v.object)
            for v in evidence
            if isinstance(v, Observation)
        ]
    assert Counter(type(piece).__name__ for piece in evidence) == {
        "Cluster": 2,
        "KindInfo": 62,
        "Coverage": 24,
        "Gap": 1,
        "Observation": 65,
        "AuditWrite": 12,
    }
    assert hashlib.sha256(canonical_json(versions)).hexdigest()[:16] == "7dcbbf9c00fc6668"
    assert forensics.info(path, integrity=True).integrity.intact
    found = [(revert.mechanism, revert.edit.user) for revert in forensics.explain(path).reverts]
    assert found == [
        ("applicationset", "alice"),
        ("applicationset", "bob"),
        ("applicationset", "bob"),
    ]
    assert path.read_bytes() == before
