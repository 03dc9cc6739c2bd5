"""The promises of `properties`, over the project's recordings and over stories drawn at random."""

import random
from itertools import cycle

import pytest

from forensics.analysis.writes.history import History
from forensics.api.evidence import open_history
from forensics.evidence.observations import Source
from forensics.kube.paths import get, parse_path
from forensics.kube.times import MILLISECOND, format_time
from forensics.kube.values import ABSENT
from forensics.reconcilers import managers
from tests.analysis import properties
from tests.support import examples
from tests.support.answers import sections
from tests.support.cli import RECORDINGS, ROOT
from tests.support.objects import manifest
from tests.support.saved import BODILESS, audit_event, lines, save
from tests.support.stories import APP_CONTROLLER, ARGO, Deployed, Story, account, settings, web

SAVED = sorted([*RECORDINGS.glob("*.rec"), *(ROOT / "tests").rglob("*.rec")])
# Its past was looked back on, so no watch delivered it and no recorder announced it.
SAVED.remove(ROOT / "tests/compatibility/format-2.rec")
MODE = "data.mode"


def watch_and_log(recording, people):
    """Its watch, and a stand-in for that watch's audit log in which `people` take turns."""
    stream, log, people = [], [], cycle(people)
    with open_history(recording) as view:
        for identity in dict.fromkeys(view.identities()):
            history = History(view, identity)
            for delta in history.deltas:
                seen = delta.after
                if seen.source in (Source.WATCH, Source.LIST) and seen.type != "VANISHED":
                    when = format_time(seen.time)
                    stream.append({"observedAt": when, "type": seen.type, "object": seen.object})
                if seen.source is Source.WATCH and (delta.starts_deletion or not seen.gone):
                    log.append(request_for(history, delta, people))
    stream.sort(key=lambda event: event["observedAt"])
    return stream, sorted(log, key=lambda event: event["stageTimestamp"])


def request_for(history, delta, people):
    seen, paths = delta.after, [change.path for change in delta.changes] or [()]
    manager = next(filter(None, (history.author(delta, path).manager for path in paths)), "kubectl")
    by_hand = managers.is_client(manager) and manager != "argocd-server"
    verb = "delete" if delta.starts_deletion else "patch" if delta.before else "create"
    event = audit_event(seen.object, next(people) if by_hand else account(manager), verb) | {
        "auditID": f"{seen.uid}-{seen.resource_version}",
        "requestURI": f"/?fieldManager={manager}",
        "userAgent": f"{'kubectl' if manager.startswith('kubectl') else manager}/v1",
        "requestReceivedTimestamp": format_time(seen.time - 4 * MILLISECOND),
        "stageTimestamp": format_time(seen.time - MILLISECOND),
    }
    event["objectRef"]["resource"] = history.view.kinds.info(seen.identity.group_kind).plural
    event["objectRef"]["subresource"] = delta.signature.subresource if delta.signature else ""
    return event | BODILESS if verb == "delete" else event


@pytest.mark.parametrize("people", [("alice",), ("alice", "bob")], ids="+".join)
@pytest.mark.parametrize("recording", SAVED, ids=lambda path: path.stem)
def test_a_log_takes_nothing_from_a_recording(recording, people, tmp_path):
    stream, log = watch_and_log(recording, people)
    watch = save(tmp_path, lines(stream))
    assert properties.losses_with_more_evidence(watch, log, tmp_path) == []


@pytest.mark.parametrize("recording", SAVED, ids=lambda path: path.stem)
def test_the_recorder_announces_all_that_a_recording_shows(recording):
    assert properties.unannounced(recording) == []


