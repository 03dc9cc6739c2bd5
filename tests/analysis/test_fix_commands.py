"""The commands that make an edit hold, and those that lift a pause."""

import json
import shlex

from forensics.analysis.plans.why import governance
from forensics.api.targets import resolve
from tests.support.answers import predict
from tests.support.stories import (
    ENABLED,
    Deployed,
    application_spec,
    generated,
    settings,
)

POINTER = {"jsonPointers": ["/spec/syncPolicy/automated/enabled"]}


def patch_of(command):
    return json.loads(shlex.split(command)[-1])


def test_a_pause_keeps_the_rules_that_are_there_and_the_template_fix_names_every_child(story):
    rules = [{"jsonPointers": ["/spec/info"]}]
    _, child = generated(story, elements=("prod", "dev"), ignoreApplicationDifferences=rules)
    pause, lasting = predict(story, child, ENABLED, False).fixes
    (operation,) = patch_of(pause.commands[0])
    assert operation["path"] == "/spec/ignoreApplicationDifferences/-"
    assert operation["value"] == {
        "name": "shop-prod",
        "jsonPointers": ["/spec/syncPolicy/automated"],
    }
    assert [ref.name for ref in pause.blast_radius] == ["shop-prod"]
    assert [ref.name for ref in lasting.blast_radius] == ["shop-dev", "shop-prod"]


def test_a_fix_that_the_loop_above_would_revert_starts_further_up(story):
    parent, child = generated(
        story, ignoreApplicationDifferences=[{"jsonPointers": ["/spec/info"]}]
    )
    source = story.objects[parent] | {"metadata": {"name": "shop", "namespace": "argocd"}}
    marks = {'metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]': "{}"}
    story.set(parent, marks)
    Deployed(story, source, name="root")
    pause, lasting = predict(story, child, ENABLED, False).fixes
    patched = [shlex.split(command)[4].partition("/")[2] for command in pause.commands]
    assert patched == ["root", "shop", "shop-prod"]
    assert lasting.commands == []
    assert "https://git.example.com/shop" in lasting.summary


def test_a_command_keeps_hostile_text_as_one_argument(story):
    value = "x'; rm -rf ~ #\n$(id)`id`\x1b[2J"
    app = Deployed(story, settings(mode="normal"))
    command = predict(story, app.target, "data.mode", value).fixes[0].commands[-1]
    assert command.isprintable()
    assert patch_of(command) == {"data": {"mode": value}}


def test_why_shows_a_pause_that_is_still_in_force(story):
    parent, child = generated(story)
    story.set(parent, {"spec.ignoreApplicationDifferences": [POINTER | {"name": "shop-prod"}]})
    story.set(child, {ENABLED: False})
    with story.view() as view:
        pauses = governance(view, resolve(view, child), None).pauses
    assert [pause.object.kind for pause in pauses] == ["Application", "ApplicationSet"]
    assert all(pause.undo for pause in pauses)


def test_before_argo_cd_3_1_the_fix_removes_the_block(story):
    _, child = generated(story, application_spec({"automated": {}}))
    story.set(child, {"status": {"reconciledAt": "2026-03-01T08:00:00Z"}})
    found = predict(story, child, ENABLED, False)
    assert "older than 3.1" in found.warnings[0]
    assert patch_of(found.fixes[0].commands[-1]) == {"spec": {"syncPolicy": {"automated": None}}}


def test_pauses_are_lifted_in_an_order_that_shifts_nothing(story):
    parent, child = generated(story)
    rules = [POINTER, POINTER | {"name": "shop-prod"}]
    story.set(parent, {"spec.ignoreApplicationDifferences": rules})
    with story.view() as view:
        pauses = governance(view, resolve(view, child), None).pauses
    assert [patch_of(pause.undo[0])[-1]["path"][-1] for pause in pauses] == ["1", "0"]
