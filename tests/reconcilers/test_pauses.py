"""Which entries of Argo CD's lists are pauses, and which of those may be removed."""

import json
import shlex

import pytest

from forensics.analysis.plans.pauses import pauses_around
from forensics.api.targets import resolve
from forensics.kube.schema import LAST_APPLIED
from tests.support.objects import manifest
from tests.support.stories import SELF_HEAL, application_spec, generated

OWN = {"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}
ADDED = {"kind": "ConfigMap", "name": "settings", "jsonPointers": ["/data/mode"]}
RULES, APPLIED = "spec.ignoreDifferences", f'metadata.annotations["{LAST_APPLIED}"]'
RESPECT = "RespectIgnoreDifferences=true"


def argo(kind, name, spec):
    return manifest("argoproj.io/v1alpha1", kind, name, "argocd", spec=spec)


def pauses(story, name):
    """Each pause, with the entry that its command removes."""
    with story.view() as view:
        found = pauses_around(view, [resolve(view, name)])
    return [
        (pause.description, *(json.loads(shlex.split(c)[-1])[0]["value"] for c in pause.undo))
        for pause in found
    ]


def forget_the_past(story):
    story.observations = list({seen.identity: seen for seen in story.observations}.values())


@pytest.fixture
def app(story):
    return story.create(argo("Application", "shop", application_spec(ignoreDifferences=[OWN])))


def test_the_version_before_the_edit_tells_an_added_rule_from_a_declared_one(story, app):
    assert pauses(story, app) == []
    story.set(app, {RULES: [OWN, ADDED]})
    story.set(app, {"spec.project": "other"})
    assert pauses(story, app) == [("it ignores /data/mode of ConfigMap/settings", ADDED)]


def test_so_does_last_applied(story, app):
    story.set(app, {APPLIED: json.dumps({"spec": story.objects[app]["spec"]})})
    story.set(app, {RULES: [ADDED, OWN]})
    forget_the_past(story)
    assert pauses(story, app) == [("it ignores /data/mode of ConfigMap/settings", ADDED)]


def test_so_does_the_template_that_generates_it(story):
    _, child = generated(story, application_spec(ignoreDifferences=[OWN]))
    story.set(child, {RULES: [OWN, ADDED]})
    forget_the_past(story)
    assert pauses(story, child) == [("it ignores /data/mode of ConfigMap/settings", ADDED)]


def test_where_nothing_tells_no_command_is_given(story, app):
    story.set(app, {RULES: [OWN, ADDED]})
    forget_the_past(story)
    assert pauses(story, app) == [
        ("it ignores /data/mode of ConfigMap/settings (its source may declare this)",),
        ("it ignores /spec/replicas of Deployment (its source may declare this)",),
    ]


def test_nor_where_a_version_between_was_missed(story, app):
    other = OWN | {"kind": "StatefulSet"}
    story.set(app, {RULES: [OWN, other]}, "argocd-controller")
    story.observations.pop()
    story.set(app, {RULES: [OWN, other, ADDED]})
    assert [len(pause) for pause in pauses(story, app)] == [1, 1, 1]


def test_nor_for_a_rule_that_last_applied_has_taken_on_since(story, app):
    story.set(app, {RULES: [OWN, ADDED]})
    story.set(app, {APPLIED: json.dumps({"spec": story.objects[app]["spec"]})}, "argocd-controller")
    assert pauses(story, app) == [
        ("it ignores /data/mode of ConfigMap/settings (its source may declare this)",)
    ]


def test_a_declared_sync_option_is_no_pause_once_another_is_added(story):
    spec = application_spec(SELF_HEAL | {"syncOptions": [RESPECT]})
    app = story.create(argo("Application", "shop", spec))
    story.set(app, {"spec.syncPolicy.syncOptions": [RESPECT, "CreateNamespace=true"]})
    assert pauses(story, app) == []


def test_an_application_sets_declared_rule_is_listed_without_a_command(story):
    own = {"jsonPointers": ["/spec/info"]}
    added = {"name": "shop-prod", "jsonPointers": ["/spec/source"]}
    parent, child = generated(story, ignoreApplicationDifferences=[own])
    story.set(parent, {"spec.ignoreApplicationDifferences": [own, added]})
    assert pauses(story, child) == [
        ("it leaves /spec/source of Application/shop-prod alone", added),
        ("it leaves /spec/info of every Application alone",),
    ]


@pytest.mark.parametrize("declared", [True, False])
def test_a_deny_window_is_removed_only_if_it_was_added(story, app, declared):
    window = {"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["shop"]}
    spec = {"sourceRepos": ["*"], "syncWindows": [window] * declared}
    story.set(story.create(argo("AppProject", "default", spec)), {"spec.syncWindows": [window]})
    ((description, *removed),) = pauses(story, app)
    assert description == "a sync window (deny, * * * * *) blocks Application/shop"
    assert removed == ([] if declared else [[window]])


def test_a_window_that_always_blocks_it_alone_is_lifted_without_a_history(story, app):
    window = {"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["shop"]}
    project = story.create(argo("AppProject", "default", {"sourceRepos": ["*"]}))
    story.set(project, {"spec.syncWindows": [window]})
    forget_the_past(story)
    assert pauses(story, app) == [
        ("a sync window (deny, * * * * *) blocks Application/shop", [window])
    ]
