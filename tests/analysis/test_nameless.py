"""Writes through `scale` from 0 on, which managedFields credits to nobody."""

import pytest

from forensics.reconcilers.base import Claim
from forensics.reconcilers.kubernetes.autoscaler import Autoscaler
from forensics.reconcilers.registry import BUILT_IN, Registry
from forensics.results.causes import Mechanism
from tests.support.objects import manifest
from tests.support.stories import Deployed, Story, web

REPLICAS = "spec.replicas"


class Scaler(Autoscaler):
    """A stand-in for one whose Events show that it wrote these counts."""

    def __init__(self, counts, corrects_drift=True):
        self.counts, self.corrects_drift = counts, corrects_drift

    def claim(self, view, link, write):
        if write.manager or write.value not in self.counts:
            return None
        return Claim(
            link, Mechanism.AUTOSCALER, "scaler", (), True, corrects_drift=self.corrects_drift
        )


def scaled_by(story, scaler):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "maxReplicas": 5}
    story.create(manifest("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec))
    return Registry((*(r for r in BUILT_IN.reconcilers if r.name != scaler.name), scaler))


def scale(story, name, *counts):
    for count in counts:
        story.wait(20).set(name, {REPLICAS: count}, "kubectl", subresource="scale")


def test_a_claimed_write_that_undoes_a_nameless_edit_is_an_inferred_revert():
    story = Story()
    name, registry = story.create(web()), scaled_by(story, Scaler({2}))
    scale(story, name, 0, 2, 1, 2)
    found = story.explain(registry=registry)
    assert [(r.edit.value.raw, r.edit.manager, r.confidence) for r in found.reverts] == [
        (0, None, "inferred"),
        (1, None, "inferred"),
    ]
    assert found.reverts[0].revert.manager_inferred
    assert "no manager holds the field" in found.reverts[0].evidence[0]


def test_a_scaler_that_may_have_made_both_writes_gives_a_lead():
    story = Story()
    name, registry = story.create(web()), scaled_by(story, Scaler({2}, corrects_drift=False))
    scale(story, name, 0, 2)
    found = story.explain(registry=registry)
    assert (len(found.reverts), len(found.leads)) == (0, 1)


def test_a_scaler_that_claims_both_writes_changed_its_own_value():
    story = Story()
    name, registry = story.create(web()), scaled_by(story, Scaler({0, 2}))
    scale(story, name, 0, 2, 0, 2)
    found = story.explain(registry=registry)
    assert not (found.reverts or found.leads or found.fights)


def test_claimed_nameless_writes_are_rounds_of_a_fight():
    story = Story()
    app, registry = Deployed(story, web()), scaled_by(story, Scaler({0}))
    for _ in range(2):
        scale(story, app.target, 0)
        story.wait(5)
        app.heal()
    found = story.explain(registry=registry)
    assert [(len(f.rounds), f.confidence) for f in found.fights] == [(4, "inferred")]
    assert not found.reverts


def test_each_change_and_return_by_nobody_is_a_lead():
    story = Story()
    scale(story, story.create(web()), 0, 2, 0, 2)
    found = story.explain()
    assert [[w.value.raw for w in lead.writes] for lead in found.leads] == [[0, 2], [0, 2]]


@pytest.mark.parametrize(("manager", "reverts"), [("kubectl", 1), ("db-operator", 0)])
def test_an_owner_that_signs_its_writes_did_not_make_a_nameless_one(manager, reverts):
    story = Story()
    parent = story.create(manifest("example.com/v1", "Database", "db", spec={"size": 2}))
    name = story.create(web(ownerReferences=story.owned_by(parent)), "db-operator")
    through = "scale" if manager == "kubectl" else ""
    story.wait(20).set(name, {REPLICAS: 0}, manager, subresource=through)
    story.wait(20).set(name, {REPLICAS: 2}, "db-operator")
    found = story.explain()
    assert [(r.mechanism, r.confidence) for r in found.reverts] == [("owner", "inferred")] * reverts
    assert not found.leads
