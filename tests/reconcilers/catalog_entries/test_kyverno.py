"""Kyverno's generate and mutate-existing rules."""

import pytest

from tests.reconcilers.catalog_entries.asking import (
    ONLY_READ,
    fix,
    health,
    listed,
    outcome,
    shown,
    status,
    webhooks,
)
from tests.support.answers import predict
from tests.support.objects import edited, manifest
from tests.support.stories import settings

BACKGROUND = "background-controller"
APPLIES = {"spec.useServerSideApply": True}


def rule(name="defaults", synchronize=True, kind="ConfigMap"):
    generate = {"kind": kind, "synchronize": synchronize, "data": {"data": {"mode": "safe"}}}
    return {"name": name, "generate": generate}


def policy(namespace=""):
    kind, rules = "Policy" if namespace else "ClusterPolicy", [rule("other"), rule()]
    return manifest("kyverno.io/v1", kind, "base", namespace, spec={"rules": rules})


def generated(story, namespace="shop", policy_namespace="", manager=BACKGROUND):
    marks = {"policy-name": "base", "policy-namespace": policy_namespace, "rule-name": "defaults"}
    labels = {f"generate.kyverno.io/{key}": value for key, value in marks.items()}
    changes = {"metadata.labels": labels, "metadata.namespace": namespace}
    return story.create(edited(settings(mode="safe"), changes), manager)


@pytest.mark.parametrize(
    ("changes", "field", "verdict"),
    [
        ({}, "data.mode", "reverted"),
        ({}, "data.added", "reverted"),
        (APPLIES, "data.mode", "reverted"),
        (APPLIES, "data.added", "holds"),
        ({"spec.rules": [rule("other"), rule(synchronize=False)]}, "data.mode", "holds"),
        ({"spec.rules": [rule("other", synchronize=False)]}, "data.mode", "unknown"),
        (status(Ready="False"), "data.mode", "unknown"),
    ],
)
def test_what_a_generate_rule_restores(story, changes, field, verdict):
    story.create(edited(policy(), changes))
    answer = predict(story, generated(story), field, "fast")
    assert outcome(answer) == (verdict, "ClusterPolicy" if verdict == "reverted" else None)
    assert ONLY_READ in answer.reason


def test_a_namespaced_policy_is_told_from_a_namesake(story):
    story.create(policy())
    story.create(policy("shop"))
    answer = predict(story, generated(story, policy_namespace="shop"), "data.mode", "fast")
    assert [loop.reconciler.kind for loop in answer.loops] == ["Policy"]


def test_it_may_not_hear_of_an_edit_in_a_system_namespace(story):
    story.create(policy())
    assert predict(story, generated(story, "kube-system"), "data.mode", "x").verdict == "unknown"


def test_without_the_policy_nothing_holds(story):
    assert predict(story, generated(story), "data.added", "x").verdict == "unknown"


def test_copied_labels_tie_nothing(story):
    story.create(policy())
    target = generated(story, manager="kubectl-create")
    assert predict(story, target, "data.mode", "x").verdict == "holds"


def test_the_pause_turns_off_one_rule_and_is_not_listed(story):
    parent, target = story.create(policy()), generated(story)
    answer = predict(story, target, "data.mode", "fast")
    assert fix(answer, "pause").count('"synchronize":false') == 1
    assert "generate rule of ClusterPolicy/base" in fix(answer, "lasting")
    story.set(parent, {"spec.rules": [rule(synchronize=False)]})
    assert listed(story, target) == []


def test_no_command_repeats_a_generated_secret(story):
    story.create(edited(policy(), {"spec.rules": [rule("other", kind="Secret"), rule()]}))
    assert fix(predict(story, generated(story), "data.mode", "fast"), "pause") == ""


@pytest.mark.parametrize(("field", "verdict"), [("data.tier", "unknown"), ("data.mode", "holds")])
def test_what_it_mutated_is_unknown(story, field, verdict):
    target = story.create(settings(mode="safe"))
    story.set(target, {"data.tier": "gold"}, BACKGROUND)
    answer = predict(story, target, field, "x")
    assert answer.verdict == verdict
    assert any("targets" in warning for warning in answer.warnings) == (verdict == "unknown")


def test_it_restores_its_own_webhooks(story):
    labels = {"webhook.kyverno.io/managed-by": "kyverno"}
    target = shown(story, webhooks("Validating", "check", "kyverno", labels=labels))
    assert predict(story, target, "webhooks[0].failurePolicy", "Ignore").verdict == "reverted"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [({}, "Progressing"), (status(Ready="True"), "Healthy"), (status(Ready="False"), "Degraded")],
)
def test_health(changes, expected):
    found, reason = health(policy(), changes)
    assert found == expected
    assert ONLY_READ in reason
