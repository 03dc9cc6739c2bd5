"""The shortcut that keeps live findings cheap must not lose any."""

import pytest

from forensics.analysis.findings.explain import explain
from forensics.api.evidence import open_history, open_recording
from forensics.evidence.timing import STREAM_SKEW
from forensics.kube.times import from_datetime
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import BUILT_IN
from forensics.recorder.alerts import Alerts
from forensics.recorder.suspects import Suspects
from tests.support.cli import RECORDINGS, ROOT
from tests.support.versions import version

CORPUS = sorted((ROOT.parent / "shared" / "corpus").glob("*/watch.jsonl.gz"))
INCIDENTS = [*sorted(RECORDINGS.glob("*.rec")), *CORPUS]


@pytest.mark.parametrize("path", INCIDENTS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_version_that_undoes_an_edit_is_suspected(path):
    with open_recording(path) as view:
        rows = list(view.tables.observations())
        managed = {member for row in rows for member in Estate(view, BUILT_IN).members(row)}
        suspects = Suspects(managed.__contains__)
        suspected = {
            (row.identity, row.resource_version)
            for row in rows
            if suspects.could_undo(row, has_past=False)
        }
        found = explain(Estate(view, BUILT_IN), fixes=False)
    undoings = [(f.object, f.revert) for f in (*found.reverts, *found.overwrites)]
    undoings += [(fight.object, fight.rounds[-1]) for fight in found.fights]
    assert {(ref.identity, write.resource_version) for ref, write in undoings} <= suspected
    assert len(suspected) < len(rows) / 2


def test_managers_that_keep_to_their_own_fields_are_not_suspected():
    stamps, data, suspects = {}, {"a": 0, "b": 0}, Suspects(lambda _: False)

    def write(number, manager, key):
        stamps[manager], data[key] = f"2027-01-01T00:00:{number:02}Z", number
        entries = [{"manager": name, "time": stamp} for name, stamp in stamps.items()]
        seen = version(number=number, metadata={"managedFields": entries}, data=dict(data))
        return suspects.could_undo(seen, has_past=False)

    writes = ["maker a", "first a", "second b", "first a", "second b", "second a"]
    assert [write(n, *w.split()) for n, w in enumerate(writes, 1)] == [False] * 5 + [True]


def test_a_finding_waits_for_its_evidence_and_is_reported_once():
    for path in INCIDENTS:
        with open_history(path) as view:
            if not (reverts := explain(Estate(view, BUILT_IN)).reverts):
                continue
            identity, moment = reverts[0].object.identity, from_datetime(reverts[0].revert.time)
            alerts, reported = Alerts(0, print), []
            alerts.changed(identity, moment)
            assert not alerts.due(moment + STREAM_SKEW - 1) and alerts.due(
                moment + STREAM_SKEW
            ) == [identity]
            for _ in range(2):
                alerts.changed(identity, moment)
                reported += alerts.explain(
                    Estate(view, BUILT_IN), [identity], moment + STREAM_SKEW
                ).reverts
            assert [revert.id for revert in reported].count(reverts[0].id) == 1
            return
    pytest.fail("No recording has a revert")


def test_an_object_that_cannot_be_analysed_does_not_end_the_recording(monkeypatch):
    monkeypatch.delenv("FORENSICS_DEBUG", raising=False)
    notices = []
    alerts = Alerts(0, notices.append)
    for _ in range(2):
        with alerts.guarded(version().identity):
            raise KeyError("a value")
    assert len(notices) == 1 and "ConfigMap/web" in notices[0] and "a value" not in notices[0]
