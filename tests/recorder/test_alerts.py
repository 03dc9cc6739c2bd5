"""The shortcut that keeps live findings cheap must not lose any."""

from queue import SimpleQueue
from unittest.mock import Mock

import pytest

from forensics.analysis.findings.explain import explain
from forensics.api.evidence import open_history, open_recording
from forensics.evidence.timing import STREAM_SKEW
from forensics.kube.times import from_datetime
from forensics.reconcilers.estate import Estate
from forensics.reconcilers.registry import BUILT_IN
from forensics.recorder.alerts import Alerts
from forensics.recorder.explainer import Explained, explain_object
from forensics.recorder.suspects import Suspects
from tests.support.cli import RECORDINGS
from tests.support.stories import version

INCIDENTS = sorted(RECORDINGS.glob("*.rec"))


@pytest.mark.parametrize("path", INCIDENTS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_version_that_undoes_an_edit_is_suspected(path):
    with open_recording(path) as view:
        rows = list(view.tables.observations())
        managed = {member for row in rows for member in Estate(view, BUILT_IN).members(row)}
        suspects = Suspects(BUILT_IN, managed.__contains__)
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
    stamps, data, suspects = {}, {"a": 0, "b": 0}, Suspects(BUILT_IN, lambda _: False)

    def write(number, manager, key):
        stamps[manager], data[key] = f"2027-01-01T00:00:{number:02}Z", number
        entries = [{"manager": name, "time": stamp} for name, stamp in stamps.items()]
        seen = version(number=number, metadata={"managedFields": entries}, data=dict(data))
        return suspects.could_undo(seen, has_past=False)

    writes = ["maker a", "first a", "second b", "first a", "second b", "second a"]
    assert [write(n, *w.split()) for n, w in enumerate(writes, 1)] == [False] * 5 + [True]


def test_a_finding_waits_for_its_evidence_and_is_reported_once():
    with open_history(RECORDINGS / "turned-back-on.rec") as view:
        revert = explain(Estate(view, BUILT_IN)).reverts[0]
        identity, moment = revert.object.identity, from_datetime(revert.revert.time)
        explainer, listener = Mock(results=SimpleQueue()), Mock()
        alerts = Alerts(0, explainer, listener)
        alerts.changed(identity, moment)
        alerts.step(moment + STREAM_SKEW - 1)
        explainer.submit.assert_not_called()

        def answer(jobs):
            (job,) = jobs
            found = explain_object(Estate(view, BUILT_IN), *job[:3])
            explainer.results.put([Explained(identity, found, 0)])

        explainer.submit.side_effect = answer
        alerts.step(moment + STREAM_SKEW)
        assert explainer.submit.call_count == 1
        alerts.changed(identity, moment)
        alerts.finish()
    assert explainer.submit.call_count == 2
    reported = [each.id for call in listener.findings.mock_calls for each in call.args[0].reverts]
    assert reported.count(revert.id) == 1 and alerts.reverts == len(reported)
