"""What each reconciler would do to an edit."""

import json

import pytest

from forensics.analysis.plans.overlay import Overlay
from forensics.analysis.plans.predict import forecast
from forensics.api.targets import resolve
from forensics.kube.values import ABSENT
from forensics.reconcilers.base import Edit
from tests.support.answers import predict
from tests.support.examples import by_flux
from tests.support.stories import (
    ENABLED,
    SELF_HEAL,
    Deployed,
    application_spec,
    generated,
    manifest,
    settings,
    web,
)

REPLICAS = "spec.replicas"
MODE = "spec.template.spec.containers[name=app].env[name=MODE].value"
RULE = {"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}
JQ = '.spec.template.spec.containers[].env[] | select(.name == "MODE")'
RESPECT = SELF_HEAL | {"syncOptions": ["RespectIgnoreDifferences=true"]}
POINTER = {"jsonPointers": ["/spec/syncPolicy/automated/enabled"]}


@pytest.mark.parametrize(
    ("spec", "field", "value", "verdict"),
    [
        ({}, REPLICAS, 5, "reverted"),
        ({}, REPLICAS, 2, "holds"),
        ({}, MODE, ABSENT, "reverted"),
        ({}, "spec.revisionHistoryLimit", 1, "holds"),
        ({"policy": {"automated": {"selfHeal": True, "enabled": None}}}, REPLICAS, 5, "reverted"),
        (
            {"policy": {"automated": {"selfHeal": True, "enabled": False}}},
            REPLICAS,
            5,
            "on-next-sync",
        ),
        ({"policy": {"automated": {}}}, REPLICAS, 5, "on-next-sync"),
        ({"ignoreDifferences": [RULE]}, REPLICAS, 5, "on-next-sync"),
        ({"ignoreDifferences": [RULE], "policy": RESPECT}, REPLICAS, 5, "holds"),
        ({"ignoreDifferences": [RULE | {"name": "other"}]}, REPLICAS, 5, "reverted"),
        ({"ignoreDifferences": [RULE | {"group": "*"}]}, REPLICAS, 5, "on-next-sync"),
        ({"ignoreDifferences": [RULE | {"jqPathExpressions": [JQ]}]}, MODE, "x", "on-next-sync"),
        (
            {"ignoreDifferences": [RULE | {"jqPathExpressions": ["repeat(.a)"]}]},
            MODE,
            "x",
            "unknown",
        ),
        (
            {"policy": SELF_HEAL | {"syncOptions": ["Replace=true"]}},
            "spec.paused",
            True,
            "on-next-sync",
        ),
    ],
)
def test_applications(story, spec, field, value, verdict):
    app = Deployed(story, web(), **spec)
    assert predict(story, app.target, field, value).verdict == verdict


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({'metadata.annotations["argocd.argoproj.io/skip-reconcile"]': "true"}, "on-next-sync"),
        ({"status.operationState.phase": "Failed"}, "on-next-sync"),
        ({"spec.syncPolicy.automated.selfHeal": False, "status.sync.revision": "new"}, "reverted"),
    ],
)
def test_the_state_of_the_application(story, change, verdict):
    app = Deployed(story, web())
    story.set(app.app, change)
    assert predict(story, app.target, REPLICAS, 5).verdict == verdict


@pytest.mark.parametrize(
    ("window", "verdict"),
    [
        ({"kind": "deny", "schedule": "30 7 * * *"}, "on-next-sync"),
        ({"kind": "deny", "schedule": "30 7 * * *", "timeZone": "Asia/Tokyo"}, "reverted"),
        ({"kind": "deny", "schedule": "* * * * *", "applications": ["other"]}, "reverted"),
        ({"kind": "allow", "schedule": "0 22 * * *"}, "on-next-sync"),
        ({"kind": "allow", "schedule": "30 7 * * *"}, "reverted"),
    ],
)
def test_sync_windows(story, window, verdict):
    spec = {"syncWindows": [{"duration": "1h", "applications": ["sh*"], **window}]}
    story.create(manifest("argoproj.io/v1alpha1", "AppProject", "default", "argocd", spec=spec))
    assert predict(story, Deployed(story, web()).target, REPLICAS, 5).verdict == verdict


def test_a_rule_without_its_group_is_pointed_out(story):
    app = Deployed(story, web(), ignoreDifferences=[RULE | {"group": ""}])
    found = predict(story, app.target, REPLICAS, 5)
    assert (found.verdict, found.by.name) == ("reverted", "shop")
    assert "needs `group: apps`" in found.warnings[0]


def test_a_rule_on_the_child_that_belongs_on_the_parent_is_pointed_out(story):
    rule = {"group": "argoproj.io", "kind": "Application", **POINTER}
    _, child = generated(story, application_spec(ignoreDifferences=[rule]))
    assert (
        "belongs in ignoreApplicationDifferences"
        in predict(story, child, ENABLED, False).warnings[0]
    )


