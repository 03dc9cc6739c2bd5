"""Who counts as running Helm, and what an upgrade leaves alone."""

import pytest

import forensics
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.times import format_time
from tests.support.answers import predict
from tests.support.flux import Applied
from tests.support.objects import config_map, deployment, edited, held, manifest, owned
from tests.support.operators import autoscaler
from tests.support.stories import web

MARKS = {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "shop"}
SETTINGS = edited(config_map("settings", mode="normal"), {"metadata.annotations": MARKS})
WIDGET = SETTINGS | {"apiVersion": "example.com/v1", "kind": "Widget"}


def releases(story, obj, manager):
    story.create(obj, manager)
    with story.view() as view:
        links = view.links(story.observations[-1])
        return [link.parent.name for link in links if link.reconciler.name == "helm"]


@pytest.mark.parametrize(
    "manager", ["terraform-provider-helm_v2.17.0_x5", "pulumi-resource-kubernetes", "shipit"]
)
def test_a_program_on_helms_sdk_makes_a_release(story, manager):
    found = predict(story, story.create(SETTINGS, manager), "data.mode", "debug")
    assert found.verdict == "on-next-sync"
    assert manager in found.fixes[-1].summary


@pytest.mark.parametrize(
    ("obj", "manager"),
    [
        *(
            (SETTINGS, name)
            for name in ("helm-controller", "argocd-controller", "fleetagent", "kubectl-create")
        ),
        (edited(SETTINGS, {'metadata.labels["objectset.rio.cattle.io/hash"]': "1"}), "agent"),
        (edited(SETTINGS, {f'metadata.annotations["{LAST_APPLIED}"]': "{}"}), "shipit"),
        (owned(SETTINGS, deployment()), "k0s"),
        (manifest("v1", "ConfigMap", "bare", metadata={"annotations": MARKS}), "a-script"),
    ],
)
def test_marks_that_another_put_there_make_no_release(story, obj, manager):
    assert releases(story, obj, manager) == []


@pytest.mark.parametrize(
    ("manager", "confidence"),
    [("helm", "proven"), ("terraform-provider-helm_v2.17.0_x5", "proven"), ("shipit", "inferred")],
)
def test_an_upgrade_reverts_an_edit(story, manager, confidence):
    name = story.create(SETTINGS, manager)
    story.wait(60).set(name, {"data.mode": "debug"})
    story.wait(60).set(name, {"data.mode": "normal"}, manager, "bob")
    (revert,) = story.explain().reverts
    assert (revert.mechanism, revert.confidence) == ("helm", confidence)


@pytest.mark.parametrize(("operation", "verdict"), [("Update", "holds"), ("Apply", "on-next-sync")])
def test_a_custom_resource_is_patched_two_way_unless_applied(story, operation, verdict):
    live = held(WIDGET, "helm", {"f:data": {"f:mode": {}}})
    live["metadata"]["managedFields"][0]["operation"] = operation
    found = predict(story.add(live), "Widget/settings", "data.mode", "debug")
    assert found.verdict == verdict
    assert any("changes this value" in line for line in found.warnings) == (verdict == "holds")


def test_replicas_that_nobody_holds_after_a_zero_may_still_be_the_charts(story):
    web = edited(deployment(), {"metadata.annotations": MARKS, "spec.replicas": 0})
    story.add(held(web, "helm", {"f:spec": {"f:template": {}}}))
    assert predict(story, "Deployment/web", "spec.replicas", 4).verdict == "unknown"


APP = "spec.template.spec.containers[name=app]"


@pytest.mark.parametrize(
    ("field", "held_value", "then"),
    [
        ("spec.revisionHistoryLimit", 4, "on-next-sync"),
        ("spec.revisionHistoryLimit", 10, "unknown"),
        (f"{APP}.imagePullPolicy", "Always", "on-next-sync"),
        (f"{APP}.imagePullPolicy", "IfNotPresent", "unknown"),
        (f"{APP}.readinessProbe.periodSeconds", 5, "on-next-sync"),
        (f"{APP}.readinessProbe.periodSeconds", 10, "unknown"),
        (f"{APP}.resources.requests.cpu", "1", "on-next-sync"),
        (f"{APP}.terminationMessagePath", "/dev/termination-log", "unknown"),
    ],
)
def test_a_value_that_is_not_the_default_came_from_the_chart(story, field, held_value, then):
    name = story.create(edited(web(annotations=MARKS), {field: held_value}), "helm")
    assert predict(story, name, field, 7).verdict == then


