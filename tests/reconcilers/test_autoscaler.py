import pytest

from forensics.analysis.writes.history import History
from forensics.api.targets import resolve
from forensics.evidence.observations import EventType, Source
from forensics.kube.identity import DEPLOYMENT
from forensics.kube.times import SECOND, format_time
from forensics.reconcilers.base import Edit
from tests.support.answers import predict, summary
from tests.support.objects import conditions, manifest, reference
from tests.support.operators import SCALER, WEB, autoscaler, by_autoscaler, event, scale
from tests.support.remembering import recalled
from tests.support.stories import web

REPLICAS = "spec.replicas"


@pytest.mark.parametrize(
    ("behavior", "replicas", "verdict", "when"),
    [
        ({}, 40, "holds", None),
        ({}, 42, "unknown", None),
        ({}, 60, "reverted", "stabilization window of 5"),
        ({}, 20, "reverted", "15 s"),
        ({"scaleDown": {"selectPolicy": "Disabled"}}, 60, "holds", None),
        ({"scaleDown": {"selectPolicy": "Disabled"}}, 20, "reverted", "15 s"),
        ({"scaleDown": {"selectPolicy": "Disabled"}}, 200, "reverted", "15 s"),
        ({"scaleUp": {"selectPolicy": "Disabled"}}, 20, "holds", None),
        ({"scaleDown": {"stabilizationWindowSeconds": 30}}, 60, "reverted", "window of 30"),
        ({"scaleDown": {"tolerance": "10m"}}, 42, "reverted", "window of 5"),
    ],
)
def test_its_behavior_and_tolerance(story, behavior, replicas, verdict, when):
    status = {"desiredReplicas": 40, "conditions": conditions(ScalingActive="True")}
    story.create(web(40))
    story.create(autoscaler(2, 100, status=status, behavior=behavior))
    found = predict(story, WEB, REPLICAS, replicas)
    assert found.verdict == verdict
    assert when in found.when if when else found.when is None


def test_an_owner_in_no_namespace_is_heard_as_any_other(story):
    story.create(web())
    owner = story.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n"}})
    story.set(story.create(autoscaler(2, 6)), {"metadata.ownerReferences": story.owned_by(owner)})
    with story.view() as view:
        [child] = view.find(DEPLOYMENT)
        [link] = view.links(child)
        stance = link.reconciler.stance(view, link, Edit(child, ("spec", "replicas"), 0))
        assert view.get(stance.defers_to).observation.uid == story.uid(owner)


def after_a_zero(story):
    story.create(web())
    name = story.create(autoscaler(2, 6))
    for replicas in (0, 2):
        scale(story, replicas)
    return name


def test_its_event_names_a_write_after_a_zero(story):
    name = after_a_zero(story)
    scale(story, 1, user="bob")
    by_autoscaler(story, 2, name)
    assert summary(story.explain()) == [("reverts", REPLICAS, "autoscaler", ["web"], "inferred")]


@pytest.mark.parametrize(("age", "was", "reverts"), [(0, 1, 1), (60, 1, 0), (0, 4, 0)])
def test_so_does_its_status_where_the_event_is_late(story, age, was, reverts):
    name = after_a_zero(story)
    scale(story, 1, user="bob")
    scale(story, 2, *SCALER)
    scaled = format_time(story.now - age * SECOND, "seconds")
    status = {"currentReplicas": was, "desiredReplicas": 2, "lastScaleTime": scaled}
    story.set(name, {"status": status}, *SCALER, subresource="status")
    assert [r.mechanism for r in story.explain().reverts] == ["autoscaler"] * reverts


def test_a_status_that_follows_a_scale_to_zero_is_no_rescale(story):
    name = after_a_zero(story)
    status = {"currentReplicas": 2, "desiredReplicas": 2}
    status["lastScaleTime"] = format_time(story.now, "seconds")
    story.set(name, {"status": status}, *SCALER, subresource="status")
    scale(story, 0)
    story.set(name, {"status.desiredReplicas": 0}, *SCALER, subresource="status")
    story.wait(5).set(WEB, {"metadata.labels.team": "shop"})
    with recalled(story).view() as view:
        history = History(view, resolve(view, WEB).identity)
        assert history.author(history.deltas[-2], ("spec", "replicas")).claim is None


def test_its_own_move_whose_event_was_lost_is_no_revert(story):
    name = after_a_zero(story)
    scale(story, 4, *SCALER)
    by_autoscaler(story, 2, name)
    assert story.explain().reverts == []


@pytest.mark.parametrize(("age", "reverts"), [(600, 0), (0, 1)])
def test_a_listed_event_is_as_old_as_it_says(story, age, reverts):
    name = after_a_zero(story)
    scale(story, 1, user="bob")
    scale(story, 2, user="carol")
    about = reference(story.objects[name]) | {"namespace": "shop"}
    body = {"reason": "SuccessfulRescale", "message": "New size: 2;", "involvedObject": about}
    body["lastTimestamp"] = format_time(story.now - age * SECOND, "seconds")
    story.add(manifest("v1", "Event", "old", **body), type=EventType.ADDED, source=Source.LIST)
    assert len(story.explain().reverts) == reverts


def test_it_is_not_what_scales_up_from_zero(story):
    story.create(web())
    name = story.create(autoscaler(2, 6))
    scale(story, 0)
    scale(story, 2, user="bob")
    event(story, name, "SuccessfulRescale", "New size: 2;")
    assert story.explain().reverts == []
