"""Changes and findings as CSV and Parquet."""

import csv
import io
import sys

import pytest

from forensics.api.export import export
from forensics.api.import_ import import_files
from forensics.api.replay import replay
from forensics.errors import UsageError
from tests.support import saved
from tests.support.answers import SHIPPED, exported, shipped
from tests.support.saved import deployment, lines, save


def rows(recording, **options):
    return list(csv.DictReader(io.StringIO(exported(recording, format="csv", **options).decode())))


def test_each_change_is_a_row_with_its_writer(tmp_path):
    found = rows(save(tmp_path, lines(saved.audit_log())))
    columns = ("change", "field", "old_value", "new_value", "manager", "username")
    assert [tuple(row[name] for name in columns) for row in found] == [
        ("created", "", "", "", "creator", "bob"),
        ("changed", "spec.replicas", "3", "5", "kubectl-patch", "alice"),
        ("changed", "spec.replicas", "5", "3", "kubectl-edit", "bob"),
    ]


@pytest.mark.parametrize("recording", SHIPPED, ids=lambda path: path.stem)
def test_the_table_and_replay_agree_on_what_was_created(recording):
    in_replay = {s.object.uid for s in replay(recording).steps if s.action == "created"}
    assert {row["uid"] for row in rows(recording) if row["change"] == "created"} == in_replay


def test_an_object_that_was_only_listed_was_not_created():
    assert "created" not in {row["change"] for row in rows(shipped("turned-back-on"))}


def test_null_absent_and_text_stay_apart(tmp_path):
    history = [deployment(n, value) for n, value in enumerate((1, "1", None, -1, 0), 1)]
    del history[-1]["spec"]["replicas"]
    found = rows(save(tmp_path, lines(map(saved.event, history))))
    assert [row["new_value"] for row in found] == ['"1"', "null", "-1", ""]


@pytest.mark.parametrize(
    ("manager", "cell"),
    [
        *((text, f"'{text}") for text in ("=1+1", "+cmd|' /C calc'!A0", "-1+2", "@SUM(1)", " =1")),
        ('a",b;=1', 'a",b;=1'),
        ("\t=1\n\x1b[2J", "\\t=1\\n\\x1b[2J"),
    ],
)
def test_other_peoples_text_stays_text(tmp_path, manager, cell):
    history = [deployment(1, 1), deployment(2, 2, manager)]
    assert rows(save(tmp_path, lines(map(saved.event, history))))[-1]["manager"] == cell


def test_a_secrets_values_are_in_no_row(tmp_path):
    stream = lines(saved.event(saved.secret(n, f"{saved.CANARY}{n}")) for n in (1, 2))
    (row,) = rows(save(tmp_path, stream))
    assert row["field"] == "stringData.k" and saved.CANARY not in str(row)


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_duckdb_queries_across_two_recordings(tmp_path, format):
    duckdb = pytest.importorskip("duckdb")
    pytest.importorskip("pyarrow")
    again = [deployment(4, 8), deployment(5, 3, "kubectl-edit")]
    more = list(map(saved.audit_event, again, ("alice", "bob")))
    for cluster, log in (("east", saved.audit_log()), ("west", saved.audit_log() + more)):
        recording, folder = tmp_path / f"{cluster}.rec", tmp_path / cluster
        import_files(recording, [save(tmp_path, lines(log))], cluster=cluster)
        export(recording, folder, format=format)
    answer = duckdb.sql(f"""
        SELECT recording, cluster, c.username, count(*), sum(f.lasted_seconds),
            max(epoch(f.revert_at) - epoch(c.observed_at))
        FROM '{tmp_path}/*/findings.{format}' f
        JOIN '{tmp_path}/*/changes.{format}' c USING (recording, cluster, uid, field)
        WHERE f.finding = 'revert' AND c.resource_version = f.edit_resource_version
        GROUP BY ALL ORDER BY 1""").fetchall()
    assert answer == [
        ("east.rec", "east", "alice", 1, 1, 1),
        ("west.rec", "west", "alice", 2, 2, 1),
    ]


def test_parquet_without_its_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    log = save(tmp_path, lines(saved.audit_log()))
    with pytest.raises(UsageError, match=r"gitops-forensics\[parquet\]"):
        export(log, tmp_path / "changes.parquet")
    assert [*tmp_path.iterdir()] == [log]
