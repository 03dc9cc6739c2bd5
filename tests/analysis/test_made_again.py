"""Objects that were deleted and came back: hooks, and those that a look back shows."""

import pytest

import forensics
from forensics.kube.values import ABSENT
from tests.analysis.test_deletions import ARGO_CD, built_in, syncing
from tests.analysis.test_operations import Stepwise
from tests.support.flux import Applied, flux_writer, inventory
from tests.support.objects import edited, manifest
from tests.support.remembering import recalled
from tests.support.stories import ARGO, Deployed, account, settings

HOOK = {"metadata.annotations": {"argocd.argoproj.io/hook": "PreSync"}}
INSTANCE = {"metadata.labels": {"app.kubernetes.io/instance": "shop"}}
evidence = pytest.mark.parametrize("form", ["watch", "log", "look back"])


def told(story, form):
    found = (recalled(story) if form == "look back" else story).explain(audit=form == "log")
    reverts = [(r.field, r.mechanism, [ref.name for ref in r.chain]) for r in found.reverts]
    return [*reverts, *(lead.kind for lead in found.leads)]


class Labelled(Stepwise):
    """It tracks by label, and does not list its hook."""

    def __init__(self, story, hook):
        self.steps = self.make
        super().__init__(story, edited(hook, HOOK | INSTANCE))

    def make(self):
        self._report({"status.resources": []})
        self.story.create(self.source, ARGO, ARGO_CD[0])

    def replace(self, waits=0):
        self.story.set(self.target, {"metadata.deletionTimestamp": self.story._stamp()}, "")
        request = self.story.requests[-1]
        request.verb, request.user, request.user_agent = "delete", *ARGO_CD
        self.story.delete(self.target, *ARGO_CD)
        self.story.requests.pop()
        for number in range(waits):
            self.story.wait(3)
            self._report({"status.operationState.message": f"waiting {number}"})
        self.make()

    def run(self, steps):
        self.story.wait(60)
        self.steps = steps
        self.sync()


@evidence
def test_a_hook_that_a_person_deleted_came_back(story, form):
    app = Labelled(story, settings(mode="normal"))
    story.delete(app.target)
    app.run(app.make)
    assert told(story, form) == [(None, "auto-sync", ["shop"])]


@evidence
@pytest.mark.parametrize("waits", [0, 4])
def test_a_hook_that_is_not_listed_loses_its_edit_to_the_sync(story, form, waits):
    app = Labelled(story, settings(mode="normal"))
    story.set(app.target, {"data.extra": "1"})
    app.run(lambda: app.replace(waits))
    assert told(story, form) == [("data.extra", "auto-sync", ["shop"])]


@evidence
def test_a_hook_that_each_sync_replaces_is_no_finding(story, form):
    app = Labelled(story, settings(mode="normal"))
    app.run(app.replace)
    assert told(story, form) == []


@pytest.mark.parametrize("form", ["watch", "look back"])
def test_nor_is_a_job_that_was_cleared_away_between_syncs(story, form):
    app = Labelled(story, manifest("batch/v1", "Job", "migrate", spec={"parallelism": 1}))
    story.delete(app.target)
    app.run(app.make)
    assert told(story, form) == []


def test_an_edit_is_lost_to_a_replacement_that_no_application_accounts_for(story):
    app = Labelled(story, settings(mode="normal"))
    story.set(app.target, {"data.extra": "1"})
    app.run(app.replace)
    assert told(story.hide("Application"), "log") == [("data.extra", "unknown", [])]


@pytest.mark.parametrize("form", ["watch", "look back"])
def test_a_force_that_is_new_in_the_manifest_is_the_syncs_own_deletion(story, form):
    app = Stepwise(story, settings(mode="normal"))
    forced = {"argocd.argoproj.io/sync-options": "Force=true,Replace=true"}
    app.steps = lambda: (story.delete(app.target, *ARGO_CD), app._apply())
    app.commit({"metadata.annotations": forced})
    assert told(story, form) == []


def test_a_look_back_shows_that_no_sync_pruned_it(story):
    app = Deployed(story, settings(mode="normal"))
    story.delete(app.target)
    story.wait(30)
    app.sync("bob")
    assert told(story, "look back") == [(None, "manual-sync", ["shop"])]


def test_or_that_one_did(story):
    app = Deployed(story, settings(mode="normal"))
    with syncing(app):
        story.delete(app.target, *ARGO_CD)
    app.sync("bob")
    assert told(story, "look back") == []


def test_a_past_that_begins_too_late_leaves_a_lead(story):
    app = Deployed(story, settings(mode="normal"))
    with syncing(app):
        story.delete(app.target, *ARGO_CD)
    forgotten = [seen for seen in story.observations if seen.identity.kind == "Application"]
    app.sync("bob")
    story.observations = [seen for seen in story.observations if seen not in forgotten]
    assert told(story, "look back") == ["recreated"]


