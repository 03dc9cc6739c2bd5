import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forensics.evidence.observations import Access, Coverage, EventType, Gap
from forensics.kube.identity import CONFIG_MAP
from forensics.recording import file, integrity, retention
from forensics.recording.retention import Retention, prune, used_bytes
from forensics.recording.tables import Tables
from forensics.recording.view import RecordingView
from forensics.recording.writer import RecordingWriter
from tests.support.objects import moment
from tests.support.stories import version

NAMES = ["a", "b", "c"]


def state(db, second):
    found = RecordingView(db).at(moment(second)).find(CONFIG_MAP)
    return [observation.object for observation in found]


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(NAMES), st.integers(0, 5)), max_size=30), st.data())
def test_every_moment_from_the_cut_on_reads_as_before(writes, data):
    with file.scratch() as db, pytest.MonkeyPatch.context() as patch:
        patch.setattr(retention, "_SLICE", 4)
        writer, lives = RecordingWriter(db), dict.fromkeys(NAMES, 0)
        for number, (name, value) in enumerate(writes, 1):
            type = EventType.MODIFIED if value else EventType.DELETED
            uid = {"uid": f"{name}-{lives[name]}"}
            writer.add(version(name, number, type=type, metadata=uid, data={"value": value}))
            lives[name] += not value
        cut = data.draw(st.integers(0, len(writes)))
        moments = range(cut + 1, len(writes) + 2)
        before = [state(db, second) for second in moments]
        for step, _ in enumerate(prune(writer, moment(cut) + 1)):
            writer.add(version("late", 1000 + step, kind="Service"))
            assert all(row.object for row in Tables(db).observations())
            assert integrity.first_damage(db) is None
        assert [state(db, second) for second in moments] == before
        rows = list(Tables(db).observations())
        assert min(row.moment for row in rows) > moment(cut)
        census = RecordingView(db).census()
        assert census.observations == len(rows)
        assert sum(census.kinds.values()) == len({row.uid for row in rows})


def test_coverage_and_gaps_are_trimmed(writer):
    for start, end in ((0, 3), (4, 8), (5, 20)):
        writer.add(Coverage("lab", CONFIG_MAP, "", Access.WATCHED, moment(start), moment(end)))
        writer.add(Gap("lab", None, "", moment(start), moment(end), "a reason"))
    list(prune(writer, moment(6)))
    tables = Tables(writer.db)
    for spans in (tables.coverage(), tables.gaps()):
        assert [(span.start, span.end) for span in spans] == [(moment(6), moment(20))]


def test_half_dropped_history_lies_in_a_gap(writer, monkeypatch):
    monkeypatch.setattr(retention, "_SLICE", 3)
    for number in range(1, 13):
        writer.add(version(number=number, data={"value": number}))
    torn = 0
    for _ in prune(writer, moment(11)):
        left = [int(row.resource_version) for row in Tables(writer.db).observations()]
        if len(left) != 13 - left[0]:
            torn += 1
            (gap,) = Tables(writer.db).gaps()
            assert gap.start <= moment(1) and gap.end == moment(11)
    assert torn and left == [10, 11, 12] and not Tables(writer.db).gaps()


def test_max_size_shrinks_the_file_and_keeps_the_newest(writer, monkeypatch):
    monkeypatch.setattr(retention, "now", lambda: moment(1000))
    noise, notices = random.Random(1), []
    for number in range(1, 401):
        writer.add(version(f"map-{number % 5}", number, data={"x": noise.randbytes(5000).hex()}))
    assert used_bytes(writer.db) > 2_000_000
    Retention(writer, None, 1_000_000, notices.append).step(to_the_end=True)
    assert 600_000 < used_bytes(writer.db) < 1_000_000
    assert writer.db.execute("PRAGMA freelist_count").fetchone() == (0,)
    assert [row.resource_version for row in Tables(writer.db).observations()][-1] == "400"
    assert not notices


def test_a_size_that_the_state_alone_exceeds_is_reported_and_no_object_is_lost(writer, monkeypatch):
    monkeypatch.setattr(retention, "now", lambda: moment(1000))
    noise, notices = random.Random(1), []
    for number in range(1, 201):
        writer.add(version(f"map-{number}", number, data={"x": noise.randbytes(5000).hex()}))
    keeper = Retention(writer, None, 500_000, notices.append)
    for _ in range(30):
        keeper.step(to_the_end=True)
    assert len(state(writer.db, 1000)) == 200
    assert len(notices) == 1 and "--max-size" in notices[0]