@pytest.mark.parametrize(
    ("spec", "field", "value", "verdict"),
    [
        ({}, ENABLED, False, "reverted"),
        ({}, "metadata.labels.team", "x", "reverted"),
        ({"preservedFields": {"labels": ["team"]}}, "metadata.labels.team", "x", "holds"),
        ({"ignoreApplicationDifferences": [POINTER]}, ENABLED, False, "holds"),
        (
            {"ignoreApplicationDifferences": [POINTER]},
            "spec.syncPolicy.automated",
            ABSENT,
            "reverted",
        ),
        ({"ignoreApplicationDifferences": [POINTER | {"name": "b"}]}, ENABLED, False, "reverted"),
        (
            {"ignoreApplicationDifferences": [{"jqPathExpressions": [".spec"]}]},
            ENABLED,
            False,
            "holds",
        ),
        ({"syncPolicy": {"applicationsSync": "create-only"}}, ENABLED, False, "holds"),
        ({"syncPolicy": {"applicationsSync": "create-update"}}, ENABLED, False, "reverted"),
    ],
)
def test_applicationsets(story, spec, field, value, verdict):
    _, child = generated(story, **spec)
    assert predict(story, child, field, value).verdict == verdict


@pytest.mark.parametrize(
    ("replicas", "metrics", "verdict"),
    [
        (0, "True", "holds"),
        (1, "False", "reverted"),
        (5, "False", "holds"),
        (5, "True", "reverted"),
    ],
)
def test_autoscalers(story, replicas, metrics, verdict):
    name = story.create(web(3))
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "minReplicas": 3, "maxReplicas": 9}
    status = {"desiredReplicas": 3, "conditions": [{"type": "ScalingActive", "status": metrics}]}
    story.create(
        manifest("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec, status=status)
    )
    assert predict(story, name, REPLICAS, replicas).verdict == verdict


@pytest.mark.parametrize(
    ("spec", "field", "manager", "verdict"),
    [
        ({}, "data.mode", "", "reverted"),
        ({}, "data.extra", "", "reverted"),
        ({}, "data.extra", "flux-client-side-apply", "holds"),
        ({"suspend": True}, "data.mode", "", "on-next-sync"),
        ({"ignore": [{"paths": ["/data"]}]}, "data.mode", "", "holds"),
    ],
)
def test_flux(story, spec, field, manager, verdict):
    group = "kustomize.toolkit.fluxcd.io"
    story.create(manifest(f"{group}/v1", "Kustomization", "apps", "flux-system", spec=spec))
    obj = settings(mode="normal")
    obj["metadata"]["labels"] = {f"{group}/name": "apps", f"{group}/namespace": "flux-system"}
    name = story.create(obj, "kustomize-controller")
    assert predict(story, name, field, "x", manager).verdict == verdict


@pytest.mark.parametrize(
    ("manager", "verdict"), [("kube-addon-manager", "reverted"), ("my-operator", "unknown")]
)
def test_other_writers_have_no_object_to_name(story, manager, verdict):
    found = predict(story, story.create(settings(ca="1"), manager), "data.ca", "2")
    assert (found.verdict, found.by) == (verdict, None)


def test_an_application_that_cannot_be_seen_makes_it_unknown(story):
    app = Deployed(story, web())
    story.observations = [o for o in story.observations if o.identity.kind != "Application"]
    found = predict(story, app.target, REPLICAS, 5)
    assert (found.verdict, found.fixes) == ("unknown", [])
    assert "metadata.name=shop" in found.command


def test_a_hook_is_made_anew_at_the_next_sync(story):
    app = Deployed(story, web(annotations={"argocd.argoproj.io/hook": "PreSync"}))
    story.set(app.app, {"status.resources[0].requiresPruning": True})
    assert predict(story, app.target, REPLICAS, 5).verdict == "on-next-sync"


def test_an_application_that_manages_itself_is_switched_off_by_the_edit(story):
    root = manifest(
        "argoproj.io/v1alpha1", "Application", "root", "argocd", spec=application_spec()
    )
    marks = {"argocd.argoproj.io/tracking-id": "root:argoproj.io/Application:argocd/root"}
    marks["kubectl.kubernetes.io/last-applied-configuration"] = json.dumps(root)
    root["metadata"]["annotations"] = marks
    name = story.create(root, "argocd-controller")
    assert predict(story, name, "spec.project", "other").verdict == "reverted"
    assert predict(story, name, ENABLED, False).verdict == "on-next-sync"


def test_an_undeclared_field_does_not_survive_kubectl_apply(story):
    app = Deployed(story, settings(mode="normal"))
    found = predict(story, app.target, "data.extra", "1")
    assert found.verdict == "holds"
    assert "kubectl apply" in found.warnings[-1]
    applied = predict(story, app.target, "data.extra", "1", "kubectl-client-side-apply")
    assert applied.verdict == "reverted"


@pytest.mark.parametrize(("managed", "verdict"), [(True, "on-next-sync"), (False, "unknown")])
def test_a_namespace_that_argo_cd_labels(story, managed, verdict):
    metadata = {"labels": {"tier": "gold"}}
    policy = SELF_HEAL | ({"managedNamespaceMetadata": metadata} if managed else {})
    Deployed(story, settings(mode="normal"), policy=policy)
    name = story.create(manifest("v1", "Namespace", "shop", None, metadata), "argocd-controller")
    found = predict(story, name, "metadata.labels.tier", "tin")
    assert found.verdict == verdict
    assert ["managedNamespaceMetadata" in fix.commands[0] for fix in found.fixes] == [
        True
    ] * managed


@pytest.mark.parametrize(
    ("field", "verdict"),
    [("spec.rules[0].timeout", "on-next-sync"), ("spec.rules[0].weight", "reverted")],
)
def test_a_list_in_a_custom_resource(story, field, verdict):
    route = manifest("example.com/v1", "Route", "r", spec={"rules": [{"weight": 1}]})
    assert predict(story, Deployed(story, route).target, field, 5).verdict == verdict


def released_by_flux(story, **spec):
    return by_flux(story, "HelmRelease", settings(mode="normal"), **spec)


@pytest.mark.parametrize(
    ("spec", "field", "verdict"),
    [
        ({}, "data.mode", "on-next-sync"),
        ({"driftDetection": {"mode": "warn"}}, "data.mode", "on-next-sync"),
        ({"driftDetection": {"mode": "enabled"}}, "data.mode", "reverted"),
        ({"driftDetection": {"mode": "enabled"}}, "data.extra", "holds"),
        ({"driftDetection": {"mode": "enabled"}, "suspend": True}, "data.mode", "on-next-sync"),
        (
            {"driftDetection": {"mode": "enabled", "ignore": [{"paths": ["/data/mode"]}]}},
            "data.mode",
            "on-next-sync",
        ),
    ],
)
def test_helm_releases_of_flux(story, spec, field, verdict):
    assert predict(story, released_by_flux(story, **spec), field, "x").verdict == verdict


def test_drift_correction_is_explained_and_its_pause_is_not_called_lasting(story):
    name = released_by_flux(story, driftDetection={"mode": "enabled"})
    story.set(name, {"data.mode": "debug"})
    story.set(name, {"data.mode": "normal"}, "helm-controller")
    (revert,) = story.explain().reverts
    assert (revert.mechanism, str(revert.chain[0])) == ("flux", "HelmRelease/shop")
    assert (revert.fixes[0].checked, "at the next upgrade" in revert.fixes[0].summary) == (
        False,
        True,
    )


@pytest.mark.parametrize(("field", "verdict"), [("data.mode", "on-next-sync"), ("data.x", "holds")])
def test_helm_run_by_hand(story, field, verdict):
    obj = settings(mode="normal")
    obj["metadata"]["annotations"] = {"meta.helm.sh/release-name": "shop"}
    found = predict(story, story.create(obj, "helm"), field, "x")
    assert (found.verdict, found.by) == (verdict, None)


def test_an_aggregated_cluster_role(story):
    rest = {"aggregationRule": {"clusterRoleSelectors": []}, "rules": [{"verbs": ["get"]}]}
    role = manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "view", None, **rest)
    assert predict(story, story.create(role), "rules", []).verdict == "reverted"


