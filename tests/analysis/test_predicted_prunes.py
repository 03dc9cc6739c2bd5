"""Edits that would get an object deleted."""

from base64 import b64encode

import pytest

from forensics import predict
from forensics.kube.values import ABSENT
from forensics.render.governance import write_prediction
from tests.analysis.test_predicted_deletions import FINALIZER, OPTIONS, PRUNING, lost
from tests.support.answers import printed
from tests.support.flux import Applied
from tests.support.objects import config_map, edited, manifest
from tests.support.stories import Deployed, application_spec, generated, settings

LABEL = 'metadata.labels["app.kubernetes.io/instance"]'
TRACKING_ID = 'metadata.annotations["argocd.argoproj.io/tracking-id"]'
COMPARE = 'metadata.annotations["argocd.argoproj.io/compare-options"]'
OWN_ID, PRUNE = "shop:/ConfigMap:shop/copy", "spec.syncPolicy.automated.prune"
ELEMENTS = "spec.generators[0].list.elements"
GIT = {"git": {"repoURL": "https://git.example.com/shop", "directories": [{"path": "*"}]}}


def editing(story, target, field, value=ABSENT):
    change = {"remove": True} if value is ABSENT else {"to": value}
    return predict(target, field, where=story.where(), **change)


def tracking(story, method, **more):
    data = {"application.resourceTrackingMethod": method, **more}
    story.create(config_map("argocd-cm", "argocd", **data))


def awaiting(story, policy, changes=None):
    """An Application with one object that it declares, and one that requires pruning."""
    app = Deployed(story, settings(mode="normal"), policy=policy)
    old = story.create(edited(config_map("copy", a="b"), {TRACKING_ID: OWN_ID, **(changes or {})}))
    entry = {"kind": "ConfigMap", "namespace": "shop", "name": "copy", "status": "OutOfSync"}
    listed = story.objects[app.app]["status"]["resources"]
    app._report({"status.resources": [*listed, entry | {"requiresPruning": True}]})
    return app.app, old


def listing(*names):
    return {"list": {"elements": [{"env": name} for name in names]}}


@pytest.mark.parametrize(
    ("method", "field", "value", "pruned"),
    [
        ("label", LABEL, "shop", True),
        ("label", LABEL, "another", False),
        ("label", TRACKING_ID, OWN_ID, False),
        ("annotation", LABEL, "shop", False),
        ("annotation+label", LABEL, "shop", False),
        ("annotation+label", TRACKING_ID, OWN_ID, True),
        ("annotation", TRACKING_ID, OWN_ID, True),
        ("annotation", TRACKING_ID, "shop:/ConfigMap:shop/settings", False),
    ],
)
def test_a_mark_counts_by_the_tracking_method(story, method, field, value, pruned):
    tracking(story, method)
    app = Deployed(story, settings(mode="normal"), policy=PRUNING)
    copy = story.create(config_map("copy", a="b"))
    answer = editing(story, copy, field, value)
    assert lost(answer) == ({copy: "at-once"} if pruned else {})
    assert (answer.verdict, answer.by and str(answer.by)) == (
        ("reverted", app.app) if pruned else ("holds", None)
    )
    assert printed(write_prediction, answer).startswith("GETS IT DELETED" if pruned else "HOLDS")
    assert answer.fixes == []


def test_a_custom_label_key_replaces_the_usual_one(story):
    tracking(story, "label", **{"application.instanceLabelKey": "owner"})
    Deployed(story, settings(mode="normal"), policy=PRUNING)
    copy = story.create(config_map("copy", a="b"))
    assert lost(editing(story, copy, "metadata.labels.owner", "shop")) == {copy: "at-once"}
    assert lost(editing(story, copy, "metadata.labels", {"owner": "shop"})) == {copy: "at-once"}
    assert lost(editing(story, copy, LABEL, "shop")) == {}


@pytest.mark.parametrize(
    ("policy", "changes", "verdict", "timing"),
    [
        ({"automated": {"prune": True}}, {}, "on-next-sync", "on-next-sync"),
        ({"automated": {"selfHeal": True}}, {}, "holds", "on-request"),
        (PRUNING, {OPTIONS: "Prune=confirm"}, "holds", "on-request"),
        (PRUNING, {OPTIONS: "Prune=false"}, "holds", None),
        (PRUNING, {COMPARE: "IgnoreExtraneous"}, "on-next-sync", "on-next-sync"),
    ],
)
def test_when_a_marked_object_is_pruned(story, policy, changes, verdict, timing):
    Deployed(story, settings(mode="normal"), policy=policy)
    copy = story.create(edited(config_map("copy", a="b"), changes))
    answer = editing(story, copy, TRACKING_ID, OWN_ID)
    assert (answer.verdict, lost(answer).get(copy)) == (verdict, timing)
    assert verdict != "holds" or "not in the source" in answer.warnings[0]


