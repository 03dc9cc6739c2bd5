"""An edit that was committed is the source's own, although no sync had anything to write.

Story stands in for the controllers. `hotfix_committed` and its like play this on the real ones.
"""

import pytest

from forensics.analysis.plans.overlay import Overlay
from forensics.analysis.plans.why import prediction
from forensics.api.targets import resolve
from forensics.kube.values import ABSENT
from forensics.reconcilers.base import Edit
from tests.support.answers import predict, summary
from tests.support.flux import A, Applied, B, inventory
from tests.support.objects import edited, manifest
from tests.support.remembering import recalled
from tests.support.stories import Deployed, settings

MODE, PATH = "data.mode", ("data", "mode")
IGNORING = {"ignoreDifferences": [{"kind": "ConfigMap", "jsonPointers": ["/data/mode"]}]}
LEAD = [], ["maybe-committed"]


def watched(story):
    return story


either_way = pytest.mark.parametrize("seen", [watched, recalled])


def told(story, **options):
    found = story.explain(**options)
    return [what for what, *_ in summary(found)], [lead.kind for lead in found.leads]


def hotfixed(story, value="debug", field=MODE, argocd_cm=True, **spec):
    if argocd_cm:
        story.create(manifest("v1", "ConfigMap", "argocd-cm", "argocd", data={}))
    app = Deployed(story, settings(mode="normal"), policy={"automated": {}}, **spec)
    story.set(app.target, {field: value})
    app.compare("OutOfSync" if field == MODE and not spec else "Synced")
    return app


@either_way
@pytest.mark.parametrize("then", ["normal", "next"])
@pytest.mark.parametrize("value", ["debug", ABSENT])
def test_the_release_after_a_committed_hotfix_undoes_nothing(story, seen, value, then):
    app = hotfixed(story, value)
    app.compare("Synced", {MODE: value})
    app.compare("OutOfSync", {MODE: then})
    app.sync("bob")
    assert told(seen(story)) == ([], [])


@either_way
@pytest.mark.parametrize(("then", "finding"), [("normal", "reverts"), ("next", "overwrites")])
def test_a_commit_that_lacks_it_is_no_excuse(story, seen, then, finding):
    app = hotfixed(story)
    app.compare("OutOfSync", {})
    app.commit({MODE: then})
    assert told(seen(story)) == ([finding], [])


@pytest.mark.parametrize("status", ["Synced", "OutOfSync"])
def test_nor_is_a_status_from_before_the_edit(story, status):
    story.create(manifest("v1", "ConfigMap", "argocd-cm", "argocd", data={}))
    app = Deployed(story, settings(mode="normal"), policy={"automated": {}})
    app.compare(status, {})
    story.set(app.target, {MODE: "debug"})
    story.wait(30)
    assert predict(story, app.target, MODE, "debug").verdict != "holds"
    app.commit({MODE: "next"})
    assert told(story) == (["overwrites"], [])


@pytest.mark.parametrize(
    ("blind", "then", "answer"),
    [
        (IGNORING, "normal", (["reverts"], [])),
        (IGNORING, "next", LEAD),
        ({"field": "data.extra"}, "next", LEAD),
        ({"argocd_cm": False}, "normal", LEAD),
    ],
)
def test_synced_proves_nothing_of_a_field_that_may_not_be_compared(story, blind, then, answer):
    app, field = hotfixed(story, **blind), blind.get("field", MODE)
    app.compare("Synced", {})
    if field == MODE:
        assert predict(story, app.target, MODE, "debug").verdict != "holds"
    app.commit({field: then})
    assert told(story) == answer


def test_git_then_declares_the_hotfix_and_not_what_was_last_applied(story):
    app = hotfixed(story)
    app.compare("Synced", {MODE: "debug"})
    assert predict(story, app.target, MODE, "debug").verdict == "holds"
    assert predict(story, app.target, MODE, "normal").verdict != "holds"
    assert [held.at_risk for held in story.explain().held] == [False]


def test_an_empty_value_that_the_server_dropped_is_no_committed_removal(story):
    app = Deployed(story, settings(mode=""), policy={"automated": {}})
    story.set(app.target, {MODE: ABSENT})
    app.compare("Synced", {})
    assert predict(story, app.target, MODE, "debug").verdict == "reverted"


def test_what_was_last_applied_is_not_said_of_a_newer_revision(story):
    app = hotfixed(story)
    applied = app.revision
    app.compare("OutOfSync", {MODE: "next"})
    with story.view() as view:
        target = resolve(view, app.target)
        found = view.declaration(view.governors(target, PATH)[0], target, PATH)
    assert (found.value.raw, found.sources[0].revision) == ("normal", applied)
    assert predict(story, app.target, MODE, "normal").verdict == "unknown"


def test_a_field_that_was_added_by_hand_may_have_been_committed_too(story):
    app = hotfixed(story, field="data.extra")
    assert predict(story, app.target, "data.extra", "other").verdict == "holds"
    app.compare("Synced", {})
    assert predict(story, app.target, "data.extra", "other").verdict == "unknown"
    assert predict(story, app.target, "data.extra", "debug").verdict == "holds"
    assert predict(story, app.target, "data.more", "debug").verdict == "holds"


