"""What `explain` finds where Flux applies the object. Story stands in for its controllers."""

import pytest

import forensics
from forensics.evidence.observations import Access, Coverage
from forensics.kube.identity import GroupKind
from forensics.kube.values import ABSENT
from forensics.render.words import cause_text
from tests.support.answers import summary
from tests.support.examples import flux_writer
from tests.support.flux import SPECS, A, Applied, B, condition, inventory
from tests.support.remembering import recalled
from tests.support.stories import settings

both = pytest.mark.parametrize("kind", SPECS)
NORMAL, DEBUG = {"data.mode": "normal"}, {"data.mode": "debug"}


def drifted(story, kind="Kustomization", **spec):
    flux = Applied(story, settings(mode="normal"), kind, **spec)
    story.set(flux.target, DEBUG)
    return flux


def by_flux(what, confidence="proven", field="data.mode"):
    return [(what, field, "flux", ["shop"], confidence)]


@pytest.mark.parametrize(
    ("kind", "revision", "pause"),
    [("Kustomization", A, "reconcile"), ("HelmRelease", "1.2.0", "driftDetection")],
)
def test_an_edit_is_reverted_at_the_next_interval(story, kind, revision, pause):
    drifted(story, kind).apply(NORMAL)
    found = story.explain()
    assert summary(found) == by_flux("reverts")
    (revert,) = found.reverts
    assert (revert.chain[0].uid, revert.revision) == (story.uid(f"{kind}/shop"), revision)
    assert (revert.revert.manager, round(revert.lasted_seconds)) == (flux_writer(kind)[0], 60)
    assert "git.example.com/fleet.git" in revert.declaration.description
    assert pause in revert.fixes[0].commands[0]
    assert story.explain(audit=True).reverts[0].edit.user == "alice"


def test_a_takeover_is_no_commit_however_slow_the_apply(story):
    flux = drifted(story)
    with flux.run():
        flux.take_over()
        story.wait(40)
        flux.write(NORMAL)
    (revert,) = story.explain().reverts
    assert "it first took the field over from kubectl-patch" in revert.evidence


def test_nor_is_it_in_a_look_back_where_a_status_write_shares_the_revert_s_second(story):
    flux = drifted(story)
    with flux.run():
        flux.take_over()
        story.set(flux.target, {"status.seen": 1}, "watcher", subresource="status")
        flux.write(NORMAL)
    assert [found.field for found in recalled(story).explain().reverts] == ["data.mode"]


@pytest.mark.parametrize("listed", [True, False])
def test_a_release_without_an_inventory_may_have_kinds_that_were_not_recorded(story, listed):
    flux = Applied(story, settings(mode="normal"), "HelmRelease")
    if not listed:
        flux.report(inventory=ABSENT)
    watched = Coverage(story.cluster, GroupKind("", "ConfigMap"), "", Access.WATCHED, 0, story.now)
    notes = story.explain(extra=[watched]).scope.notes
    assert any("record --include KIND" in note for note in notes) != listed


def test_nor_is_a_takeover_by_a_run_that_then_failed(story):
    flux = drifted(story)
    flux.apply(outcome=condition("Ready", False, "ReconciliationFailed"))
    flux.apply(NORMAL)
    assert summary(story.explain()) == by_flux("reverts")


@pytest.mark.parametrize("then", ["normal", "next"])
def test_a_hotfix_that_survived_an_apply_was_committed(story, then):
    flux = drifted(story)
    flux.apply(revision=B)
    flux.apply({"data.mode": then}, revision=A)
    found = story.explain()
    assert (summary(found), found.leads) == ([], [])


@pytest.mark.parametrize("then", ["normal", "next"])
@pytest.mark.parametrize(("after", "leads"), [(60, []), (0, ["maybe-committed"])])
def test_a_look_back_sees_that_unless_the_edit_and_the_run_share_a_second(
    story, then, after, leads
):
    flux = Applied(story, settings(mode="normal"))
    story.at(100)
    story.set(flux.target, DEBUG)
    flux.apply(revision=B, after=after)
    flux.apply({"data.mode": then}, revision=A)
    found = recalled(story).explain()
    assert (summary(found), [lead.kind for lead in found.leads]) == ([], leads)


@pytest.mark.parametrize("lasting", [0, 3])
@pytest.mark.parametrize(("during", "then"), [(A, A), (A, B), (B, B)], ids=["AA", "AB", "BB"])
def test_a_run_that_had_passed_the_object_did_not_adopt_the_edit(story, during, then, lasting):
    flux = Applied(story, settings(mode="normal"))
    story.at(100)
    with flux.run(revision=during):
        story.set(flux.target, DEBUG)
        story.wait(lasting)
    flux.apply(NORMAL, revision=then)
    assert summary(recalled(story).explain()) == by_flux("reverts")


def test_nor_did_the_runs_that_skipped_it(story):
    skip = 'metadata.annotations["kustomize.toolkit.fluxcd.io/reconcile"]'
    flux = Applied(story, settings(mode="normal"))
    story.set(flux.target, {skip: "disabled"})
    story.set(flux.target, DEBUG)
    with flux.run():
        pass
    story.set(flux.target, {skip: ABSENT})
    flux.apply(NORMAL)
    assert summary(recalled(story).explain()) == by_flux("reverts")


def test_unless_an_ignore_rule_is_why_it_survived(story):
    flux = drifted(story, ignore=[{"paths": ["/data/mode"]}])
    flux.apply()
    story.set(flux.parent, {"spec.ignore": ABSENT})
    flux.apply(NORMAL, after=0)
    assert summary(story.explain()) == by_flux("reverts")


