"""What a Rollout restores on its ReplicaSets, its Services and the Deployment that it replaces."""

import pytest

from forensics.kube.values import ABSENT
from tests.reconcilers.catalog_entries.asking import fix, health, listed, outcome
from tests.support.answers import predict
from tests.support.objects import edited, manifest
from tests.support.stories import web

HASH = "rollouts-pod-template-hash"
SELECTOR, REPLICAS = f"spec.selector.{HASH}", "spec.replicas"
ROLLOUT = manifest(
    "argoproj.io/v1alpha1",
    "Rollout",
    "web",
    spec={"strategy": {"blueGreen": {"activeService": "web"}}},
    status={"phase": "Healthy", "currentPodHash": "now", "stableRS": "now"},
)
CANARY = {"spec.strategy": {"canary": {"stableService": "web"}}}
PAUSED, RELEASING = {"spec.paused": True}, {"status.currentPodHash": "next"}
UNWATCHED = {'metadata.labels["argo-rollouts.argoproj.io/controller-instance-id"]': "paused"}
INCONCLUSIVE = {"status.pauseConditions": [{"reason": "InconclusiveAnalysisRun"}]}


def by_rollout(verdict):
    return verdict, "Rollout" if verdict == "reverted" else None


def replica_set(story, changes, revision="now"):
    owners = story.owned_by(story.create(edited(ROLLOUT, changes)))
    child = web(ownerReferences=owners, labels={HASH: revision}) | {"kind": "ReplicaSet"}
    return story.create(child, "rollouts-controller")


def service(story, changes):
    story.create(edited(ROLLOUT, changes))
    child = manifest("v1", "Service", "web", spec={"selector": {HASH: "now"}})
    return story.create(child, "rollouts-controller")


@pytest.mark.parametrize(
    ("changes", "revision", "field", "value", "verdict"),
    [
        ({}, "now", REPLICAS, 0, "reverted"),
        (RELEASING, "now", REPLICAS, 0, "reverted"),
        ({}, "old", REPLICAS, 0, "holds"),
        ({}, "old", REPLICAS, 5, "reverted"),
        (PAUSED, "now", REPLICAS, 5, "reverted"),
        (PAUSED | CANARY, "now", REPLICAS, 5, "holds"),
        (INCONCLUSIVE | CANARY, "now", REPLICAS, 5, "unknown"),
        (UNWATCHED, "now", REPLICAS, 5, "holds"),
        (PAUSED | CANARY, "now", "spec.minReadySeconds", 5, "reverted"),
        ({}, "old", "spec.minReadySeconds", 5, "unknown"),
    ],
)
def test_on_a_replica_set(story, changes, revision, field, value, verdict):
    answer = predict(story, replica_set(story, changes, revision), field, value)
    assert outcome(answer) == by_rollout(verdict)


@pytest.mark.parametrize(
    ("changes", "value", "verdict"),
    [
        ({}, "old", "reverted"),
        ({}, ABSENT, "reverted"),
        (PAUSED, "old", "holds"),
        (PAUSED | CANARY, "old", "reverted"),
        (RELEASING, "next", "holds"),
        (RELEASING, "old", "unknown"),
        (RELEASING | CANARY, "next", "reverted"),
        (INCONCLUSIVE, "old", "unknown"),
        ({"spec.strategy.blueGreen.autoPromotionEnabled": False}, "old", "unknown"),
        ({"spec.strategy": {"canary": {"pingPong": {"pingService": "web"}}}}, "old", "unknown"),
    ],
)
def test_on_a_service(story, changes, value, verdict):
    assert outcome(predict(story, service(story, changes), SELECTOR, value)) == by_rollout(verdict)


@pytest.mark.parametrize(
    ("make", "changes", "field", "pause"),
    [
        (replica_set, {}, REPLICAS, "controller-instance-id"),
        (replica_set, CANARY, REPLICAS, '"paused":true'),
        (service, {}, SELECTOR, '"paused":true'),
        (service, CANARY, SELECTOR, "controller-instance-id"),
    ],
)
def test_the_pause_depends_on_the_strategy(story, make, changes, field, pause):
    assert pause in fix(predict(story, make(story, changes), field, 5), "pause")


@pytest.mark.parametrize("changes", [PAUSED, PAUSED | CANARY, UNWATCHED])
def test_a_pause_is_listed_once(story, changes):
    assert listed(story, service(story, changes)) == ["Rollout"]


@pytest.mark.parametrize(
    ("scale_down", "revision", "value", "verdict"),
    [
        ("progressively", "1", 3, "reverted"),
        ("progressively", "1", 0, "holds"),
        ("progressively", "2", 3, "holds"),
        ("onsuccess", "1", 3, "unknown"),
        ("never", "1", 3, "holds"),
    ],
)
def test_on_the_deployment_that_it_replaces(story, scale_down, revision, value, verdict):
    named = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "scaleDown": scale_down}
    marks = {"rollout.argoproj.io/revision": revision}
    story.create(edited(ROLLOUT, {"spec.workloadRef": named, "metadata.annotations": marks}))
    answer = predict(story, story.create(web()), REPLICAS, value)
    assert outcome(answer) == by_rollout(verdict)
    assert ('"scaleDown":"never"' in fix(answer, "lasting")) == (verdict != "holds")


@pytest.mark.parametrize(
    ("phase", "observed", "expected"),
    [
        ("Healthy", "2", "Healthy"),
        ("Healthy", "1", "Progressing"),
        ("Progressing", "2", "Progressing"),
        ("Paused", "2", "Suspended"),
        ("Degraded", "2", "Degraded"),
    ],
)
def test_health(phase, observed, expected):
    changes = {"metadata.generation": 2, "status": {"phase": phase, "observedGeneration": observed}}
    assert health(ROLLOUT, changes)[0] == expected