def test_a_mark_that_names_an_application_out_of_sight_is_unknown(story):
    copy = story.hide("Application").create(config_map("copy", a="b"))
    assert editing(story, copy, LABEL, "shop").verdict == "unknown"
    assert editing(story, copy, TRACKING_ID, OWN_ID).verdict == "unknown"
    assert editing(story, copy, "metadata.labels.team", "shop").verdict == "holds"


def test_an_owner_exempts_a_marked_object_until_it_is_taken_away(story):
    app = Deployed(story, settings(mode="normal"), policy=PRUNING)
    owners = {"metadata.ownerReferences": story.owned_by(app.target, controller=False)}
    copy = story.create(edited(config_map("copy", a="b"), owners))
    assert lost(editing(story, copy, TRACKING_ID, OWN_ID)) == {}
    story.set(copy, {TRACKING_ID: OWN_ID})
    assert lost(editing(story, copy, "metadata.ownerReferences")) == {copy: "at-once"}


def test_an_owner_that_is_gone_has_it_collected(story):
    owner, target = (story.create(config_map(name, a="b")) for name in ("owner", "target"))
    (there,) = story.owned_by(owner, controller=False)
    stale, unseen = there | {"uid": "another"}, there | {"apiVersion": "x.io/v1", "kind": "X"}
    for owners, timing in [([stale], "at-once"), ([stale, there], None), ([unseen], "unknown")]:
        assert (
            lost(editing(story, target, "metadata.ownerReferences", owners)).get(target) == timing
        )


def test_turning_prune_on_deletes_what_awaits_it(story):
    app, old = awaiting(story, {"automated": {"selfHeal": True}})
    answer = editing(story, app, PRUNE, True)
    assert (answer.verdict, lost(answer)) == ("holds", {old: "at-once"})
    assert printed(write_prediction, answer).startswith("HOLDS, AND DELETES 1 OBJECT")
    assert lost(editing(story, app, "spec.revisionHistoryLimit", 3)) == {}


def test_allow_empty_lets_the_last_objects_go(story):
    app, old = awaiting(story, PRUNING)
    story.set(app, {"status.resources": story.objects[app]["status"]["resources"][1:]})
    assert lost(editing(story, app, "spec.syncPolicy.automated.allowEmpty", True)) == {
        old: "at-once"
    }


def test_removing_prune_false_deletes_the_object(story):
    _, old = awaiting(story, PRUNING, {OPTIONS: "Prune=false"})
    answer = editing(story, old, OPTIONS)
    assert (answer.verdict, lost(answer)) == ("reverted", {old: "at-once"})


@pytest.mark.parametrize(
    ("field", "listed", "words"),
    [
        ("spec.source.path", True, "forensics review"),
        ("spec.destination.namespace", True, "forensics review"),
        ("spec.source.targetRevision", False, "forensics review"),
        ("spec.destination.server", False, "stays in the old cluster"),
    ],
)
def test_only_rendering_tells_what_another_source_prunes(story, field, listed, words):
    app = Deployed(story, settings(mode="normal"), policy=PRUNING)
    answer = editing(story, app.app, field, "other")
    assert lost(answer) == ({app.target: "unknown"} if listed else {})
    assert words in answer.warnings[0]


def test_a_generator_that_is_narrowed_deletes_applications_and_what_they_deploy(story):
    parent, child = generated(story, elements=("prod", "test"))
    member = story.create(settings(mode="normal"))
    listed = [{"kind": "ConfigMap", "namespace": "shop", "name": "settings"}]
    story.set(child, {"metadata.finalizers": [FINALIZER], "status.resources": listed})
    both = {child: "at-once", member: "at-once"}
    assert lost(editing(story, parent, f"{ELEMENTS}[0]")) == both
    assert (
        lost(editing(story, parent, "spec.generators[0].selector.matchLabels.env", "test")) == both
    )
    assert len(lost(editing(story, parent, "spec.template.metadata.name", "new-{{.env}}"))) == 3
    assert (
        lost(editing(story, parent, ELEMENTS, listing("test", "prod", "new")["list"]["elements"]))
        == {}
    )
    assert set(lost(editing(story, parent, "spec.generators", [GIT])).values()) == {"unknown"}

    story.set(parent, {"spec.syncPolicy.applicationsSync": "create-update"})
    answer = editing(story, parent, f"{ELEMENTS}[0]")
    assert lost(answer) == {}
    assert "its policy keeps" in answer.warnings[0]
    story.set(parent, {"spec.generators": [listing("test")]})
    assert lost(editing(story, parent, "spec.syncPolicy.applicationsSync")) == both


def test_a_list_in_a_matrix_tells_even_beside_a_generator_that_cannot_be_read(story):
    matrix = {"matrix": {"generators": [GIT, listing("prod", "test")]}}
    parent, child = generated(story, elements=("prod", "test"), generators=[matrix])
    inner = "spec.generators[0].matrix.generators"
    assert lost(editing(story, parent, f"{inner}[1].list.elements[0]")) == {child: "at-once"}
    assert lost(editing(story, parent, f"{inner}[0].git.requeueAfterSeconds", 5)) == {}
    assert lost(editing(story, parent, f"{inner}[0].git.revision", "v2"))[child] == "unknown"


