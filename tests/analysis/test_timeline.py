"""Which steps a replay has."""

import pytest

from forensics.api.replay import replay
from forensics.errors import UsageError
from forensics.render.replay.text import Pace, write_replay
from tests.support.answers import printed, shipped
from tests.support.examples import appset
from tests.support.stories import APPSET


def test_noise_is_hidden_but_counted_and_steps_keep_their_numbers():
    quiet, noisy = (replay(shipped("three-loops"), noise=noise) for noise in (False, True))
    assert len(noisy.steps) == len(quiet.steps) + quiet.hidden == quiet.scope.observations
    assert [s.number for s in quiet.steps] == [s.number for s in noisy.steps if not s.noise]
    assert not [c for step in quiet.steps for c in step.changes if c.field.startswith("status")]
    assert [c for step in noisy.steps for c in step.changes if c.field.startswith("status")]
    assert [step.time for step in noisy.steps] == sorted(step.time for step in noisy.steps)


def test_steps_cite_their_findings():
    timeline = replay(shipped("turned-back-on"))
    (revert,) = timeline.findings.reverts
    assert [(s.edits, s.undoes) for s in timeline.steps] == [
        ([], []),
        ([revert.id], []),
        ([], [revert.id]),
    ]


def test_what_existed_before_the_recording_is_credited_to_nobody():
    seen = [
        s for s in replay(shipped("turned-back-on"), noise=True).steps if s.action == "first seen"
    ]
    assert seen
    assert not any(step.writer.manager for step in seen)


def test_an_object_brings_what_governs_it():
    timeline = replay(shipped("template-fix"), "app/search-prod")
    assert {step.object.name for step in timeline.steps} == {"search-prod", "search"}


def test_a_window_keeps_the_edit_of_a_revert_inside_it():
    recording = shipped("turned-back-on")
    (revert,) = replay(recording).findings.reverts
    versions = [step.resource_version for step in replay(recording, since=revert.revert.time).steps]
    assert versions == [revert.edit.resource_version, revert.revert.resource_version]
    with pytest.raises(UsageError, match="--since is after --until"):
        replay(recording, since=revert.revert.time, until=revert.edit.time)


def test_empty_values_that_a_controller_adds_to_a_list_are_noise(story):
    parent = appset(story, "shop")
    story.set(parent, {"spec.generators": [{"git": {"revision": "a"}}]})
    for manager, generator in (
        (APPSET, {"revision": "a", "template": {"spec": {"project": ""}}}),
        (APPSET, {"revision": "b"}),
        ("kubectl-edit", {"revision": "b", "values": {}}),
    ):
        story.wait(2).set(parent, {"spec.generators": [{"git": generator}]}, manager)
    steps = replay(story.save(), noise=True).steps[-3:]
    assert [step.noise for step in steps] == [True, False, False]
    assert "spec.generators" in [change.field for change in steps[0].changes]
    assert "spec.generators" not in printed(
        write_replay, replay(shipped("recreated-parent")), Pace()
    )
