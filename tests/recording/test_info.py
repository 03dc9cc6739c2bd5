"""`info` counts what is there, and `--integrity` finds what is damaged."""

import random
import sqlite3
from contextlib import closing, suppress
from functools import partial

import pytest

from forensics.api.explain import explain
from forensics.api.import_ import import_files
from forensics.api.info import info
from forensics.errors import ForensicsError, RecordingError
from forensics.evidence.observations import Access, Coverage
from forensics.kube.identity import SECRET
from forensics.kube.times import parse_time
from forensics.recording import file
from forensics.recording.writer import RecordingWriter
from tests.support import saved
from tests.support.answers import exported
from tests.support.cli import forensics, forensics_json
from tests.support.objects import stamp
from tests.support.saved import lines, save
from tests.support.stories import version


@pytest.fixture
def recording(tmp_path):
    path = tmp_path / "x.rec"
    failed = {"observedAt": stamp(4), "type": "ERROR", "object": {"code": 410}}
    stream = [*saved.stream(), failed, saved.event(saved.secret(), 9)]
    files = [save(tmp_path, lines(stream), "watch"), save(tmp_path, lines(saved.audit_log()))]
    import_files(path, files, cluster="prod")
    return path


def damage(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


def test_it_gives_span_clusters_kinds_counts_and_gaps(recording):
    result = forensics_json("info", recording)
    assert (result["start"], result["end"]) == (stamp(1), stamp(9))
    assert (result["clusters"], result["formatVersion"]) == (["prod"], 1)
    assert (result["observations"], result["objects"], result["auditWrites"]) == (7, 2, 3)
    assert [(k["kind"], k["observations"]) for k in result["kinds"]] == [
        ("Deployment", 6),
        ("Secret", 1),
    ]
    assert [(gap["start"], gap["end"]) for gap in result["gaps"]] == [(stamp(3), stamp(9))]
    assert result["integrity"] is None


def test_the_text_fits_a_narrow_terminal_and_says_what_was_not_checked(recording):
    text = forensics("info", recording.name, cwd=recording.parent).stdout
    assert "integrity not checked" in text and "expired (410)" in " ".join(text.split())
    assert max(map(len, text.splitlines())) <= 80


def test_a_sound_recording_is_intact(recording):
    integrity = info(recording, integrity=True).integrity
    assert (integrity.intact, integrity.checked_rows) == (True, 10)


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("UPDATE observations SET body = substr(body, 1, 30) WHERE id = 3", "body is damaged"),
        ("UPDATE observations SET body = 7 WHERE id = 3", "body is damaged"),
        ("UPDATE observations SET base = 3 WHERE id = 3", "body is damaged"),
        ("UPDATE observations SET base = NULL WHERE id = 3", "body is damaged"),
        ("UPDATE observations SET body = x'00' WHERE id = 2", "change to a damaged row"),
        ("UPDATE observations SET resource_version = '8' WHERE id = 3", "resourceVersion"),
        ("UPDATE observations SET generation = 8 WHERE id = 3", "generation"),
        ("UPDATE observations SET type = 77 WHERE id = 3", "type"),
        ("UPDATE observations SET substance = 1 WHERE id = 3", "digest"),
        ("UPDATE observations SET object = 99 WHERE id = 3", "object is lost"),
        ("UPDATE objects SET name = 'other' WHERE id = 1", "name"),
        ("UPDATE writes SET body = x'00' WHERE id = 3", "body is damaged"),
        ("UPDATE writes SET name = 'other' WHERE id = 3", "disagree"),
    ],
)
def test_a_damaged_row_is_reported(recording, statement, problem):
    damage(recording, statement)
    integrity = info(recording, integrity=True).integrity
    assert not integrity.intact
    assert [problem in found.problem for found in integrity.damage if found.row == 3] == [True]


def test_a_lost_row_is_reported(recording):
    damage(recording, "DELETE FROM observations WHERE id = 7")
    assert "missing" in info(recording, integrity=True).integrity.damage[0].problem


def test_damage_is_named_and_fails_the_command(recording):
    damage(recording, "UPDATE observations SET body = x'00' WHERE id = 4")
    done = forensics("info", recording, "--integrity", status=2)
    assert "row 4 (Secret/db -n shop" in done.stdout and "is damaged" in done.stderr


