"""One commit undoes another."""

import pytest

from forensics.analysis.findings.explain import explain
from forensics.analysis.writes.history import History
from forensics.api.targets import resolve
from forensics.evidence.query import Query, Window
from forensics.kube.values import ABSENT
from forensics.render.explanation import write_explanation
from tests.support.answers import printed
from tests.support.cli import forensics
from tests.support.examples import flux_writer
from tests.support.flux import A, Applied, B
from tests.support.objects import edited, manifest
from tests.support.remembering import recalled
from tests.support.stories import (
    ENABLED,
    Deployed,
    application_spec,
    by_applicationset,
    generate,
    generated,
    settings,
    web,
)

TEMPLATE_ENABLED = f"spec.template.{ENABLED}"
GIT = [{"git": {"repoURL": "https://git.example.com/shop.git", "revision": "HEAD"}}]


def told(explanation):
    return [
        (c.object.name, c.field, c.before.raw, c.away.value.raw, c.back.value.raw)
        for c in explanation.changed_back
    ]


def test_a_git_revert_has_both_revisions_and_is_no_revert(story):
    app = Deployed(story, settings(mode="normal"))
    app.commit({"data.mode": "debug"})
    away = app.revision
    app.commit({"data.mode": "normal"})
    explanation = story.explain()
    (found,) = explanation.changed_back
    assert told(explanation) == [("settings", "data.mode", "normal", "debug", "normal")]
    assert (found.away.revision, found.back.revision) == (away, app.revision)
    assert ([ref.name for ref in found.chain], found.confidence) == (["shop"], "proven")
    assert not explanation.reverts
    assert "CHANGED BACK  ConfigMap/settings" in printed(write_explanation, explanation)


def test_fail_on_tells_it_from_a_revert(story):
    app = Deployed(story, settings(mode="normal"))
    app.commit({"data.mode": "debug"})
    app.commit({"data.mode": "normal"})
    recording = story.save()
    forensics("explain", recording, "--fail-on", "revert,overwrite,fight,sync-loop,deletion")
    forensics("explain", recording, "--fail-on", "changed-back", status=1)


def test_a_return_over_several_commits_begins_where_it_left(story):
    app = Deployed(story, settings(mode="1"))
    for mode in "231":
        app.commit({"data.mode": mode})
    assert told(story.explain()) == [("settings", "data.mode", "1", "2", "1")]


def test_a_healed_edit_in_between_does_not_hide_it(story):
    app = Deployed(story, settings(mode="normal"))
    app.commit({"data.mode": "debug"})
    story.set(app.target, {"data.mode": "normal"})
    app.heal()
    app.commit({"data.mode": "normal"})
    explanation = story.explain()
    assert told(explanation) == [("settings", "data.mode", "normal", "debug", "normal")]
    assert len(explanation.reverts) == 1


@pytest.mark.parametrize("windowed", [False, True])
def test_committing_a_lost_hotfix_changes_nothing_back(story, windowed):
    app = Deployed(story, settings(mode="normal"), policy={})
    for _ in range(8):
        story.set(app.target, {"data.mode": "debug"})
        story.wait(600)
        app.sync("bob")
    since = story.now if windowed else None
    app.commit({"data.mode": "debug"})
    with story.view() as view:
        assert not explain(view, Query(window=Window(since))).changed_back


def test_a_window_gives_the_same_finding(story):
    app = Deployed(story, settings(mode="normal"))
    app.commit({"data.mode": "debug"})
    since = story.wait(7200).now
    app.commit({"data.mode": "normal"})
    with story.view() as view:
        whole, recent = (explain(view, Query(window=Window(t))) for t in (None, since))
    assert len(whole.changed_back) == 1
    assert recent.changed_back == whole.changed_back


def test_one_revision_that_renders_two_values_is_not_it(story):
    app = Deployed(story, settings(mode="heads"))
    for mode in ("tails", "heads"):
        app.source = edited(app.source, {"data.mode": mode})
        app.sync()
    assert not story.explain().changed_back


def test_a_rollback_and_its_undoing_stay_a_revert(story):
    app = Deployed(story, settings(mode="new"))
    app.source = edited(app.source, {"data.mode": "old"})
    app.sync("bob", manifests=["{}"])
    app.commit({"data.mode": "new"})
    explanation = story.explain()
    assert (len(explanation.reverts), explanation.changed_back) == (1, [])


def test_a_parameter_that_goes_and_returns_names_who_changed_it(story):
    app = Deployed(story, settings(mode="normal"))
    for mode in ("debug", "normal"):
        story.set(app.app, {"spec.source.helm": {"values": f"mode: {mode}"}})
        app.source = edited(app.source, {"data.mode": mode})
        app.sync()
    (found,) = story.explain(audit=True).changed_back
    assert found.back.occasion == ["alice changed spec.source.helm.values of Application/shop"]


