"""An edit to the only entry of a map or a list also starts or ends that map or list."""

import json
import shlex

import pytest

from forensics.kube.values import ABSENT
from tests.support.answers import predict
from tests.support.objects import edited, manifest
from tests.support.stories import SELF_HEAL, Deployed, settings, web

APP = "spec.template.spec.containers[name=app]"
POINTER = "/spec/template/spec/containers/0"


def operations(command):
    return json.loads(shlex.split(command)[-1])


def pause(story, obj, field):
    return predict(story, Deployed(story, obj).target, field, ABSENT).fixes[0]


@pytest.mark.parametrize(
    ("field", "limits", "ignored", "added"),
    [
        ("resources.limits.memory", {}, ".resources.limits", "/resources/limits"),
        ("resources.limits.memory", {"cpu": "1"}, ".limits.memory", "/resources/limits/memory"),
        ("env[name=MODE]", {}, "| .env", "/env"),
    ],
)
def test_both_name_what_the_server_removes(story, field, limits, ignored, added):
    obj = edited(web(), {f"{APP}.resources.limits": limits | {"memory": "1Gi"}})
    fix = pause(story, obj, f"{APP}.{field}")
    rules = next(each["value"] for each in operations(fix.commands[0]) if each["op"] == "add")
    assert rules[0]["jqPathExpressions"][0].endswith(ignored)
    assert operations(fix.undo[0])[-1]["path"] == POINTER + added


def test_a_custom_resource_keeps_its_empty_map(story):
    obj = manifest("example.com/v1", "Widget", "dial", spec={"limits": {"size": 1}})
    assert '"/spec/limits/size"' in pause(story, obj, "spec.limits.size").commands[0]


@pytest.mark.parametrize(("pointer", "warned"), [("/data/mode", True), ("/data", False)])
def test_a_rule_that_names_only_the_entry_is_warned_of(story, pointer, warned):
    policy = SELF_HEAL | {"syncOptions": ["RespectIgnoreDifferences=true"]}
    rules = [{"kind": "ConfigMap", "jsonPointers": [pointer]}]
    app = Deployed(story, settings(mode="normal"), policy=policy, ignoreDifferences=rules)
    found = predict(story, app.target, "data.mode", ABSENT)
    assert found.verdict == "holds"
    assert any("stays OutOfSync" in warning for warning in found.warnings) == warned


@pytest.mark.parametrize(
    ("options", "verdict"), [([], "reverted"), (["RespectIgnoreDifferences=true"], "holds")]
)
def test_so_is_one_that_names_only_the_first_entry_of_a_new_map(story, options, verdict):
    obj = manifest("example.com/v1", "Widget", "dial", spec={"size": 1})
    rules = [{"group": "example.com", "kind": "Widget", "jsonPointers": ["/spec/options/colour"]}]
    app = Deployed(story, obj, policy=SELF_HEAL | {"syncOptions": options}, ignoreDifferences=rules)
    found = predict(story, app.target, "spec.options.colour", "red", "kubectl-client-side-apply")
    assert found.verdict == verdict
    assert any("stays OutOfSync" in warning for warning in found.warnings) == bool(options)


@pytest.mark.parametrize(("more", "verdict"), [({}, "reverted"), ({"a": "1"}, "on-next-sync")])
def test_what_a_rule_leaves_of_an_emptied_map_is_drift(story, more, verdict):
    rules = [{"kind": "ConfigMap", "jsonPointers": ["/data/mode"]}]
    app = Deployed(story, settings(mode="normal", **more), ignoreDifferences=rules)
    assert predict(story, app.target, "data.mode", ABSENT).verdict == verdict