@pytest.mark.parametrize("kind", ["Kustomization", "HelmRelease"])
@pytest.mark.parametrize("dropped", [False, True])
@pytest.mark.parametrize("marked", [False, True])
def test_a_look_back_shows_whether_flux_could_have_dropped_it(story, kind, dropped, marked):
    def delete():
        if marked:
            story.set(flux.target, {"metadata.deletionTimestamp": story._stamp()}, "")
        story.delete(flux.target)
        story.wait(5)

    flux = Applied(story, settings(mode="normal"), kind)
    obj = story.objects[flux.target]
    if dropped:
        with flux.run("upgrade"):
            delete()
            flux.report(inventory=inventory(manifest("v1", "ConfigMap", "other")))
    else:
        delete()
    with flux.run("upgrade"):
        story.create(edited(obj, {"metadata.managedFields": ABSENT}), *flux.writer)
        flux.report(inventory=inventory(obj))
    assert told(story, "look back") == (["recreated"] if dropped else [(None, "flux", ["shop"])])


@pytest.mark.parametrize("form", ["watch", "log"])
@pytest.mark.parametrize("edit", [{}, {"data.mode": "debug"}])
def test_a_helm_hook_is_replaced_though_no_mark_ties_it_to_a_release(story, form, edit):
    hook = edited(
        settings(mode="normal"), {"metadata.annotations": {"helm.sh/hook": "pre-upgrade"}}
    )
    manager, user = flux_writer("HelmRelease")
    name = story.create(hook, manager, user)
    story.wait(10).set(name, edit)
    story.wait(60).delete(name, user, manager)
    story.wait(1).create(hook, manager, user)
    assert told(story, form) == [(field, "unknown", []) for field in edit]


@evidence
def test_an_edit_to_a_helm_releases_hook_is_lost_to_its_upgrade(story, form):
    marks = {"metadata.annotations": {"helm.sh/hook": "pre-upgrade"}}
    flux = Applied(story, edited(settings(mode="normal"), marks), "HelmRelease")
    made = story.objects[flux.target]
    story.set(flux.target, {"data.mode": "maintenance"})
    with flux.run("upgrade", "1.3.0"):
        story.delete(flux.target, *reversed(flux.writer))
        marks["metadata.labels"] = made["metadata"]["labels"]
        story.create(edited(settings(mode="normal"), marks), *flux.writer)
    assert told(story, form) == [("data.mode", "flux", ["shop"])]


def hook_deleted_between_upgrades(story, obj, events="pre-upgrade"):
    flux = Applied(
        story, edited(obj, {"metadata.annotations": {"helm.sh/hook": events}}), "HelmRelease"
    )
    made = edited(story.objects[flux.target], {"metadata.generation": ABSENT})
    story.delete(flux.target)
    with flux.run("upgrade", "1.3.0"):
        story.create(made, *flux.writer)
    return flux.target


@pytest.mark.parametrize(
    ("obj", "events", "found"),
    [
        (settings(mode="normal"), "pre-upgrade", [(None, "flux", ["shop"])]),
        (settings(mode="normal"), "test", []),
        (manifest("batch/v1", "Job", "migrate", spec={"parallelism": 1}), "pre-upgrade", []),
    ],
)
def test_its_hook_came_back_unless_it_may_have_been_cleared_away(story, obj, events, found):
    hook_deleted_between_upgrades(story, obj, events)
    assert told(story, "watch") == found


def test_a_look_back_cannot_tell_and_says_so_when_it_is_asked(story):
    target = hook_deleted_between_upgrades(story, settings(mode="normal"))
    assert told(story, "look back") == []
    assert [lead.kind for lead in forensics.explain(story.save(), target).leads] == ["recreated"]


@evidence
@pytest.mark.parametrize(("controls", "wait"), [(True, 30), (False, 1)])
def test_what_went_with_its_owner_and_came_back_with_it_is_no_revert(story, form, controls, wait):
    def make():
        parent = story.create(manifest("monitoring.coreos.com/v1", "Prometheus", "main"))
        owners = [ref | {"controller": controls} for ref in story.owned_by(parent)]
        child = edited(settings(mode="normal"), {"metadata.ownerReferences": owners})
        return parent, story.create(child, "PrometheusOperator", account("prometheus-operator"))

    parent, child = make()
    story.wait(30).delete(parent)
    story.delete(child, *built_in("generic-garbage-collector"))
    story.wait(wait)
    make()
    found = (recalled(story) if form == "look back" else story).explain(audit=form == "log")
    assert child not in [str(each.object) for each in (*found.reverts, *found.leads)]


def test_a_look_back_cannot_tell_a_replacing_syncs_removal_from_a_persons(story):
    policy = {"automated": {}, "syncOptions": ["Replace=true"]}
    app = Deployed(story, settings(mode="normal", other="kept"), policy=policy)
    with syncing(app):
        story.set(app.target, {"data.mode": ABSENT}, ARGO, ARGO_CD[0])
    app.commit({})
    assert told(story, "look back") == ["back-and-forth"]
