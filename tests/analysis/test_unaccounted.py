"""What a program that nothing accounts for replaces is a lead, and never silence."""

import pytest

from tests.support.objects import manifest
from tests.support.stories import ARGO, Deployed, Story, settings

MODE = "data.mode"
PROGRAMS = ["tuner", "tuning-operator"]


def told(story):
    found = story.explain()
    return [(r.edit.manager, r.revert.manager) for r in (*found.reverts, *found.overwrites)], [
        (lead.kind, *(write.manager for write in lead.writes)) for lead in found.leads
    ]


def play(story, name, *writes):
    for manager, value in writes:
        story.wait(30).set(name, {MODE: value}, manager)


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_replaces_an_edit_with_a_third_value(program):
    story = Story()
    play(story, story.create(settings(mode="a")), ("kubectl-patch", "b"), (program, "c"))
    assert told(story) == ([], [("unaccounted", "kubectl-patch", program)])


@pytest.mark.parametrize(
    "managers", [("kubectl-patch", "kubectl-edit"), ("tuning-operator", "kubectl-patch"), PROGRAMS]
)
def test_other_third_values_are_nothing(managers):
    story = Story()
    play(story, story.create(settings(mode="a")), *zip(managers, "bc", strict=True))
    assert told(story) == ([], [])


def test_an_operator_that_follows_its_spec_there_and_back_is_nothing():
    story = Story()
    parent = story.create(manifest("example.com/v1", "Tuning", "main"))
    child = settings(mode="a")
    child["metadata"]["ownerReferences"] = story.owned_by(parent)
    play(story, story.create(child, "tuner"), ("tuner", "b"), ("tuner", "a"))
    assert told(story.hide("Tuning", None)) == ([], [])


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_puts_back_what_a_release_changed(program):
    story = Story()
    app = Deployed(story, settings(mode="a"))
    app.commit({MODE: "b"})
    play(story, app.target, (program, "a"))
    assert told(story) == ([], [("unaccounted", ARGO, program)])


def test_a_loop_with_self_heal_is_told_by_its_reverts_alone():
    story = Story()
    app = Deployed(story, settings(mode="a"))
    for _ in range(2):
        play(story, app.target, ("tuning-operator", "b"))
        app.heal()
    assert told(story) == ([("tuning-operator", ARGO)] * 2, [])


def test_a_controller_reverts_an_edit_even_to_a_value_that_git_does_not_declare():
    story = Story()
    app = Deployed(story, settings(mode="a"), policy={})
    play(story, app.target, *zip(["tuning-operator", "kubectl-patch"] * 2, "bcb", strict=False))
    assert told(story) == ([("kubectl-patch", "tuning-operator")], [])


@pytest.mark.parametrize(("hidden", "leads"), [("Application", 1), ("Pod", 0)])
def test_there_and_back_by_an_application_that_is_not_in_the_evidence(hidden, leads):
    story = Story()
    app = Deployed(story, settings(mode="a"))
    app.commit({MODE: "b"})
    app.commit({MODE: "a"})
    assert told(story.hide(hidden)) == ([], [("unaccounted", ARGO, ARGO)] * leads)


@pytest.mark.parametrize(
    ("managers", "leads"),
    [(("one-operator", "other-operator"), 1), (("kubelet", "kube-controller-manager"), 0)],
)
def test_one_controller_undoes_another_once(managers, leads):
    story = Story()
    play(story, story.create(settings(mode="a")), *zip(managers, "ba", strict=True))
    assert told(story) == ([], [("unaccounted", *managers)] * leads)


def test_a_program_replaces_an_edit_that_is_older_than_the_evidence():
    story = Story()
    play(story, story.create(settings(mode="a")), ("kubectl-patch", "b"), ("tuner", "a"))
    del story.observations[0]
    assert told(story) == ([], [("earlier-edit", "kubectl-patch", "tuner")])
