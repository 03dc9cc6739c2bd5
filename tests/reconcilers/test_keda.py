"""KEDA's entry, which uses most of what an entry can say."""

import pytest

from forensics import graph, why
from tests.support.answers import predict, summary
from tests.support.operators import (
    HPA,
    KEDA,
    SCALED,
    WEB,
    by_autoscaler,
    by_keda,
    report,
    scale,
    scaled,
)
from tests.support.stories import Deployed, web

REPLICAS, PAUSED = "spec.replicas", "autoscaling.keda.sh/paused"
with_and_without_a_log = pytest.mark.parametrize("audit", [False, True])


@pytest.mark.parametrize(
    ("options", "replicas", "verdict", "by"),
    [
        ({}, 0, "reverted", SCALED),
        ({}, 1, "reverted", HPA),
        ({}, 4, "holds", None),
        ({"active": False}, 0, "reverted", SCALED),
        ({"least": 0}, 0, "reverted", SCALED),
        ({"least": 0, "active": False}, 0, "holds", None),
        ({"least": 0, "active": False}, 3, "reverted", SCALED),
        ({"least": 0, "active": None}, 0, "unknown", None),
        ({"active": False, "idleReplicaCount": 0}, 0, "holds", None),
        ({"active": False, "idleReplicaCount": 0}, 3, "reverted", SCALED),
        ({"annotations": {PAUSED: "true"}}, 1, "holds", None),
        ({"annotations": {PAUSED: "false"}}, 0, "reverted", SCALED),
        ({"annotations": {f"{PAUSED}-replicas": "0"}}, 0, "holds", None),
        ({"annotations": {f"{PAUSED}-replicas": "0"}}, 1, "on-next-sync", SCALED),
        ({"annotations": {f"{PAUSED}-scale-out": "true"}}, 0, "unknown", None),
    ],
)
def test_predictions(story, options, replicas, verdict, by):
    scaled(story, **options)
    found = predict(story, WEB, REPLICAS, replicas)
    assert (found.verdict, found.by and str(found.by)) == (verdict, by)


@pytest.mark.parametrize(
    ("unseen", "replicas"), [("ScaledObject", 0), ("HorizontalPodAutoscaler", 4)]
)
def test_neither_half_says_holds_without_the_other(story, unseen, replicas):
    scaled(story)
    found = predict(story.hide(unseen), WEB, REPLICAS, replicas)
    assert found.verdict == "unknown"
    assert unseen in found.reason


def test_a_forbidden_list_may_hide_a_scaled_object(story):
    story.create(web())
    found = why(WEB, REPLICAS, where=story.hide("ScaledObject").where())
    assert found.verdict == "unknown"
    assert "ScaledObject" in found.reason


@pytest.mark.parametrize("replicas", [0, 1])
def test_the_pause_is_on_the_scaled_object_and_never_on_its_autoscaler(story, replicas):
    scaled(story)
    pause = predict(story, WEB, REPLICAS, replicas).fixes[0]
    (command, _), (back, undo) = pause.commands, pause.undo
    assert '{"spec":{"replicas":2}}' in back
    assert pause.checked
    assert "scaledobject.keda.sh/web" in command
    assert f'"{PAUSED}-replicas":"{replicas}"' in command
    assert f'"{PAUSED}-replicas":null' in undo


@pytest.mark.parametrize(
    ("target", "field", "value", "change"),
    [
        (WEB, REPLICAS, 1, "set spec.minReplicaCount to 1"),
        (WEB, REPLICAS, 8, "set spec.minReplicaCount to 8, and set spec.maxReplicaCount to 8"),
        (HPA, "spec.maxReplicas", 20, "set spec.maxReplicaCount to 20"),
    ],
)
def test_the_lasting_fix_goes_up_to_git(story, target, field, value, change):
    scaled(story, in_git=True)
    lasting = predict(story, target, field, value).fixes[-1]
    assert lasting.summary.endswith(f"in {SCALED}, {change}")
    assert any("make the edit" in effect for effect in lasting.side_effects) == (target == WEB)


@pytest.mark.parametrize(("field", "value"), [("spec.maxReplicas", 1), ("spec.minReplicas", 0)])
def test_no_fix_gives_a_scaled_object_bounds_that_mean_something_else(story, field, value):
    scaled(story)
    found = predict(story, HPA, field, value)
    assert (found.verdict, [fix for fix in found.fixes if fix.commands]) == ("reverted", [])


def test_a_pause_in_force_is_listed_with_its_undo(story):
    scaled(story, annotations={PAUSED: "true"})
    found = why(WEB, REPLICAS, where=story.where())
    (pause,) = found.pauses
    assert (str(pause.object), len(pause.undo)) == (SCALED, 1)
    assert next(loop for loop in found.loops if str(loop.reconciler) == SCALED).active is False


def test_the_graph_goes_down_to_the_workload(story):
    scaled(story)
    found = graph(SCALED, where=story.where())
    assert {WEB, HPA} <= {str(node.object) for node in found.nodes}


@with_and_without_a_log
def test_a_scale_to_zero_and_the_reverts_after_it(story, audit):
    scaled(story, in_git=True)
    scale(story, 0)
    by_keda(story, 2)
    scale(story, 1, user="bob")
    by_autoscaler(story, 2)
    assert all(revert.fixes for revert in story.explain(audit=audit).reverts)
    confidence = "proven" if audit else "inferred"
    assert summary(story.explain(audit=audit)) == [
        ("reverts", REPLICAS, "autoscaler", ["web", "shop"], confidence),
        ("reverts", REPLICAS, "autoscaler", ["keda-hpa-web", "web", "shop"], confidence),
    ]


@with_and_without_a_log
def test_taking_turns_with_its_own_autoscaler_is_nothing(story, audit):
    scaled(story, least=0, active=False)
    for _ in range(3):
        by_keda(story, 0)
        by_keda(story, 1)
        report(story, True)
        by_autoscaler(story, 2)
        report(story, False)
    found = story.explain(audit=audit)
    assert (found.reverts, found.overwrites, found.fights, found.leads) == ([], [], [], [])


def test_its_own_zero_whose_event_was_lost_is_no_revert(story):
    scaled(story, least=0, active=False)
    scale(story, 0, *KEDA)
    by_keda(story, 2)
    assert story.explain().reverts == []


@with_and_without_a_log
def test_a_fight_with_self_heal_ends_by_taking_replicas_out_of_git(story, audit):
    app = Deployed(story, web())
    scaled(story, least=0, active=False, workload=False)
    for _ in range(3):
        by_keda(story, 0)
        app.heal()
    (fight,) = story.explain(audit=audit).fights
    assert set(map(str, fight.parties)) == {app.app, SCALED}
    assert f"remove {REPLICAS} from {WEB}" in fight.fixes[-1].summary


def test_no_count_is_committed_for_a_workload_that_it_scales(story):
    Deployed(story, web())
    scaled(story, workload=False)
    summaries = [fix.summary for fix in predict(story, WEB, REPLICAS, 0).fixes]
    assert not [text for text in summaries if f"set {REPLICAS} to" in text]
    assert [text for text in summaries if f"remove {REPLICAS}" in text]
