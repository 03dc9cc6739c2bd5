"""Conditions, autoscalers and update strategies, as `verify` and `status` read them."""

import pytest

from forensics.api.status import status
from tests.lab.objects import autoscaler
from tests.support.objects import (
    HOME,
    application,
    conditions,
    deployment,
    edited,
    manifest,
    owned,
    ready,
    stamp,
    synced,
)

RUNS = "workloads-converged"
IDLE = ready(edited(deployment(), {"spec.replicas": 0}), replicas=0)
STOPPED = {"AbleToScale": "True", "ScalingActive": "False:ScalingDisabled"}


def widget(found, **more):
    obj = manifest("example.com/v1", "Widget", "w", status={"conditions": found, **more})
    return edited(obj, {"metadata.generation": 2})


def scaler(**states):
    found = [c | {"lastTransitionTime": stamp(0)} for c in conditions(**states)]
    return autoscaler(namespace=HOME) | {"status": {"conditions": found}}


def entry(story):
    (found,) = status(where=story.where()).entries
    return found


@pytest.mark.parametrize(
    ("states", "verdict"),
    [
        ({"Ready": "True", "Synced": "True"}, "PASS"),
        ({"Ready": "True", "Synced": "False:ReconcileError"}, "BLOCK"),
        ({"Ready": "False:Creating", "Synced": "False:ReconcileError"}, "BLOCK"),
        ({"Ready": "True", "Synced": "False:ReconcilePaused"}, "WATCH"),
        ({"Ready": "True", "Synced": "Unknown"}, "WATCH"),
        ({"Ready": "True", "Reconciled": "False"}, "BLOCK"),
        ({"Synced": "True"}, "PASS"),
        ({"Synced": "False"}, "BLOCK"),
        ({"Synced": "True:ReconcileSuccess"}, "INCONCLUSIVE"),
        ({"Ready": "False:Reconciling"}, "WATCH"),
        ({"Ready": "False:WaitingForDatabase"}, "WATCH"),
        ({"Ready": "False:ProvisioningFailed"}, "BLOCK"),
        ({"Ready": "False:NotReady", "Reconciling": "True"}, "WATCH"),
        ({"Ready": "False:NotReady", "Progressing": "True"}, "WATCH"),
        ({"Ready": "True", "Reconciling": "True"}, "WATCH"),
        ({"Ready": "True", "Progressing": "True:Upgrading"}, "WATCH"),
        ({"Ready": "True", "Progressing": "True:NewReplicaSetAvailable"}, "PASS"),
        ({"Ready": "True", "Degraded": "True"}, "BLOCK"),
        ({"Ready": "True", "Stalled": "False", "Reconciling": "False"}, "PASS"),
        ({"Reconciling": "True"}, "WATCH"),
        ({"Stalled": "True", "Reconciling": "True"}, "BLOCK"),
    ],
)
def test_conditions(story, states, verdict):
    live = widget(conditions(**states))
    assert story.add(live).verify(RUNS, live).verdict == verdict


@pytest.mark.parametrize(
    "live",
    [
        widget(conditions(Ready="True"), observedGeneration="1"),
        widget(conditions(Stalled="True"), observedGeneration=1),
        widget(
            [
                *conditions(Ready="True"),
                {"type": "Synced", "status": "True", "observedGeneration": 1},
            ]
        ),
    ],
)
def test_a_status_about_an_older_spec_decides_nothing(story, live):
    assert story.add(live).verify(RUNS, live).verdict == "WATCH"


@pytest.mark.parametrize(
    ("states", "age", "verdict"),
    [
        ({"AbleToScale": "True", "ScalingActive": "True", "ScalingLimited": "True"}, 60, "PASS"),
        ({"AbleToScale": "False:FailedGetScale"}, 60, "BLOCK"),
        ({"ScalingActive": "False:FailedGetResourceMetric"}, 60, "WATCH"),
        ({"ScalingActive": "False:FailedGetResourceMetric"}, 600, "BLOCK"),
        ({"ScalingActive": "False:AmbiguousSelector"}, 60, "BLOCK"),
        (STOPPED, 600, "WATCH"),
        ({}, 60, "WATCH"),
    ],
)
def test_an_autoscaler_over_a_running_workload(story, states, age, verdict):
    live = scaler(**states)
    assert story.add(ready(deployment()), live).wait(age).verify(RUNS, live).verdict == verdict