def test_it_removes_what_kubectl_added(story):
    flux = Applied(story, settings(mode="normal"))
    story.set(flux.target, {"data.extra": "on"})
    flux.apply({"data.extra": ABSENT})
    assert summary(story.explain()) == by_flux("reverts", "inferred", "data.extra")
    assert summary(story.explain(audit=True)) == by_flux("reverts", field="data.extra")


def test_a_removal_without_a_takeover_is_only_a_lead(story):
    flux = Applied(story, settings(mode="normal"))
    story.set(flux.target, {"data.extra": "on"})
    with flux.run():
        story.set(flux.target, {"data.extra": ABSENT})
    found = story.explain()
    assert (summary(found), [lead.field for lead in found.leads]) == ([], ["data.extra"])


@both
def test_without_a_run_or_an_event_its_name_is_no_proof(story, kind):
    flux = drifted(story, kind)
    story.wait(60)
    flux.write(NORMAL)
    assert summary(story.explain()) == by_flux("reverts", "inferred")
    flux.event(
        "DriftCorrected" if flux.helm else "Progressing", "ConfigMap/shop/settings configured"
    )
    assert summary(story.explain()) == by_flux("reverts")


@both
def test_the_label_without_the_inventory_is_no_proof(story, kind):
    flux = drifted(story, kind)
    flux.report(inventory=inventory())
    flux.apply(NORMAL)
    assert summary(story.explain()) == by_flux("reverts", "inferred")


@both
def test_a_write_under_its_name_while_it_is_idle_is_not_its_own(story, kind):
    flux = Applied(story, settings(mode="normal"), kind)
    flux.apply()
    story.set(flux.target, DEBUG)
    story.wait(60).set(flux.target, NORMAL, flux.writer[0], "bob", agent="kubectl")
    assert summary(story.explain()) == [("reverts", "data.mode", "unknown", [], "unknown")]
    (revert,) = story.explain(audit=True).reverts
    assert (revert.mechanism, revert.chain, revert.revert.user) == ("client", [], "bob")


def test_a_suspended_kustomization_is_not_blamed(story):
    flux = drifted(story, suspend=True)
    story.wait(60)
    flux.write(NORMAL)
    assert summary(story.explain()) == [("reverts", "data.mode", "unknown", [], "unknown")]


@both
def test_a_third_value_is_an_overwrite(story, kind):
    drifted(story, kind).apply({"data.mode": "new"}, action="upgrade")
    assert summary(story.explain()) == by_flux("overwrites")


@both
def test_following_the_source_is_no_finding(story, kind):
    flux = Applied(story, settings(mode="normal"), kind)
    for mode in ("new", "normal"):
        flux.apply({"data.mode": mode}, action="upgrade")
    found = story.explain(audit=True)
    assert (summary(found), found.leads) == ([], [])


@pytest.mark.parametrize(
    ("action", "doing"),
    [
        ("correct cluster drift", "correcting drift from chart 1.2.0"),
        ("upgrade", "upgrading its release to chart 2.0.0"),
        ("rollback", "rolling its release back to chart 1.1.0"),
    ],
)
def test_a_helm_release_says_what_it_was_doing(story, action, doing):
    flux = drifted(story, "HelmRelease")
    # As after a failed test: the newest release is deployed, and is the one to take back.
    releases = {"1.2.0": "deployed", "1.1.0": "superseded"}
    flux.report(history=[{"chartVersion": v, "status": state} for v, state in releases.items()])
    flux.apply(NORMAL, action=action, revision="2.0.0")
    (revert,) = story.explain().reverts
    assert f"it was {doing} at that moment" in revert.evidence
    assert revert.revision == doing.split()[-1]
    assert revert.action == {"correct cluster drift": "drift-correction"}.get(action, action)
    assert cause_text(revert).endswith(f"{revert.action.replace('-', ' ')} of HelmRelease/shop")


def test_a_takeover_does_not_cost_an_earlier_write_its_request(story):
    flux = Applied(story, settings(mode="normal"))
    for manager in ("k9s", "kubectl-patch"):
        story.set(flux.target, DEBUG, manager)
        flux.apply(NORMAL)
    assert [found.revert.user for found in story.explain(audit=True).reverts] == [
        flux.writer[1]
    ] * 2


def test_a_report_names_a_source_that_was_not_recorded(story):
    drifted(story).apply(NORMAL)
    (revision,) = forensics.report(story.hide("GitRepository").save()).revisions
    assert revision.repository == "GitRepository/fleet"


def come_back(flux, obj, **run):
    with flux.run(**run):
        flux.story.create(obj, *flux.writer)
        flux.report(inventory=inventory(obj))


@both
def test_an_object_that_went_between_two_runs_comes_back_as_a_revert(story, kind):
    flux = Applied(story, settings(mode="normal"), kind)
    obj = story.objects[flux.target]
    story.delete(flux.target)
    come_back(flux, obj)
    assert summary(story.explain()) == by_flux("reverts", "inferred", None)


@both
def test_one_that_it_pruned_and_a_commit_brought_back_is_none(story, kind):
    flux = Applied(story, settings(mode="normal"), kind)
    obj = story.objects[flux.target]
    with flux.run("upgrade"):
        story.delete(flux.target, flux.writer[1], flux.writer[0])
        flux.report(inventory=inventory())
    come_back(flux, obj, action="upgrade")
    found = story.explain()
    assert (summary(found), found.leads) == ([], [])