def taken_on(story, rule):
    """A stand-in for a sync that respects the rule: last-applied gets the live count."""
    app = Deployed(story, web(), ignoreDifferences=[rule], policy=RESPECT)
    story.set(app.target, {REPLICAS: 5}, "kubectl")
    app.commit({REPLICAS: 5})
    return app


def test_a_value_that_a_trusted_manager_left_in_last_applied_is_not_called_declared(story):
    rule = {"group": "apps", "kind": "Deployment", "managedFieldsManagers": ["kubectl"]}
    app = taken_on(story, rule)
    assert "respects that" in predict(story, app.target, REPLICAS, 5).reason
    story.set(app.target, {REPLICAS: 6}, "kubectl")
    found = predict(story, app.target, REPLICAS, 5, "kubectl-patch")
    assert found.verdict == "unknown"
    assert "may have copied" in found.reason


@pytest.mark.parametrize(("status", "verdict"), [("OutOfSync", "unknown"), ("Synced", "holds")])
def test_last_applied_is_doubted_after_the_rule_is_gone(story, status, verdict):
    app = taken_on(story, RULE)
    listed = [app.entry | {"namespace": "shop", "status": status}]
    story.set(app.app, {"spec.ignoreDifferences": ABSENT, "status.resources": listed})
    assert predict(story, app.target, REPLICAS, 5).verdict == verdict


def test_a_value_that_a_sync_once_wrote_is_declared_whatever_else_drifts(story):
    app = Deployed(story, web())
    for count in (5, 2):
        story.set(app.target, {REPLICAS: count})
    listed = [app.entry | {"namespace": "shop", "status": "OutOfSync"}]
    story.set(app.app, {"status.resources": listed})
    assert "declares that value" in predict(story, app.target, REPLICAS, 2).reason


def test_planning_without_a_rule_does_not_take_what_it_let_in_for_declared(story):
    app = taken_on(story, RULE)
    with story.view() as view:
        without = Overlay(view).after(
            Edit(resolve(view, app.app), ("spec", "ignoreDifferences"), ABSENT)
        )
        edit = Edit(resolve(view, app.target), ("spec", "replicas"), 5)
        assert forecast(without, edit).verdict == "unknown"