def at_random(story, seed):
    """People, scripts and controllers take turns at an object, which Argo CD may be applying."""
    dice = random.Random(seed)
    scaled, managed = dice.random() < 0.4, dice.random() < 0.6
    obj, field = (web(), "spec.replicas") if scaled else (settings(mode="a"), MODE)
    values = [0, 1, 2] if scaled else ["a", "b", "c", ABSENT]
    app = Deployed(story, obj) if managed else None
    name = app.target if app else story.create(obj)
    writers = [
        *((manager, user) for manager in ("kubectl-patch", "kubectl-edit") for user in "ab"),
        *((manager, account(manager)) for manager in ("script", "one-operator", "two-operator")),
    ]
    for _ in range(10):
        story.wait(dice.choice([1.1, 4, 90]))
        (manager, user), value, roll = dice.choice(writers), dice.choice(values), dice.random()
        if app and roll < 0.25:
            dice.choice([app.heal, app.sync])()
        elif app and roll < 0.35:
            app.commit({field: dice.choice(values[:3])})
        elif roll > 0.93:
            story.delete(name, user, manager.partition("-patch")[0].partition("-edit")[0])
            story.wait(1.1)
            app.heal() if app else story.create(obj, *dice.choice(writers))
        elif get(story.objects[name], parse_path(field)) != value:
            through = "scale" if scaled and dice.random() < 0.6 else ""
            story.set(name, {field: value}, manager, user, subresource=through)


def full_log(story):
    """A write through `scale` is answered with a Scale."""
    log = story.log()
    for event in log:
        if event["objectRef"]["subresource"] == "scale":
            obj = story._responses[event["auditID"]]
            metadata = {k: obj["metadata"][k] for k in ("name", "uid", "resourceVersion")}
            spec = {"replicas": obj["spec"]["replicas"]}
            scale = {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata}
            event |= {"level": "RequestResponse", "responseObject": scale | {"spec": spec}}
    return log


def broken_promises(story, folder):
    watch = save(folder, lines(story.stream()))
    lost = properties.losses_with_more_evidence(watch, full_log(story), folder)
    return lost + properties.unannounced(watch)


@pytest.mark.parametrize("name", examples.INCIDENTS)
def test_the_example_incidents(name, tmp_path):
    examples.INCIDENTS[name](story := Story())
    assert broken_promises(story, tmp_path) == []


@pytest.mark.parametrize("seed", range(40))
def test_a_story_drawn_at_random(seed, tmp_path):
    at_random(story := Story(), seed)
    assert broken_promises(story, tmp_path) == []


def own_undo():
    story = Story()
    name = story.create(settings(mode="a"))
    story.wait(10).set(name, {MODE: "b"}, "kubectl-patch")
    story.wait(10).set(name, {MODE: "a"}, "kubectl-edit")
    return story


def test_a_revert_that_the_log_refutes_is_said_to_be():
    (revert,), logged = own_undo().explain().reverts, own_undo().explain(audit=True)
    assert not logged.reverts
    assert [(found.id, found.reason) for found in logged.refuted] == [
        (revert.id, "the audit log shows that alice made both writes")
    ]


def test_a_report_says_so_too(tmp_path):
    story = own_undo()
    story.folder = tmp_path
    written = sections(story.save(), with_files=[story.file(*story.log())])
    assert [text for text in written.values() if "alice made both writes" in text]


def test_the_check_notices_a_finding_or_a_name_that_goes_unsaid():
    watched, logged = own_undo().explain(), own_undo().explain(audit=True)
    assert not list(properties.losses(watched, logged))
    logged.refuted = []
    assert len(list(properties.losses(watched, logged))) == 1
    named = own_undo().explain()
    named.reverts[0].edit.user = "admin"
    assert len(list(properties.losses(named, watched))) == 1


def test_writes_under_a_name_that_parties_share_are_suspected_on_any_object():
    story = Story()
    for manager in (ARGO, "argocd-server", "rollouts-controller", "kubelet", "tuner"):
        name = story.create(manifest("v1", "ConfigMap", manager, data={"mode": "a"}))
        for value in "ba":
            story.wait(5).set(name, {MODE: value}, manager, account(APP_CONTROLLER))
    suspects = properties.Suspects(properties.installed(), lambda _: False)
    found = [v.identity.name for v in story.observations if suspects.could_undo(v, has_past=False)]
    assert found == [ARGO, "argocd-server", "rollouts-controller"]