def test_a_flipped_bit_in_a_body_never_gives_wrong_bytes(recording):
    original, expected, chance = recording.read_bytes(), exported(recording), random.Random(7)
    with closing(sqlite3.connect(recording)) as db:
        query = "SELECT body FROM observations UNION ALL SELECT body FROM writes"
        bodies = [body for (body,) in db.execute(query)]
    caught = 0
    for body in bodies * 6:
        flipped = bytearray(original)
        flipped[original.index(body) + chance.randrange(len(body))] ^= 1 << chance.randrange(8)
        recording.write_bytes(flipped)
        if info(recording, integrity=True).integrity.intact:
            assert exported(recording) == expected
        else:
            caught += 1
            with pytest.raises(RecordingError, match="damaged"):
                exported(recording)
    assert caught > 50


def test_any_page_may_be_lost(recording):
    original = recording.read_bytes()
    for start in range(2 * 4096, len(original), 4096):
        recording.write_bytes(original[:start] + b"\xa5" * 4096 + original[start + 4096 :])
        try:
            assert not info(recording, integrity=True).integrity.intact
        except RecordingError as error:
            assert "damaged" in str(error)


UNSEAL = "DELETE FROM meta WHERE key LIKE 'seal:%'"


@pytest.fixture
def watched(recording):
    with file.writing(recording) as db:
        span = Access.WATCHED, parse_time(stamp(1)), parse_time(stamp(9))
        RecordingWriter(db).add(Coverage("prod", SECRET, "", *span))
    return recording


def damaged_tables(path):
    return {found.table for found in info(path, integrity=True).integrity.damage}


@pytest.mark.parametrize(
    ("statement", "table"),
    [
        ("UPDATE observations SET moment = moment - 1 WHERE id = 2", "observations"),
        ("UPDATE gaps SET end = end - 1", "gaps"),
        ("DELETE FROM gaps", "gaps"),
        ("UPDATE coverage SET start = start - 1", "coverage"),
        ("UPDATE coverage SET access = 'forbidden'", "coverage"),
    ],
)
def test_a_possible_but_wrong_value_is_found_also_after_more_is_added(watched, statement, table):
    damage(watched, statement)
    assert damaged_tables(watched) == {table}
    more = save(watched.parent, lines([saved.event(saved.deployment(4, 1))]), "more")
    import_files(watched, [more])
    assert damaged_tables(watched) == {table}


@pytest.mark.parametrize(
    ("statement", "table"),
    [
        ("UPDATE observations SET moment = moment + 1e10 WHERE id = 2", "observations"),
        ("UPDATE gaps SET end = start - 1", "gaps"),
        ("UPDATE coverage SET end = 1e18", "coverage"),
        ("UPDATE coverage SET access = 'x'", "coverage"),
    ],
)
def test_without_checksums_it_says_so_and_finds_what_is_impossible(watched, statement, table):
    assert info(watched, integrity=True).integrity.sealed
    damage(watched, UNSEAL)
    assert "no checksum" in info(watched, integrity=True).notes[-1]
    damage(watched, statement)
    assert damaged_tables(watched) == {table}


def test_what_an_earlier_release_added_is_no_damage(watched):
    with closing(sqlite3.connect(watched)) as db, db:
        RecordingWriter(db).add(version(number=77))
    integrity = info(watched, integrity=True).integrity
    assert (integrity.intact, integrity.sealed) == (True, False)


@pytest.mark.parametrize("value", ["'text'", "x'ff'", "9e18", "-1"])
def test_no_value_in_any_column_is_called_a_bug(watched, value):
    original = watched.read_bytes()
    with closing(sqlite3.connect(watched)) as db:
        query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        columns = db.execute(f"{query} WHERE t.type = 'table'").fetchall()
    for table, column in columns:
        (copy := watched.with_name(f"{table}-{column}.rec")).write_bytes(original)
        with suppress(sqlite3.IntegrityError):
            damage(copy, f'UPDATE OR IGNORE {table} SET "{column}" = {value}')
        for command in (explain, exported, partial(info, integrity=True)):
            with suppress(ForensicsError):
                command(copy)


@pytest.mark.parametrize("number", [1, 2])
def test_secrets_that_were_written_between_two_keys_are_named(recording, number):
    later = saved.event(saved.secret(number, "other" if number > 1 else saved.CANARY), 20)
    import_files(recording, [save(recording.parent, lines([later]), "later")])
    for notes in (info(recording).notes, explain(recording).scope.notes):
        assert any("Secret/db cannot be compared" in note for note in notes) == (number > 1)
