"""Crossplane, whose composites and claims are of any kind."""

import pytest

from tests.reconcilers.catalog_entries.asking import ONLY_READ, fix, listed, outcome, status
from tests.support.answers import predict
from tests.support.objects import edited, manifest
from tests.support.stories import web

COMPOSED, CLAIM = "apiextensions.crossplane.io/composed/0a1b", "apiextensions.crossplane.io/claim"
PAUSED = {'metadata.annotations["crossplane.io/paused"]': "true"}
COMPOSITE = manifest("example.com/v1", "XShop", "main", spec={"size": 2})


def composed(story, changes, manager=CLAIM):
    parent = story.create(COMPOSITE, manager)
    story.set(parent, changes)
    return story.create(web(ownerReferences=story.owned_by(parent)), COMPOSED)


@pytest.mark.parametrize(
    ("changes", "field", "expected"),
    [
        ({}, "spec.replicas", ("reverted", "XShop")),
        ({}, "spec.minReadySeconds", ("holds", None)),
        (status(Synced="False:ReconcileError"), "spec.replicas", ("unknown", None)),
        (status(Synced="False:ReconcilePaused"), "spec.replicas", ("reverted", "XShop")),
        (PAUSED, "spec.replicas", ("holds", None)),
    ],
)
def test_what_a_composite_restores(story, changes, field, expected):
    answer = predict(story, composed(story, changes), field, 5)
    assert outcome(answer) == expected
    assert ONLY_READ in answer.reason


@pytest.mark.parametrize("manager", [CLAIM, "kubectl-create"])
def test_the_pause_goes_on_the_composite(story, manager):
    answer = predict(story, composed(story, {}, manager), "spec.replicas", 5)
    (command,) = [line for line in fix(answer, "pause").splitlines() if "io/paused" in line]
    assert "xshop" in command.lower()
    assert "Composition" in fix(answer, "lasting")


def test_the_pause_is_listed(story):
    assert listed(story, composed(story, PAUSED)) == ["XShop"]


def test_pausing_the_composed_object_stops_nothing(story):
    target = composed(story, {})
    story.set(target, PAUSED)
    assert predict(story, target, "spec.replicas", 5).verdict == "reverted"


def test_without_an_owner_the_advice_names_the_composite(story):
    answer = predict(story, story.create(web(), COMPOSED), "spec.replicas", 5)
    assert outcome(answer) == ("reverted", None)
    assert any("its composite" in warning for warning in answer.warnings)


@pytest.mark.parametrize(("field", "verdict"), [("spec.size", "reverted"), ("spec.tier", "holds")])
def test_what_a_claim_restores(story, field, verdict):
    answer = predict(story, story.create(COMPOSITE, CLAIM), field, 5)
    assert answer.verdict == verdict
    assert ("claim" in fix(answer, "lasting")) == (verdict == "reverted")


def test_a_copied_label_does_not_make_another_owner_a_composite(story):
    parent = story.create(edited(COMPOSITE, {"kind": "Cache"}))
    child = web(ownerReferences=story.owned_by(parent), labels={"crossplane.io/composite": "main"})
    answer = predict(story, story.create(child, "cache-operator"), "spec.replicas", 5)
    assert answer.verdict == "unknown"
    assert "Crossplane" not in answer.reason