def test_flux(story):
    flux = Applied(story, web(2))
    flux.apply({"spec.replicas": 3}, revision=B)
    flux.apply({"spec.replicas": 2}, revision=A.replace("aaaa", "cccc"))
    (found,) = story.explain().changed_back
    assert "b" * 40 in found.away.revision
    assert "c" * 40 in found.back.revision


@pytest.mark.parametrize("evidence", [lambda story: story, recalled])
def test_an_upgrade_that_only_removes_a_field_is_it(story, evidence):
    flux = Applied(story, web(2), "HelmRelease")
    flux.apply({"spec.minReadySeconds": 5}, action="upgrade", revision="1.3.0")
    with flux.run("upgrade", "1.4.0"):
        flux.write({"spec.minReadySeconds": ABSENT})
        story.set(
            flux.target, {"status.replicas": 2}, "kube-controller-manager", subresource="status"
        )
    (found,) = evidence(story).explain().changed_back
    assert (found.back.revision, found.back.manager_inferred) == ("1.4.0", True)


@pytest.mark.parametrize("values", [(5, ABSENT), (ABSENT, 5)])
def test_a_recalled_removal_that_may_be_an_upgrades_is_a_lead(story, values):
    flux = Applied(story, edited(web(2), {"spec.minReadySeconds": values[1]}), "HelmRelease")
    for revision, value in zip(("1.3.0", "1.4.0"), values, strict=True):
        flux.apply({"spec.minReadySeconds": value}, action="upgrade", revision=revision)
    found = recalled(story).explain()
    assert (len(found.leads), found.reverts, found.changed_back) == (1, [], [])


def test_a_removal_that_the_same_revision_puts_back_is_not_the_upgrades(story):
    flux = Applied(story, edited(web(2), {"spec.minReadySeconds": 5}), "HelmRelease")
    with flux.run("upgrade", "1.3.0"):
        story.set(flux.target, {"spec.minReadySeconds": ABSENT}, "kubectl-patch")
    flux.apply({"spec.minReadySeconds": 5})
    (found,) = story.explain().reverts
    assert found.edit.manager is None


@pytest.mark.parametrize("replaced", [False, True])
def test_a_recalled_removal_is_not_the_upgrades_that_wrote_after_it(story, replaced):
    flux = Applied(story, settings(mode="normal", owner="shop"), "HelmRelease")
    labels = {"metadata.labels": story.objects[flux.target]["metadata"]["labels"]}
    story.set(flux.target, {"data.mode": ABSENT})
    with flux.run("upgrade", "1.3.0"):
        if replaced:
            story.delete(flux.target, *reversed(flux.writer))
            story.create(edited(settings(mode="fast"), labels), *flux.writer)
        else:
            flux.write({"data.owner": "web"})
    with recalled(story).view() as view:
        history = History(view, resolve(view, flux.target).identity)
        assert history.author(history.deltas[1], ("data", "mode")).claim is None


def test_a_helm_rollback_is_not_it(story):
    flux = Applied(story, web(2), "HelmRelease")
    flux.apply({"spec.replicas": 3}, action="upgrade", revision="1.3.0")
    flux.apply({"spec.replicas": 2}, action="rollback", revision="1.2.0")
    assert not story.explain().changed_back


def compared(story, child, revision):
    changes = {"status.sync.revision": revision, "status.reconciledAt": story._stamp()}
    story.wait(1).set(child, changes, "argocd-application-controller")
    story.wait(30)


@pytest.mark.parametrize(
    ("url", "revisions"),
    [("https://git.example.com/shop.git", ["b", "c"]), ("https://git.example.com/x", [None, None])],
)
def test_a_generators_revision_is_inferred_only_from_the_same_branch(story, url, revisions):
    generators = [{"git": {"repoURL": url, "revision": "HEAD"}}]
    _, child = generated(story, generators=generators, templatePatch="{{ .patch | toYaml }}")
    for enabled, revision in ((False, "b"), (True, "c")):
        by_applicationset(story, child, {ENABLED: enabled})
        compared(story, child, revision)
    (found,) = story.explain().changed_back
    assert [found.away.revision, found.back.revision] == revisions
    assert found.back.revision_inferred is bool(revisions[0])
    assert bool(found.unknown) is not bool(revisions[0])


class Rooted:
    """Application/root applies ApplicationSet/shop, which generates Application/shop-prod."""

    def __init__(self, story):
        template = {"metadata": {"name": "shop-{{.env}}"}, "spec": application_spec()}
        spec = {"goTemplate": True, "generators": [{"list": {"elements": [{"env": "prod"}]}}]}
        parent = manifest(
            "argoproj.io/v1alpha1",
            "ApplicationSet",
            "shop",
            "argocd",
            spec=spec | {"template": template},
        )
        self.story, self.root = story, Deployed(story, parent, "root")
        self.child = generate(story, self.root.target, "shop-prod")

    def follow(self, enabled):
        by_applicationset(self.story, self.child, {ENABLED: enabled})
        self.story.wait(30)


