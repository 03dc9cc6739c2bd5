"""Findings that the recorder's shortcut or its timing could lose."""

import io
import json

import pytest

from forensics.analysis.findings.explain import explain
from forensics.api.evidence import open_recording
from forensics.evidence.timing import STREAM_SKEW
from forensics.kube.values import ABSENT
from forensics.recording import file
from forensics.render.recorder import RecorderConsole
from forensics.render.terminal import Page
from tests.analysis.properties import Playback, announceable, is_logged
from tests.analysis.test_sync_loops import OPERATOR, _flux_runs, contested, mirrored
from tests.support import examples
from tests.support.answers import SHIPPED
from tests.support.objects import edited
from tests.support.stories import APPSET, ARGO, Deployed, Story, account, generated, settings, web


def announced(story):
    """The IDs that the recorder prints, and what `explain` finds."""
    with file.scratch() as db:
        playback = Playback(db)
        playback.play(story.observations)
    return playback.announced, story.explain()


def test_two_applications_fight_over_an_object_that_neither_lists_as_a_member():
    story = Story()
    apps = [Deployed(story, settings(mode=name), name) for name in ("one", "two")]
    for app in apps * 2:
        app.heal()
    printed, found = announced(story)
    assert [fight.id in printed for fight in found.fights] == [True]


def test_writes_that_no_manager_holds():
    story = Story()
    app = Deployed(story, web())
    story.set(app.target, {"spec.replicas": 0}, "kubectl", subresource="scale")
    story.wait(20).set(app.target, {"spec.replicas": 1}, "kubectl", subresource="scale")
    story.wait(20)
    app.heal()
    printed, found = announced(story)
    assert [revert.id in printed for revert in found.reverts] == [True]


@pytest.mark.parametrize("value", ["normal", ABSENT])
def test_a_revert_minutes_after_a_takeover_is_examined(value):
    story = Story()
    name = examples.by_flux(story, "Kustomization", settings(mode="normal"))
    story.wait(10).set(name, {"data.mode": "debug"})
    taken = edited(story.objects[name], {"metadata.resourceVersion": ABSENT})
    first, *_ = taken["metadata"]["managedFields"]
    entry = first | {"operation": "Apply", "fieldsV1": {"f:data": {"f:mode": {}}}}
    story.wait(200).add(edited(taken, {"metadata.managedFields": [entry]}))
    story.wait(200).set(name, {"data.mode": value}, *examples.flux_writer("Kustomization"))
    with file.scratch() as db:
        suspects = Playback(db)._suspects
    assert [suspects.could_undo(seen, has_past=False) for seen in story.observations][-1]


def test_a_removal_is_announced_when_its_sync_is_reported_late():
    story = Story()
    app = Deployed(story, settings(mode="normal"), policy={"syncOptions": ["Replace=true"]})
    story.wait(10).set(app.target, {"data.extra": "1"})
    start = len(story.wait(10).observations)
    app._apply = lambda: story.set(app.target, {"data.extra": ABSENT}, ARGO)
    app.sync(syncOptions=["Replace=true"])
    story.wait(60).create(web())
    removal = next(v for v in story.observations[start:] if v.identity.kind == "ConfigMap")
    late = [v for v in story.observations[start:] if v.identity.kind == "Application"]
    with file.scratch() as db:
        playback = Playback(db)
        playback.play(story.observations, delayed=dict.fromkeys(late, 3 * STREAM_SKEW))
    (revert,) = story.explain().reverts
    assert (revert.revert.resource_version, playback.announced) == (
        removal.resource_version,
        {revert.id},
    )


def reports(story, started=0):
    with file.scratch() as db:
        playback = Playback(db, started)
        playback.play(story.observations)
    return playback.reports


def console(told, json_lines):
    out = io.StringIO()
    for explanation in told:
        RecorderConsole(Page(out), out, json_lines=json_lines, counts=False).findings(explanation)
    return out.getvalue()


def _flux_loop(story):
    _flux_runs(
        story, "Kustomization", lambda app: story.set(app.target, {"data.mode": "x"}, *OPERATOR)
    )


@pytest.mark.parametrize(
    "play",
    [lambda story: mirrored(story, heals=7), lambda story: contested(story, heals=6), _flux_loop],
    ids=["never stored", "another writer", "flux"],
)
def test_a_sync_loop_is_announced_once(story, play):
    play(story)
    told, [loop] = reports(story), story.explain().sync_loops
    assert [found.id for each in told for found in each.sync_loops] == [loop.id]
    assert console(told, json_lines=False).count("SYNC LOOP") == 1
    lines = map(json.loads, console(told, json_lines=True).splitlines())
    assert [x["finding"]["id"] for x in lines if x["type"] == "sync-loop"] == [loop.id]


def test_a_loop_is_announced_while_it_goes_on(story):
    mirrored(story, heals=7)
    [told] = reports(story)
    assert len(told.sync_loops[0].rounds) == 3


def test_a_mass_deletion_is_announced_as_one(story):
    examples.mass_deletion(story, 30)
    [told] = reports(story)
    applications = {x.id for x in story.explain().deletions if x.object.kind == "Application"}
    assert {found.id for found in told.deletions} == applications
    text = console([told], json_lines=False)
    assert (text.count("DELETED"), "30 Applications" in text) == (1, True)
    lines = console([told], json_lines=True).splitlines()
    assert [json.loads(line)["type"] for line in lines] == ["deletion"] * 30


def test_a_deletion_is_announced_before_the_run_ends(story):
    examples.mass_deletion(story, 2).wait(20).create(web())
    with file.scratch() as db:
        playback = Playback(db)
        playback._alerts.finish = lambda: None
        playback.play(story.observations)
    assert (len(playback.announced), playback._alerts.deletions) == (2, 2)


def test_an_application_that_a_person_deletes_is_not_announced(story):
    story.delete(Deployed(story, settings()).app)
    assert story.explain().deletions
    assert reports(story) == []


def test_a_loop_that_ended_before_the_start_is_not_announced(story):
    app = mirrored(story)
    started = story.wait(1).now
    story.wait(1).set(app.target, {"metadata.labels.a": "1"})
    story.wait(5).set(app.target, {"metadata.labels.a": "2"}, "other")
    assert story.explain().sync_loops
    assert [loop for told in reports(story, started) for loop in told.sync_loops] == []


def test_a_deletion_that_began_before_the_start_is_not_announced(story):
    parent, child = generated(story)
    story.set(parent, {"spec.generators": []})
    started = story.wait(1).now
    story.set(child, {"metadata.deletionTimestamp": story._stamp()}, "")
    story.wait(1).delete(child, account(APPSET), APPSET)
    assert [found.cause for found in story.explain().deletions] == ["removed"]
    assert reports(story, started) == []


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_what_explain_finds_in_a_shipped_recording_is_announced(path):
    with open_recording(path) as recorded, file.scratch() as db:
        playback = Playback(db)
        playback.play([piece for piece in recorded.tables.everything() if not is_logged(piece)])
        found = announceable(explain(playback.view(), fixes=False))
    assert {each.id for each in found} <= playback.announced
