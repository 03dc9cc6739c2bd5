"""What `explain` finds where Flux applies the object. Story stands in for its controllers."""

import pytest

from forensics.kube.values import ABSENT
from tests.support.answers import summary
from tests.support.examples import by_flux, flux_writer
from tests.support.objects import manifest
from tests.support.stories import settings

REVISION = f"main@sha1:{'a' * 40}"
INVENTORY = {"inventory": {"entries": [{"id": "shop_settings__ConfigMap", "v": "v1"}]}}
STATUS = {
    "Kustomization": {"lastAppliedRevision": REVISION},
    "HelmRelease": {"history": [{"chartVersion": "1.2.0", "status": "deployed"}]},
}
SOURCE = {"sourceRef": {"kind": "GitRepository", "name": "fleet"}}
SPEC = {
    "Kustomization": SOURCE | {"path": "./shop"},
    "HelmRelease": {
        "chart": {"spec": SOURCE | {"chart": "./shop"}},
        "driftDetection": {"mode": "enabled"},
    },
}
both = pytest.mark.parametrize("kind", SPEC)


def applied(story, kind, inventory=INVENTORY, **spec):
    source = {"url": "https://git.example.com/fleet.git", "ref": {"branch": "main"}}
    story.create(manifest("source.toolkit.fluxcd.io/v1", "GitRepository", "fleet", spec=source))
    status = STATUS[kind] | inventory
    name = by_flux(story, kind, settings(mode="normal"), status, **SPEC[kind], **spec)
    story.wait(10)
    return name


def drift(story, kind, name, field="data.mode", then="normal"):
    story.set(name, {field: "debug"})
    story.wait(60).set(name, {field: then}, *flux_writer(kind))


@pytest.mark.parametrize(
    ("kind", "revision", "pause"),
    [("Kustomization", REVISION, "reconcile"), ("HelmRelease", "1.2.0", "driftDetection")],
)
def test_an_edit_is_reverted_at_the_next_interval(story, kind, revision, pause):
    drift(story, kind, applied(story, kind))
    found = story.explain()
    assert summary(found) == [("reverts", "data.mode", "flux", ["shop"], "proven")]
    (revert,) = found.reverts
    assert (revert.chain[0].uid, revert.revision) == (story.uid(f"{kind}/shop"), revision)
    assert (revert.revert.manager, round(revert.lasted_seconds)) == (flux_writer(kind)[0], 60)
    assert "git.example.com/fleet.git" in revert.declaration.description
    assert pause in revert.fixes[0].commands[0]
    assert story.explain(audit=True).reverts[0].edit.user == "alice"


@both
def test_the_label_without_the_inventory_is_no_proof(story, kind):
    drift(story, kind, applied(story, kind, inventory={}))
    assert summary(story.explain()) == [("reverts", "data.mode", "flux", ["shop"], "inferred")]


@both
def test_a_third_value_is_an_overwrite(story, kind):
    drift(story, kind, applied(story, kind), then="new")
    assert summary(story.explain()) == [("overwrites", "data.mode", "flux", ["shop"], "proven")]


@both
def test_following_the_source_is_no_finding(story, kind):
    name = applied(story, kind)
    for mode in ("new", "normal"):
        story.wait(60).set(name, {"data.mode": mode}, *flux_writer(kind))
    found = story.explain(audit=True)
    assert (summary(found), found.leads) == ([], [])


@both
def test_the_audit_log_clears_flux_of_a_write_under_its_name(story, kind):
    name = applied(story, kind)
    story.set(name, {"data.mode": "debug"})
    story.wait(60).set(name, {"data.mode": "normal"}, flux_writer(kind)[0], "bob", agent="kubectl")
    (revert,) = story.explain(audit=True).reverts
    assert (revert.mechanism, revert.chain, revert.revert.user) == ("client", [], "bob")


def test_a_removal_is_a_lead_until_the_audit_log_names_flux(story):
    drift(story, "Kustomization", applied(story, "Kustomization"), "data.extra", ABSENT)
    found = story.explain()
    assert (summary(found), [lead.field for lead in found.leads]) == ([], ["data.extra"])
    audited = story.explain(audit=True)
    assert summary(audited) == [("reverts", "data.extra", "flux", ["shop"], "proven")]


def test_a_suspended_kustomization_is_not_blamed(story):
    drift(story, "Kustomization", applied(story, "Kustomization", suspend=True))
    assert summary(story.explain()) == [("reverts", "data.mode", "unknown", [], "unknown")]