@pytest.mark.parametrize("spec", [{}, IGNORING], ids=["another value", "no ignore rule"])
def test_synced_says_nothing_of_what_a_plan_only_tries(story, spec):
    app = hotfixed(story, **spec)
    app.compare("Synced", {})
    with story.view() as view:
        target, parent = resolve(view, app.target), resolve(view, app.app)
        lift = Edit(parent, ("spec", "ignoreDifferences"), ABSENT)
        after = Overlay(view).after(tried := lift if spec else Edit(target, PATH, "other"))
        edit = after.rebase(Edit(target, PATH, "debug" if tried is lift else "other"))
        assert prediction(after, edit).verdict != "holds"


@either_way
@pytest.mark.parametrize(("status", "reverts"), [("Synced", []), ("Unknown", ["reverts"])])
def test_an_object_that_left_git_meanwhile_did_not_come_back(story, seen, status, reverts):
    app = Deployed(story, settings(mode="normal"), policy={"automated": {}})
    story.delete(app.target)
    app.compare("OutOfSync")
    app.compare(status, {}, listed=False)
    app.compare("OutOfSync", {})
    app.sync()
    assert told(seen(story)) == (reverts, [])


def test_nor_did_one_that_left_an_inventory(story):
    flux = Applied(story, obj := settings(mode="normal"))
    whole = edited(story.objects[flux.target], {"metadata.managedFields": ABSENT})
    story.delete(flux.target)
    with flux.run(revision=B):
        flux.report(inventory=inventory())
    with flux.run(revision=B.replace("b", "c")):
        story.create(whole, *flux.writer)
        flux.report(inventory=inventory(obj))
    assert told(story) == ([], [])


@pytest.mark.parametrize(
    ("value", "manager", "seen"),
    [(ABSENT, "kubectl-patch", watched), ("debug", "flux", watched), ("debug", "flux", recalled)],
)
@pytest.mark.parametrize(("revision", "findings"), [(B, []), (A, ["reverts"])], ids=["new", "old"])
def test_a_run_that_takes_nothing_over_still_adopts(
    story, seen, value, manager, revision, findings
):
    """At the old revision it can only have passed the object by."""
    flux = Applied(story, settings(mode="normal", other="kept"))
    story.set(flux.target, {MODE: value}, manager)
    with flux.run(revision=revision):
        pass
    flux.apply({MODE: "normal"}, revision=B.replace("b", "c"))
    assert told(seen(story)) == (findings, [])


@pytest.mark.parametrize(("then", "answer"), [("normal", (["reverts"], [])), ("next", LEAD)])
def test_but_not_while_it_skips_the_object(story, then, answer):
    skip = 'metadata.annotations["kustomize.toolkit.fluxcd.io/reconcile"]'
    flux = Applied(story, settings(mode="normal"))
    story.set(flux.target, {MODE: "debug"}, "flux")
    story.set(flux.target, {skip: "disabled"})
    with flux.run(revision=B):
        pass
    story.set(flux.target, {skip: ABSENT})
    flux.apply({MODE: then}, revision=A)
    assert told(story, audit=True) == answer


def upgraded(flux, version, changes=None):
    with flux.run("upgrade", version):
        flux.write(changes or {})


@either_way
@pytest.mark.parametrize(
    ("field", "answer"), [(MODE, ([], [])), ("data.extra", LEAD)], ids=["declared", "added"]
)
def test_an_upgrade_that_kept_an_edit_had_it_in_its_chart(story, seen, field, answer):
    flux = Applied(story, settings(mode="normal"), "HelmRelease", driftDetection={})
    story.set(flux.target, {field: "debug"})
    upgraded(flux, "1.2.1")
    verdict = predict(story, flux.target, field, "debug").verdict
    assert verdict == ("holds" if field == MODE else "unknown")
    upgraded(flux, "1.3.0", {field: "next"})
    assert told(seen(story)) == answer


@pytest.mark.parametrize(("wrote", "answer"), [(True, (["overwrites"], [])), (False, LEAD)])
def test_unless_it_was_under_way_already(story, wrote, answer):
    flux = Applied(story, settings(mode="normal"), "HelmRelease", driftDetection={})
    with flux.run("upgrade", "1.2.1"):
        flux.write({"data.other": "new"} if wrote else {})
        story.wait(20).set(flux.target, {MODE: "debug"})
        story.wait(20)
    assert predict(story, flux.target, MODE, "debug").verdict != "holds"
    upgraded(flux, "1.3.0", {MODE: "next"})
    assert told(story) == answer


@pytest.mark.parametrize(
    ("trace", "findings"), [("write", []), ("secret", []), (None, ["overwrites"])]
)
def test_helms_own_upgrade_counts_where_it_left_a_trace(story, trace, findings):
    marks = {"meta.helm.sh/release-name": "x", "meta.helm.sh/release-namespace": "shop"}
    target = story.create(edited(settings(mode="normal"), {"metadata.annotations": marks}), "helm")
    story.wait(60).set(target, {MODE: "debug"})
    story.wait(60)
    if trace == "write":
        story.set(target, {"data.other": "new"}, "helm")
    if trace == "secret":
        labels = {"labels": {"owner": "helm", "status": "deployed"}}
        story.create(manifest("v1", "Secret", "sh.helm.release.v1.x.v2", metadata=labels), "helm")
    story.wait(60).set(target, {MODE: "next"}, "helm")
    assert told(story) == (findings, [])
