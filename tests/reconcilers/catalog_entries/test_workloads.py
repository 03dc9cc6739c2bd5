"""The Vertical Pod Autoscaler, Rancher Fleet, Reloader and EKS's add-ons."""

import pytest

from tests.reconcilers.catalog_entries.asking import ONLY_READ, health, status
from tests.support.answers import predict
from tests.support.objects import edited, manifest
from tests.support.stories import Deployed, web

MODE, CPU = "spec.updatePolicy.updateMode", "spec.containers[0].resources.requests.cpu"
VPA = manifest("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "sizes", spec={})


def resized(story, changes):
    story.create(edited(VPA, changes))
    mark = {"vpaUpdates": "Pod resources updated by sizes: container 0: cpu request"}
    spec = {"containers": [{"name": "app", "resources": {"requests": {"cpu": "1"}}}]}
    return story.create(manifest("v1", "Pod", "web-x", metadata={"annotations": mark}, spec=spec))


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({}, "unknown"),
        ({MODE: "InPlaceOrRecreate"}, "unknown"),
        ({MODE: "Initial"}, "holds"),
        ({MODE: "Off"}, "holds"),
        ({MODE: "Off", "spec.startupBoost.cpu.factor": 2}, "unknown"),
    ],
)
def test_whether_a_vertical_autoscaler_leaves_a_pod_alone(story, changes, verdict):
    target = resized(story, changes)
    answer = predict(story, target, CPU, "2")
    assert (answer.verdict, answer.loops[0].reconciler.name) == (verdict, "sizes")
    assert ONLY_READ in answer.reason
    assert any("Initial" in warning for warning in answer.warnings) == (verdict == "unknown")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (status(RecommendationProvided="True"), "Healthy"),
        (status(RecommendationProvided="False"), "Progressing"),
        (status(RecommendationProvided="True", ConfigUnsupported="True"), "Degraded"),
    ],
)
def test_its_health(changes, expected):
    assert health(VPA, changes)[0] == expected


@pytest.mark.parametrize(
    ("manager", "field", "verdict", "told"),
    [
        ("fleetagent", "spec.replicas", "unknown", "spec.paused on the GitRepo"),
        ("fleetagent", "spec.minReadySeconds", "holds", "correctDrift.force"),
        ("eks", "spec.replicas", "unknown", "configurationValues"),
        ("eks", "spec.minReadySeconds", "holds", "only the fields that it holds"),
    ],
)
def test_what_a_deployer_from_outside_restores(story, manager, field, verdict, told):
    answer = predict(story, story.create(web(), manager), field, 5)
    assert answer.verdict == verdict
    assert told in " ".join([answer.reason, *answer.warnings])
    assert ONLY_READ in answer.reason


def test_a_workloads_resources_are_still_changed_in_git(story):
    story.create(edited(VPA, {"spec.targetRef": {"kind": "Deployment", "name": "web"}}))
    cpu = "spec.template.spec.containers[0].resources.requests.cpu"
    answer = predict(story, Deployed(story, edited(web(), {cpu: "1"})).target, cpu, "2")
    assert any("Its Pods may not get this value" in warning for warning in answer.warnings)
    assert "Commit it" in answer.fixes[-1].summary


def test_reloader_restores_nothing(story):
    target = story.create(web())
    field = 'spec.template.metadata.annotations["reloader.stakater.com/last-reloaded-from"]'
    story.set(target, {field: "a"}, "Reloader")
    answer = predict(story, target, field, "b")
    assert answer.verdict == "holds"
    assert any("writes this again" in warning for warning in answer.warnings)


@pytest.mark.parametrize(("value", "verdict"), [(True, "reverted"), (False, "holds")])
def test_reloader_resumes_what_it_paused(story, value, verdict):
    target = story.create(web(annotations={"deployment.reloader.stakater.com/paused-at": "now"}))
    assert predict(story, target, "spec.paused", value).verdict == verdict