def test_a_pull_policy_may_be_the_default_of_an_earlier_image(story):
    first = {f"{APP}.image": "web:latest", f"{APP}.imagePullPolicy": "Always"}
    name = story.create(edited(web(annotations=MARKS), first), "helm")
    story.set(name, {f"{APP}.image": "web:2"}, "helm")
    assert predict(story, name, f"{APP}.imagePullPolicy", "Never").verdict == "unknown"


def hook(events="pre-install,pre-upgrade", policy=None):
    marks = {"helm.sh/hook": events} | ({"helm.sh/hook-delete-policy": policy} if policy else {})
    return edited(SETTINGS, {"metadata.annotations": marks})


@pytest.mark.parametrize("field", ["data.mode", "data.extra"])
@pytest.mark.parametrize(
    ("obj", "then"),
    [
        (hook(), "on-next-sync"),
        (hook(policy="before-hook-creation,hook-failed"), "on-next-sync"),
        (hook(policy="hook-failed"), "unknown"),
        (hook("pre-install"), "holds"),
    ],
)
def test_an_upgrade_makes_a_hook_anew(story, obj, field, then):
    assert predict(story, story.create(obj, "helm"), field, "debug").verdict == then


def test_and_brings_back_a_deleted_one(story):
    name = story.create(hook(), "helm")
    assert forensics.predict(name, remove=True, where=story.where()).verdict == "on-next-sync"


@pytest.mark.parametrize(("wait", "by"), [(5, "shop"), (3600, None)])
def test_a_hook_is_of_the_helm_release_that_ran_when_it_was_made(story, wait, by):
    flux = Applied(story, web(), "HelmRelease")
    flux.report(history=[{"status": "deployed", "lastDeployed": format_time(story.now)}])
    name = story.wait(wait).create(hook(), *flux.writer)
    found = predict(story, name, "data.mode", "debug")
    assert (found.verdict, found.by and found.by.name) == ("on-next-sync", by)


@pytest.mark.parametrize(
    ("spec", "field", "then"),
    [
        ({}, "data.mode", "reverted"),
        ({"suspend": True}, "data.mode", "on-next-sync"),
        ({"driftDetection": {}}, "data.mode", "holds"),
        ({"driftDetection": {}, "upgrade": {"force": True}}, "data.mode", "on-next-sync"),
        ({"upgrade": {"force": True}}, "data.extra", "on-next-sync"),
    ],
)
def test_a_helm_release_upgrades_a_custom_resource_as_helm_does(story, spec, field, then):
    flux = Applied(story, WIDGET, "HelmRelease", **spec)
    assert predict(story, flux.target, field, "debug").verdict == then


@pytest.mark.parametrize(("mode", "then"), [("enabled", "reverted"), ("warn", "holds")])
def test_drift_correction_compares_a_services_selector_whole(story, mode, then):
    service = manifest("v1", "Service", "web", spec={"selector": {"app": "web"}})
    flux = Applied(story, service, "HelmRelease", driftDetection={"mode": mode})
    assert predict(story, flux.target, "spec.selector.track", "green").verdict == then


def test_a_field_that_the_chart_may_declare_gets_its_pause_all_the_same(story):
    flux = Applied(story, edited(web(), {"spec.revisionHistoryLimit": 10}), "HelmRelease")
    found = forensics.fix(flux.target, "spec.revisionHistoryLimit", to=2, where=story.where())
    assert (found.verdict, found.now.checked) == ("unknown", False)
    assert "ignore drift" in found.now.steps[0].summary


def test_an_autoscaler_from_a_chart_is_pinned_until_the_next_upgrade(story):
    name = story.create(web())
    story.create(edited(autoscaler(2, 6), {"metadata.annotations": MARKS}), "helm")
    now = forensics.fix(name, "spec.replicas", to=9, where=story.where()).now
    assert (now.steps[0].summary, now.checked) == ("Pin HorizontalPodAutoscaler/web to 9", False)
    assert "spec.maxReplicas of HorizontalPodAutoscaler/web, is lost at the next" in now.warnings[0]
