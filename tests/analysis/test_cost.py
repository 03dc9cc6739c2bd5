"""Explaining a whole recording does its work once, and keeps little."""

from collections import Counter

import forensics
from forensics.analysis.findings.explain import explain
from forensics.api.evidence import open_history
from forensics.recording import tables
from forensics.recording.codec import Bodies
from tests.support.stories import Deployed, manifest, settings


def test_the_search_for_sync_loops_decodes_no_version_again(story, monkeypatch):
    for name in map("shop{}".format, range(12)):
        app = Deployed(story, manifest("v1", "ConfigMap", name, data={"mode": "normal"}), name)
        for _ in range(2):
            story.set(app.target, {"data.mode": "debug"})
            app.heal()
    recording, decoded, read = story.save(), Counter(), Bodies.read
    # Room for the versions of one Application and its member, but not for those of all.
    monkeypatch.setattr(tables, "_BYTES_KEPT", 0)
    monkeypatch.setattr(tables, "_FEWEST_KEPT", 20)
    monkeypatch.setattr(Bodies, "read", lambda self, row: decoded.update([row]) or read(self, row))
    with open_history(recording, ()) as view:
        assert len(explain(view, fixes=False).reverts) == 24
    assert set(decoded.values()) == {1}


def reverts_of(story, *values):
    app = Deployed(story, settings(mode="normal"))
    for value in values:
        story.set(app.target, {"data.mode": value})
        app.heal()
    return forensics.explain(story.save()).reverts


def test_findings_hold_their_equal_parts_once(story):
    first, second = reverts_of(story, "debug", "debug")
    assert first.object is second.object and first.chain[0] is second.chain[0]
    assert first.before is second.revert.value and first.chain_end is second.chain_end


def test_values_that_only_python_holds_equal_stay_apart(story):
    values = [1, True, 1.0, [1], [True]]
    assert repr([revert.edit.value.value for revert in reverts_of(story, *values)]) == repr(values)