@pytest.mark.parametrize("is_member", [True, False])
def test_green_over_a_stopped_autoscaler_is_false(story, is_member):
    live = scaler(**STOPPED)
    story.add(IDLE, live, application(IDLE, *[live] * is_member))
    (found,) = entry(story).false_greens
    assert str(found.object) == "HorizontalPodAutoscaler/web"
    assert "0 replicas" in found.summary


def test_a_zero_that_the_manifest_declares_is_no_false_green(story):
    story.add(synced(IDLE), scaler(**STOPPED), application(IDLE))
    assert not entry(story).false_greens


@pytest.mark.parametrize(
    ("spec", "is_seen", "is_false"),
    [({"scaleTargetRef": {"name": "web"}}, True, False), ({}, True, True), ({}, False, False)],
)
def test_an_owner_that_scales_the_target_may_intend_the_zero(story, spec, is_seen, is_false):
    owner = manifest("example.com/v1", "Scaler", "web", spec=spec)
    story.add(IDLE, owned(scaler(**STOPPED), owner), application(IDLE), *[owner] * is_seen)
    found = entry(story)
    assert bool(found.false_greens) == is_false
    assert any("Scaler/web" in line for line in found.not_checked) != is_seen


@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet"])
@pytest.mark.parametrize(
    ("up", "updated", "verdict"), [(1, 1, "PASS"), (1, 0, "PASS"), (0, 0, "WATCH")]
)
def test_on_delete_waits_for_no_update_and_says_so(story, kind, up, updated, verdict):
    counts = {"readyReplicas": up, "numberAvailable": up, "desiredNumberScheduled": 1}
    counts |= {"updatedReplicas": updated, "updatedNumberScheduled": updated}
    live = edited(
        ready(deployment(), **counts), {"kind": kind, "spec.updateStrategy.type": "OnDelete"}
    )
    found = story.add(live).verify(RUNS, live)
    assert found.verdict == verdict
    assert ["OnDelete" in left.reason for left in found.left_out] == [True] * (up and not updated)


@pytest.mark.parametrize(
    ("reported", "verdict"),
    [
        ({"phase": "Healthy"}, "PASS"),
        ({"phase": "Paused"}, "WATCH"),
        ({"phase": "Degraded", "conditions": conditions(Ready="True")}, "BLOCK"),
        ({"phase": "Degraded", "observedGeneration": "1"}, "WATCH"),
        ({"phase": "Healthy", "conditions": conditions(Stalled="True")}, "BLOCK"),
    ],
)
def test_the_catalog_reads_an_operators_own_health(story, reported, verdict):
    live = widget([], **{"observedGeneration": "2"} | reported)
    live |= {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
    assert story.add(live, application(live)).verify(RUNS, live).verdict == verdict
    assert bool(entry(story).false_greens) == (verdict == "BLOCK")


def test_a_stateful_set_waits_out_min_ready_seconds(story):
    live = edited(
        ready(deployment(), availableReplicas=0),
        {"kind": "StatefulSet", "spec.minReadySeconds": 30},
    )
    assert story.add(live).verify(RUNS, live).verdict == "WATCH"


@pytest.mark.parametrize(("rules", "verdict"), [([], "PASS"), ([{"verbs": ["get"]}], "BLOCK")])
def test_an_empty_list_comes_back_as_null(story, rules, verdict):
    role = manifest("rbac.authorization.k8s.io/v1", "Role", "reader", rules=rules)
    assert story.add(role | {"rules": None}).verify("object-set-matches", role).verdict == verdict