def test_a_templates_revision_is_that_of_the_sync_above(story):
    estate, revisions = Rooted(story), []
    for enabled in (False, True):
        estate.root.commit({TEMPLATE_ENABLED: enabled})
        revisions.append(estate.root.revision)
        story.wait(-9.5)
        estate.follow(enabled)
    (found,) = (c for c in story.explain().changed_back if c.object.name == "shop-prod")
    assert [found.away.revision, found.back.revision] == revisions
    assert not found.back.revision_inferred
    assert [ref.name for ref in found.chain] == ["shop", "root"]


def test_the_echo_of_a_revert_above_is_not_it(story):
    estate = Rooted(story)
    story.set(estate.root.target, {TEMPLATE_ENABLED: False})
    estate.follow(False)
    estate.root.heal()
    story.wait(-9.5)
    estate.follow(True)
    explanation = story.explain()
    assert [found.object.name for found in explanation.reverts] == ["shop"]
    assert not explanation.changed_back


@pytest.mark.parametrize("looked_back", [False, True])
@pytest.mark.parametrize("by_commit", [True, False])
def test_a_lost_hotfix_cites_what_turned_automated_sync_back_on(story, by_commit, looked_back):
    parent, _ = generated(story, generators=GIT, templatePatch="{{ .patch | toYaml }}")
    app = Deployed(story, settings(mode="normal"), "blog")
    story.set(app.app, {"metadata.ownerReferences": story.owned_by(parent)})
    if by_commit:
        by_applicationset(story, app.app, {ENABLED: False})
    else:
        story.set(app.app, {ENABLED: False})
    story.wait(30).set(app.target, {"data.mode": "debug"})
    by_applicationset(story.wait(30), app.app, {ENABLED: True})
    story.wait(5)
    app.heal()
    explanation = (recalled(story) if looked_back else story).explain()
    (cause,) = explanation.changed_back if by_commit else explanation.reverts[:1]
    lost = explanation.reverts[-1]
    assert (lost.field, lost.follows) == ("data.mode", [cause.id])
    assert "automated sync is off" in lost.occasion[0]
    assert f"changed {ENABLED} of Application/blog" in lost.occasion[1]


def test_a_switch_that_a_template_turns_off_is_removed_from_the_application(story):
    parent, child = generated(story)
    field = "spec.syncPolicy.automated.selfHeal"
    for declared, stored in ((False, ABSENT), (True, True)):
        story.wait(60).set(parent, {f"spec.template.{field}": declared})
        by_applicationset(story, child, {field: stored})
    found = story.explain().changed_back
    assert [(str(each.object), each.field) for each in found] == [(child, field)]


def overtaken(story, reported_first, undo):
    """alice's values are undone while the upgrade that they set off has yet to write."""
    flux = Applied(story, settings(mode="normal"), "HelmRelease", values={"mode": "normal"})
    flux.report(lastAttemptedGeneration=1)
    story.set(flux.parent, {"spec.values": {"mode": "debug"}})
    if not reported_first:
        undo(flux)
    with flux.run("upgrade", after=1):
        flux.report(lastAttemptedGeneration=2)
        if reported_first:
            undo(flux)
        story.wait(1)
        flux.write({"data.mode": "debug"})
    with flux.run("upgrade", after=1):
        flux.report(lastAttemptedGeneration=3)
        flux.write({"data.mode": "normal"})
    return story


@pytest.mark.parametrize("looked_back", [False, True])
@pytest.mark.parametrize("reported_first", [True, False])
def test_the_echo_of_a_revert_that_overtook_an_upgrade_is_not_it(
    story, reported_first, looked_back
):
    def undo(flux):
        story.wait(1).set(
            flux.parent, {"spec.values.mode": "normal"}, *flux_writer("Kustomization")
        )

    overtaken(story, reported_first, undo)
    explanation = (recalled(story) if looked_back else story).explain()
    assert [found.field for found in explanation.reverts] == ["spec.values.mode"]
    assert not explanation.changed_back


@pytest.mark.parametrize("reported_first", [True, False])
def test_an_upgrade_is_put_down_to_the_change_that_it_had_read(story, reported_first):
    def undo(flux):
        story.wait(1).set(flux.parent, {"spec.values.mode": "auto"}, "kubectl-edit", "bob")

    (found,) = overtaken(story, reported_first, undo).explain(audit=True).changed_back
    assert [side.occasion[0].split()[0] for side in (found.away, found.back)] == ["alice", "bob"]
