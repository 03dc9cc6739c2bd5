"""What was released keeps working. Never remake a sample, or cut a line of `surface.txt`."""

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
FORMAT_2 = Path(__file__).with_name("format-2.rec")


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


def test_a_recording_of_format_2_opens_whole():
    """Two runs in the lab: a revert before the first, one between them, and one in the second."""
    with open_recording(FORMAT_2) as view:
        evidence = list(view.tables.everything())
        versions = [
            (v.identity[:], v.type, v.source, v.time, v.recalled_at, v.object)
            for v in evidence
            if isinstance(v, Observation)
        ]
    assert Counter(type(piece).__name__ for piece in evidence) == {
        "Cluster": 1,
        "KindInfo": 62,
        "Coverage": 80,
        "Gap": 1,
        "Horizon": 38,
        "Observation": 79,
    }
    assert hashlib.sha256(canonical_json(versions)).hexdigest()[:16] == "84df5144386350f1"
    info = forensics.info(FORMAT_2, integrity=True)
    assert (info.format_version, info.integrity.intact) == (2, True)
    assert {gap.kind for gap in info.gaps} == {"Event"}
    found = forensics.explain(FORMAT_2)
    assert [(x.mechanism, bool(x.revert.bounds), found.is_earlier(x)) for x in found.reverts] == [
        ("self-heal", True, True),
        ("applicationset", True, False),
        ("applicationset", False, False),
    ]


def test_format_1_takes_a_look_back_and_loses_nothing(tmp_path):
    path = Path(shutil.copy(FORMAT_1, tmp_path))
    forensics.import_files(path, [FORMAT_2])
    info = forensics.info(path, integrity=True)
    assert (info.format_version, info.integrity.intact) == (2, True)
    apart = [x.id for part in (FORMAT_1, FORMAT_2) for x in forensics.explain(part).reverts]
    assert sorted(x.id for x in forensics.explain(path).reverts) == sorted(apart)
