"""An ApplicationSet under its controller's flags, its errors and RollingSync."""

import pytest

from forensics.api.predict import predict as predict_from
from forensics.api.targets import resolve
from forensics.kube.values import ABSENT
from forensics.reconcilers.argocd.reader import AUTOMATED
from tests.support.answers import exported, predict, summary, where
from tests.support.stories import (
    ENABLED,
    application_spec,
    by_applicationset,
    generate,
    generated,
    manifest,
)

POLICY, OVERRIDE = "policy", "enable.policy.override"
CREATE_ONLY = {"syncPolicy": {"applicationsSync": "create-only"}}
ROLLING = {"strategy": {"type": "RollingSync", "rollingSync": {"steps": [{"maxUpdate": 1}]}}}
STEPS = {"status.applicationStatus": [{"application": "shop-prod", "step": "1"}]}
POST_DELETE = "post-delete-finalizer.argocd.argoproj.io"


def parameters(story, data):
    data = {f"applicationsetcontroller.{key}": value for key, value in data.items()}
    story.create(manifest("v1", "ConfigMap", "argocd-cmd-params-cm", "argocd", data=data))


def controller(story, **container):
    spec = {"template": {"spec": {"containers": [{"name": "main", **container}]}}}
    name = "prod-argocd-applicationset-controller"
    story.create(manifest("apps/v1", "Deployment", name, "argocd", spec=spec))


@pytest.mark.parametrize(
    ("data", "spec", "verdict"),
    [
        ({}, CREATE_ONLY, "holds"),
        ({POLICY: "sync"}, CREATE_ONLY, "reverted"),
        ({OVERRIDE: "false"}, CREATE_ONLY, "reverted"),
        ({POLICY: "sync", OVERRIDE: "True"}, CREATE_ONLY, "holds"),
        ({POLICY: "create-only"}, {}, "holds"),
        ({POLICY: "create-only"}, {"syncPolicy": {"applicationsSync": "sync"}}, "holds"),
        ({POLICY: "create-update"}, {}, "reverted"),
        ({"dryrun": "true"}, {}, "holds"),
    ],
)
def test_the_policy(story, data, spec, verdict):
    parameters(story, data)
    answer = predict(story, generated(story, **spec)[1], ENABLED, False)
    assert answer.verdict == verdict
    assert not any("assumed" in warning for warning in answer.warnings)


@pytest.mark.parametrize(
    ("spec", "said"), [({}, "policy is assumed to be sync"), (CREATE_ONLY, "override is assumed")]
)
def test_a_default_that_was_not_seen_is_said_to_be_assumed(story, spec, said):
    (warning,) = predict(story, generated(story, **spec)[1], ENABLED, False).warnings
    assert said in warning


@pytest.mark.parametrize(
    "container",
    [
        {"args": ["--policy", "create-only"]},
        {"command": ["controller", "--policy=sync", "--policy=create-delete"]},
        {"env": [{"name": "ARGOCD_APPLICATIONSET_CONTROLLER_POLICY", "value": "create-only"}]},
    ],
)
def test_the_controller_s_own_flags_come_first(story, container):
    parameters(story, {POLICY: "sync"})
    controller(story, **container)
    assert predict(story, generated(story)[1], ENABLED, False).verdict == "holds"


def test_labels_that_the_controller_preserves(story):
    parameters(story, {"global.preserved.labels": "team, oncall"})
    _, child = generated(story)
    assert predict(story, child, "metadata.labels.oncall", "alice").verdict == "holds"
    assert predict(story, child, "metadata.annotations.oncall", "alice").verdict == "reverted"


def test_redaction_keeps_only_the_parameters_that_answers_rest_on(story):
    parameters(story, {POLICY: "create-only", "scm.root.ca.path": "/private/ca.pem"})
    text = exported(story.save(), redact=True).decode()
    assert '"create-only"' in text
    assert "/private/ca.pem" not in text


def test_only_deletion_hooks_finalizers_are_preserved(story):
    _, child = generated(story)
    kept = predict(story, child, "metadata.finalizers", [POST_DELETE])
    assert [loop.verdict for loop in kept.loops] == ["unknown", "holds"]
    assert "application controller" in kept.reason
    assert predict(story, child, "metadata.finalizers", ["example.com/x"]).verdict == "reverted"