@pytest.mark.parametrize(
    ("patterns", "timing"),
    [
        ([{"path": "teams/*/test"}], "at-once"),
        ([{"path": "teams/*/*"}, {"path": "teams/shop/prod", "exclude": True}], "at-once"),
        ([{"path": "teams/*/test"}, {"path": "moved/*/prod"}], "unknown"),
        ([{"path": "teams/shop/*"}], None),
    ],
)
def test_a_git_generator_tells_where_each_directory_is_a_childs_path(story, patterns, timing):
    spec = application_spec(source={"path": "teams/shop/{{.env}}"})
    git = edited(GIT, {"git.directories": [{"path": "teams/*/*"}]})
    parent, child = generated(story, spec, ("prod", "test"), generators=[git])
    story.set(parent, {"spec.template.spec.source.path": "{{.path.path}}"})
    answer = editing(story, parent, "spec.generators[0].git.directories", patterns)
    assert lost(answer) == ({child: timing} if timing else {})


def test_a_template_passes_a_new_path_down(story):
    parent, child = generated(story, application_spec(PRUNING))
    member = story.create(settings(mode="normal"))
    story.set(
        child,
        {"status.resources": [{"kind": "ConfigMap", "namespace": "shop", "name": "settings"}]},
    )
    assert lost(editing(story, parent, "spec.template.spec.source.path", "x")) == {
        member: "unknown"
    }
    answer = editing(story, child, "spec.source.path", "x")
    assert answer.verdict == "reverted"
    assert "before the edit is undone" in " ".join(answer.warnings)
    assert all(f"It can get {member} deleted." in fix.side_effects for fix in answer.fixes)


def test_a_cluster_secret_that_is_unlabelled_or_deleted(story):
    labels = {"argocd.argoproj.io/secret-type": "cluster", "tier": "prod"}
    data = {"name": "east", "server": "https://east.example.com"}
    data = {key: b64encode(value.encode()).decode() for key, value in data.items()}
    secret = story.create(manifest("v1", "Secret", "east", "argocd", {"labels": labels}, data=data))
    spec = application_spec(destination={"name": "east"})
    parent, child = generated(story, spec, elements=("east",))
    chosen = {"clusters": {"selector": {"matchLabels": {"tier": "prod"}}}}
    story.set(
        parent, {"spec.generators": [chosen], "spec.template.metadata.name": "shop-{{.name}}"}
    )
    listed = [{"kind": "ConfigMap", "namespace": "shop", "name": "settings"}]
    story.set(child, {"metadata.finalizers": [FINALIZER], "status.resources": listed})
    assert set(lost(editing(story, secret, "metadata.labels.tier"))) == {
        child,
        "ConfigMap/settings",
    }
    assert lost(editing(story, secret, "metadata.labels.team", "shop")) == {}
    # Without its cluster, an Application goes alone.
    assert lost(editing(story, secret, None)) == {child: "at-once"}


@pytest.mark.parametrize(
    "value",
    [
        None,
        5,
        "{{",
        [],
        [5],
        {"list": 5},
        [{"matrix": {"generators": [5, {}]}}],
        [{"list": {"elements": [{"env": {}}]}, "selector": {"matchExpressions": [{}]}}],
    ],
)
def test_a_malformed_edit_is_answered(story, value):
    app, old = awaiting(story, PRUNING)
    fields = {
        old: ["metadata.labels", "metadata.annotations", "metadata.ownerReferences", LABEL],
        app: ["spec", "spec.source", "spec.destination", "spec.syncPolicy"],
        generated(story)[0]: [
            "spec",
            "spec.generators",
            "spec.template",
            "spec.template.spec.source",
        ],
    }
    where = story.where()
    for target, field in [(name, each) for name, paths in fields.items() for each in paths]:
        assert predict(target, field, to=value, where=where).reason


def test_flux_prunes_by_its_inventory(story):
    flux = Applied(story, settings(mode="normal"), prune=True)
    copy = story.create(config_map("copy", a="b"))
    answer = editing(
        story, copy, "metadata.labels", story.objects[flux.target]["metadata"]["labels"]
    )
    assert lost(answer) == {}
    assert "inventory" in answer.warnings[0]
    answer = editing(story, flux.parent, "spec.path", "./other")
    assert lost(answer) == {flux.target: "unknown"}
    assert answer.command == "flux diff kustomization shop -n shop --path ./other"
    story.set(flux.parent, {"spec.prune": False})
    assert lost(editing(story, flux.parent, "spec.path", "./other")) == {}


def test_another_release_name_uninstalls_the_old_release(story):
    flux = Applied(story, settings(mode="normal"), "HelmRelease")
    assert lost(editing(story, flux.parent, "spec.releaseName", "new")) == {flux.target: "at-once"}
    assert lost(editing(story, flux.parent, "spec.releaseName", "shop")) == {}
