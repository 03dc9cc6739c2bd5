"""Fixes and undos that do no more than they say."""

import json
import shlex

import pytest

from forensics.kube.paths import parse_path
from forensics.kube.values import ABSENT
from forensics.reconcilers.argocd import ignore
from forensics.sandbox import limited
from tests.support.answers import predict
from tests.support.flux import Applied
from tests.support.objects import manifest
from tests.support.stories import Deployed, settings, web

RESTARTED = 'spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]'
NOON = "2026-03-01T12:00:00Z"


def patch_of(command):
    return json.loads(shlex.split(command)[-1])


def test_a_restart_is_never_committed_and_its_command_says_what_it_does(story):
    flux = Applied(story, web())
    story.set(flux.target, {RESTARTED: NOON}, "kubectl-rollout")
    flux.apply({RESTARTED: ABSENT})
    (fix,) = story.explain().reverts[0].fixes
    assert fix.kind == "pause"
    assert any("restarts the Pods of Deployment/web" in effect for effect in fix.side_effects)


def test_nor_is_it_committed_where_argo_cd_declares_an_older_one(story):
    obj = web()
    annotations = {"kubectl.kubernetes.io/restartedAt": "2026-01-01T00:00:00Z"}
    obj["spec"]["template"]["metadata"] = {"annotations": annotations}
    fixes = predict(story, Deployed(story, obj).target, RESTARTED, NOON).fixes
    assert [fix.kind for fix in fixes] == ["pause"]


def test_if_not_present_is_not_offered_as_a_protection_of_a_live_object(story):
    field = 'metadata.annotations["kustomize.toolkit.fluxcd.io/ssa"]'
    flux = Applied(story, settings(mode="normal"))
    (command,) = predict(story, flux.target, field, "IfNotPresent").fixes[0].commands
    assert "flux-client-side-apply" not in command
    assert '"kustomize.toolkit.fluxcd.io/reconcile":"disabled"' in command


@pytest.mark.parametrize("section", ["labels", "annotations"])
def test_an_undo_removes_only_its_own_key_at_any_depth(story, section):
    field = f"spec.template.metadata.{section}.ticket"
    (undo,) = predict(story, Applied(story, web()).target, field, "7").fixes[0].undo
    assert patch_of(undo) == {"spec": {"template": {"metadata": {section: {"ticket": None}}}}}


def test_an_undo_tests_the_whole_of_a_map_that_the_fix_made(story):
    field = "spec.template.spec.securityContext.runAsUser"
    (undo,) = predict(story, Applied(story, web()).target, field, 7).fixes[0].undo
    pointer = "/spec/template/spec/securityContext"
    assert patch_of(undo) == [
        {"op": "test", "path": pointer, "value": {"runAsUser": 7}},
        {"op": "remove", "path": pointer},
    ]


def test_so_does_the_undo_of_a_pause_that_made_a_sync_policy(story):
    app = Deployed(story, settings(mode="normal"))
    story.set("Application/shop", {"spec.syncPolicy": ABSENT})
    test, removal, *_ = patch_of(predict(story, app.target, "data.mode", "x").fixes[0].undo[-1])
    assert test["value"] == {"syncOptions": ["RespectIgnoreDifferences=true"]}
    assert removal == {"op": "remove", "path": test["path"]}


def test_a_custom_resource_would_keep_an_empty_map_so_that_is_tested_and_removed(story):
    flux = Applied(story, manifest("example.com/v1", "Widget", "one", spec={"size": 1}))
    (undo,) = predict(story, flux.target, "spec.labels.ticket", "7").fixes[0].undo
    assert patch_of(undo) == [
        {"op": "test", "path": "/spec/labels", "value": {"ticket": "7"}},
        {"op": "remove", "path": "/spec/labels"},
    ]


def test_nobody_is_told_to_commit_the_loss_of_a_tracking_mark(story):
    app = Deployed(story, settings(mode="normal"))
    mark = 'metadata.annotations["argocd.argoproj.io/tracking-id"]'
    story.set(app.target, {"data.mode": "debug", mark: ABSENT})
    app.heal()
    offered = {revert.field: bool(revert.fixes) for revert in story.explain().reverts}
    assert offered == {"data.mode": True, mark: False}


def test_an_ignore_rule_also_selects_a_port_whose_source_leaves_out_the_protocol():
    path = parse_path("spec.ports[port=80,protocol=TCP].targetPort")
    (program,) = ignore.selector({}, path)["jqPathExpressions"]
    ports = [{"port": 80, "targetPort": 1}, {"port": 80, "protocol": "TCP", "targetPort": 2}]
    ports.append({"port": 80, "protocol": "UDP", "targetPort": 3})
    assert limited.jq(program, {"spec": {"ports": ports}}) == [1, 2]
