"""The server drops a map or a list with its last entry, and a fix and its undo allow for that."""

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
