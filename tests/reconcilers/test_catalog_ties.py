"""Ties by reference and by mark, as a user might write them."""

import pytest
import yaml

import forensics
from tests.support.objects import edited, manifest
from tests.support.stories import Deployed, web

TARGET = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
BY_REFERENCE = {"by": "reference", "reference": ".spec.target"}
BY_MARK = {"by": "mark", "marks": ["example.com/plan"]}
BY_MARK["parentName"] = 'label_value("example.com/plan")'
MARK = 'metadata.labels["example.com/plan"]'


@pytest.fixture
def ask(story, tmp_path):
    def ask(tie, command=forensics.predict, **options):
        tie = {"parents": ["Plan.example.com"], "fields": ["spec.replicas"], **tie}
        tie["rules"] = [{"verdict": "reverted", "because": "{parent} sets it"}]
        entry = {"name": "planner", "title": "Planner", "basis": "run", "ties": [tie]}
        entry["kinds"] = [{"kind": "Plan.example.com"}]
        (path := tmp_path / "planner.yaml").write_text(yaml.safe_dump(entry))
        options |= {"to": 5} if command is forensics.predict else {}
        with forensics.using_catalog(path):
            return command("deploy/web", "spec.replicas", where=story.where(), **options)

    return ask


def plan(story, namespace="shop", **spec):
    story.create(edited(web(), {MARK: "night"}))
    story.create(manifest("example.com/v1", "Plan", "night", namespace, spec=spec))


@pytest.mark.parametrize(
    ("tie", "target", "verdict"),
    [
        (BY_REFERENCE, TARGET, "reverted"),
        (BY_REFERENCE, TARGET | {"name": "other"}, "holds"),
        (BY_REFERENCE, None, "holds"),
        (BY_REFERENCE, {"kind": "Deployment", "name": "web"}, "reverted"),
        (BY_REFERENCE | {"children": ["Deployment.apps"]}, "web", "reverted"),
        (BY_REFERENCE, "web", "unknown"),
        (BY_REFERENCE | {"reference": ".spec.target - 1"}, TARGET, "unknown"),
        (BY_MARK, None, "reverted"),
        (BY_MARK | {"parentName": '"gone"'}, None, "holds"),
        (BY_MARK | {"parentName": ".spec.nothing"}, None, "unknown"),
        (BY_MARK | {"parentName": ".spec - 1"}, None, "unknown"),
    ],
)
def test_a_tie_that_cannot_be_followed_never_gives_holds(story, ask, tie, target, verdict):
    plan(story, target=target)
    assert ask(tie).verdict == verdict


def test_a_reference_from_another_namespace(story, ask):
    plan(story, "ops", target=TARGET | {"namespace": "shop"})
    assert ask(BY_REFERENCE | {"anyNamespace": True}).by.namespace == "ops"


def test_a_pause_may_take_the_mark_off(story, ask):
    plan(story)
    pause = {"summary": "Unmark {child}", "target": "child", "set": {MARK: None}}
    fix = ask(BY_MARK | {"pauses": [pause]}).fixes[0]
    assert (fix.summary, fix.checked) == ("Unmark Deployment/web", True)


@pytest.mark.parametrize(("value", "lift"), [(True, "null"), (False, "true"), ("Manual", None)])
def test_a_pause_is_lifted_only_where_the_value_before_it_is_plain(story, ask, value, lift):
    plan(story, mode=value)
    pauses = [{"summary": "Stop {parent}", "set": {"spec.mode": value}}]
    (pause,) = ask(BY_MARK | {"pauses": pauses}, forensics.why).pauses
    patches = [command.rpartition(" ")[2] for command in pause.undo]
    assert patches == [f"""'{{"spec":{{"mode":{lift}}}}}'"""] * bool(lift)


def test_the_value_that_the_parent_declares_holds(story, ask):
    plan(story, size=5)
    assert ask(BY_MARK | {"declares": {"spec.replicas": "spec.size"}}).verdict == "holds"


def test_advice_says_where_the_parent_is_declared(story, ask):
    story.create(edited(web(), {MARK: "night"}))
    Deployed(story, manifest("example.com/v1", "Plan", "night", spec={}))
    (fix,) = ask(BY_MARK).fixes
    assert "git.example.com/shop" in fix.side_effects[0]