def test_a_command_gives_the_namespace_of_an_application_away_from_its_controller(story):
    _, child = generated(story)
    story.set(child, {"status.controllerNamespace": "control"})
    found = predict(story, child, "metadata.finalizers", [POST_DELETE])
    assert found.command == "argocd app manifests argocd/shop-prod"


def test_other_owners_are_kept_and_its_own_comes_back(story):
    parent, child = generated(story)
    other = {"apiVersion": "v1", "kind": "ConfigMap", "name": "x", "uid": "x"}
    both = [*story.owned_by(parent), other]
    assert predict(story, child, "metadata.ownerReferences", both).verdict == "holds"
    assert predict(story, child, "metadata.ownerReferences", ABSENT).verdict == "on-next-sync"


@pytest.mark.parametrize(
    ("message", "verdict"),
    [
        ("application references project default which does not exist", "on-next-sync"),
        ("application references project other which does not exist", "reverted"),
        ("application references project other which does not exist (and 2 more)", "unknown"),
        (
            "ApplicationSet shop contains applications with duplicate name: shop-prod",
            "on-next-sync",
        ),
        ("ApplicationSet shop contains applications with duplicate name: shop-dev", "reverted"),
        ('application destination spec is invalid: cluster "https://gone" not found', "reverted"),
        ("something else", "unknown"),
    ],
)
def test_an_invalid_child_is_skipped(story, message, verdict):
    parent, child = generated(story)
    error = {"type": "ErrorOccurred", "status": "True", "reason": "ApplicationValidationError"}
    by_applicationset(story, parent, {"status.conditions": [error | {"message": message}]})
    assert predict(story, child, ENABLED, False).verdict == verdict


@pytest.mark.parametrize(("pointer", "warned"), [("/0/path", True), ("", False)])
def test_a_rule_for_part_of_a_list_is_fragile(story, pointer, warned):
    rules = [{"jsonPointers": [f"/spec/sources{pointer}"]}]
    template = application_spec(sources=[{"path": "a"}, {"path": "b"}])
    _, child = generated(story, template, ignoreApplicationDifferences=rules)
    answer = predict(story, child, "spec.sources[0].path", "hotfix")
    assert answer.verdict == "holds"
    assert any("ignore /spec/sources." in warning for warning in answer.warnings) is warned


def test_an_export_without_owners_still_ties_a_child_to_its_set(story):
    generated(story)
    bare = [o | {"metadata": {"name": o["metadata"]["name"]}} for o in story.objects.values()]
    answer = predict_from("app/shop-prod", ENABLED, to=False, where=where(story.file(*bare)))
    assert (answer.verdict, answer.by.name) == ("reverted", "shop")


@pytest.mark.parametrize(
    ("data", "status", "verdict"),
    [
        ({}, {}, "holds"),
        ({"enable.progressive.syncs": "true"}, {}, "reverted"),
        ({"enable.progressive.syncs": "false"}, STEPS, "reverted"),
    ],
)
def test_rolling_sync_needs_its_flag_or_a_sign_of_it(story, data, status, verdict):
    parameters(story, data)
    parent, child = generated(story, **ROLLING)
    by_applicationset(story, parent, status)
    assert predict(story, child, ENABLED, True).verdict == verdict


def rolling(story, spec):
    parent, _ = generated(story, elements=["dev"], **ROLLING)
    story.set(parent, {"spec.generators[0].list.elements": [{"env": "dev"}, {"env": "prod"}]})
    by_applicationset(story, parent, STEPS)
    child = generate(story, parent, "shop-prod", spec)
    story.wait(10)
    return child


def test_rolling_sync_removes_a_sync_policy_added_by_hand(story):
    child = rolling(story, {k: v for k, v in application_spec().items() if k != "syncPolicy"})
    story.set(child, {"spec.syncPolicy": {"automated": {"selfHeal": True}}})
    by_applicationset(story, child, {"spec.syncPolicy": ABSENT})
    assert summary(story.explain()) == [
        ("reverts", "spec.syncPolicy", "applicationset", ["shop"], "inferred")
    ]


def test_a_person_s_removal_is_not_taken_for_rolling_sync_s(story):
    off = {"enabled": False, "selfHeal": True}
    child = rolling(story, application_spec({"automated": off}))
    story.set(child, {"spec.syncPolicy.automated": ABSENT})
    with story.view() as view:
        seen = resolve(view, child)
        declared = view.declaration(view.governors(seen)[0], seen, AUTOMATED)
    assert (declared.source, declared.value.raw) == ("RollingSync", off)
