"""`pauses`, on pauses that were made by hand."""

import json

import pytest

import forensics
from forensics.analysis.plans.pauses import pauses_in_force
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.values import ABSENT
from tests.support import cli
from tests.support.answers import where
from tests.support.flux import Applied
from tests.support.objects import manifest
from tests.support.stories import (
    ARGO,
    ENABLED,
    SELF_HEAL,
    Deployed,
    application_spec,
    by_applicationset,
    generated,
    settings,
    web,
)

AUTOMATED, SELF_HEALS = "spec.syncPolicy.automated", "spec.syncPolicy.automated.selfHeal"
APPLIED = f'metadata.annotations["{LAST_APPLIED}"]'
SKIP = 'metadata.annotations["argocd.argoproj.io/skip-reconcile"]'
SET_RULES = "spec.ignoreApplicationDifferences"
REPLICAS = {"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}
RESPECTED = {
    "spec.ignoreDifferences": [REPLICAS],
    "spec.syncPolicy.syncOptions": ["RespectIgnoreDifferences=true"],
}
ALWAYS = {"kind": "deny", "schedule": "* * * * *", "duration": "1h"}


def argo(kind, name, spec):
    return manifest("argoproj.io/v1alpha1", kind, name, "argocd", spec=spec)


def applied(story, name="shop", spec=None):
    """An Application as a root applies it, client-side."""
    obj = argo("Application", name, spec or application_spec())
    obj["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(obj)}
    app = story.create(obj, ARGO)
    story.wait(10)
    return app


def leaving(name, pointer="/spec/syncPolicy/automated"):
    return {"name": name, "jsonPointers": [pointer]}


def forget_the_past(story):
    story.observations = list({seen.identity: seen for seen in story.observations}.values())


def ask(story, *targets, audit=False, **options):
    log = [story.file(*story.log())] if audit else []
    return forensics.pauses(*targets, where=where(story.save(), with_files=log), **options)


def listed(story, *targets, **options):
    found = ask(story, *targets, **options).pauses
    return [(str(each.object), each.kind.value, each.description) for each in found]


def wiped(pause):
    return [(str(each.object), each.field, each.verdict.value) for each in pause.wipes]


def helm(*parameters):
    source = application_spec()["source"] | {"helm": {"parameters": list(parameters)}}
    return application_spec(source=source)


@pytest.mark.parametrize(
    ("edit", "description"),
    [
        ({ENABLED: False}, "automated sync is off (enabled: false)"),
        ({AUTOMATED: ABSENT}, "automated sync is off (its sync policy was removed)"),
        ({"spec.syncPolicy": ABSENT}, "automated sync is off (its sync policy was removed)"),
        ({SELF_HEALS: ABSENT}, "self-heal is off"),
        ({SKIP: "true"}, "skip-reconcile freezes it, and its status with it"),
        ({"spec.source.targetRevision": "hotfix"}, "it follows hotfix instead of HEAD"),
        (
            {"spec.source.helm.parameters": [{"name": "replicaCount", "value": "7"}]},
            "a live helm.parameters overrides replicaCount",
        ),
        ({"spec.source.kustomize.images": ["web:2"]}, "a live kustomize.images overrides web:2"),
    ],
)
def test_last_applied_shows_a_pause_without_any_history(story, edit, description):
    app = applied(story)
    assert listed(story) == []
    story.set(app, edit)
    forget_the_past(story)
    assert listed(story) == [(app, "by-hand", description)]


def test_what_is_declared_is_no_pause(story):
    applied(story, "manual", application_spec({}))
    applied(story, "gentle", application_spec({"automated": {}}, ignoreDifferences=[REPLICAS]))
    applied(story, "chart", helm({"name": "a", "value": "1", "forceString": False}))
    story.set("Application/chart", {"spec.source.helm.parameters": [{"name": "a", "value": "1"}]})
    off = applied(story, "off", application_spec({"automated": {"enabled": False}}))
    found = ask(story)
    assert [each for each in found.pauses if each.kind != "uncertain"] == []
    assert [str(each.object) for each in found.permanent] == [off]


def test_nor_is_what_an_application_was_created_with_in_the_ui(story):
    spec = helm({"name": "a", "value": "1"}) | {"ignoreDifferences": [REPLICAS], "syncPolicy": {}}
    story.create(argo("Application", "shop", spec), "argocd-server")
    story.observations[-1].generation = 7  # Status writes count.
    assert listed(story) == []


def test_a_parameter_s_value_is_not_shown(story):
    app = applied(story, spec=helm({"name": "a", "value": "1"}))
    added = [{"name": "a", "value": "1"}, {"name": "password", "value": "hunter2"}]
    story.set(app, {"spec.source.helm.parameters": added})
    found = ask(story)
    assert found.pauses[0].description == "a live helm.parameters overrides password"
    assert "hunter2" not in found.model_dump_json()


def test_a_history_dates_a_removal_and_an_audit_log_names_its_author(story):
    app = story.create(argo("Application", "shop", application_spec()))
    story.at(20).set(app, {AUTOMATED: ABSENT}, user="bob")
    story.at(30).set(app, {"spec.project": "other"}, user="carol")
    (pause,) = ask(story).pauses
    assert (pause.since.second, pause.since_is_bound, pause.by) == (20, False, None)
    assert ask(story, audit=True).pauses[0].by == "bob"


def test_without_the_write_since_is_a_bound_and_no_person_is_named(story):
    app = applied(story)
    story.at(20).set(app, {ENABLED: False}, user="bob")
    story.at(30).set(app, {"spec.project": "other"}, user="carol")
    forget_the_past(story)
    with story.view(audit=True) as view:
        (hold,) = pauses_in_force(view)
    assert not hold.onset.exact
    log = [story.file(*story.log(bodies=False))]
    (pause,) = forensics.pauses(where=where(story.save(), with_files=log)).pauses
    assert (pause.since.second, pause.since_is_bound, pause.by) == (30, True, "kubectl-patch")


def test_a_rule_that_only_keeps_a_pause_is_part_of_it_and_a_leftover_is_its_own(story):
    parent, child = generated(story, elements=("prod", "staging"))
    story.set(parent, {SET_RULES: [leaving("shop-prod"), leaving("shop-staging")]})
    story.set(child, {ENABLED: False})
    found = {str(pause.object): pause for pause in ask(story).pauses}
    assert [str(setting.object) for setting in found.pop(child).settings] == [child, parent]
    assert [pause.description for pause in found.values()] == [
        "it leaves /spec/syncPolicy/automated of Application/shop-staging alone"
    ]


def test_a_template_edited_live_is_a_pause_and_a_declared_one_is_not(story):
    parent, child = generated(story)
    story.set(parent, {APPLIED: json.dumps(story.objects[parent])}, ARGO)
    story.set(parent, {"spec.templatePatch": "spec: {syncPolicy: {automated: {enabled: false}}}"})
    by_applicationset(story, child, {ENABLED: False})
    said = f"an edit of its templatePatch turns automated sync off in {child}"
    assert listed(story) == [(parent, "by-hand", said)]
    story.set(parent, {APPLIED: json.dumps({"spec": story.objects[parent]["spec"]})}, ARGO)
    assert listed(story) == []


def test_a_window_over_many_is_one_pause_and_a_declared_one_hides_none(story):
    for name in ("shop", "cart"):
        applied(story, name)
    own = ALWAYS | {"applications": ["shop"]}
    project = story.create(argo("AppProject", "default", {"syncWindows": [own]}))
    story.wait(5).set(project, {"spec.syncWindows": [own, ALWAYS | {"applications": ["*"]}]})
    said = "a sync window (deny, * * * * *) blocks 2 Applications"
    assert listed(story) == listed(story, "cart") == [(project, "by-hand", said)]


def test_an_object_is_shown_only_the_pauses_that_bear_on_it(story):
    parent, child = generated(story, elements=("prod", "staging"))
    story.set(parent, {SET_RULES: [leaving("shop-staging")]})
    shop = Deployed(story, settings(), "other")
    story.set(shop.app, RESPECTED)
    for target in (child, shop.target):
        assert forensics.why(target, where=story.where()).pauses == []
        assert listed(story, target) == []
    assert len(forensics.why(parent, where=story.where()).pauses) == 1


def test_lifting_wipes_declared_fields_and_spares_additions(story):
    shop = Deployed(story, web())
    story.set(shop.app, {ENABLED: False})
    story.set(shop.target, {"spec.replicas": 5, "metadata.labels.oncall": "alice"})
    (pause,) = ask(story, shop.target).pauses
    assert wiped(pause) == [(shop.target, "spec.replicas", "reverted")]
    assert (pause.wipes[0].value.raw, pause.unchecked) == (5, [])


def test_two_pauses_do_not_hide_the_hotfix_that_each_holds(story):
    shop = Deployed(story, web())
    story.set(shop.app, {ENABLED: False, SKIP: "true"})
    story.set(shop.target, {"spec.replicas": 5})
    held = [[each.also_held for each in pause.wipes] for pause in ask(story).pauses]
    assert held == [[True], [True]]


def test_a_hotfix_that_last_applied_has_taken_on_is_still_named(story):
    shop = Deployed(story, web())
    story.set(shop.app, RESPECTED)
    story.set(shop.target, {"spec.replicas": 5})
    (pause,) = ask(story).pauses
    assert wiped(pause) == [(shop.target, "spec.replicas", "reverted")]
    shop.commit({"spec.replicas": 5})
    assert wiped(ask(story).pauses[0]) == [(shop.target, "spec.replicas", "unknown")]


def test_it_says_what_it_could_not_see(story):
    shop = Deployed(story, web())
    story.set(shop.app, {ENABLED: False})
    found = ask(story.hide("Deployment").hide("ApplicationSet"))
    assert found.pauses[0].unchecked == ["this account may not read Deployment objects there"]
    assert not found.complete
    assert "ApplicationSet" in " ".join(found.scope.holes)


def test_flux_s_suspension_and_opt_out(story):
    flux = Applied(story, settings(mode="normal"))
    story.set(flux.parent, {"spec.suspend": True}, "flux")
    story.set(flux.target, {"data.mode": "paused"})
    (pause,) = ask(story).pauses
    assert (pause.kind, pause.description, pause.by) == ("by-hand", "it is suspended", "flux")
    assert wiped(pause) == [(flux.target, "data.mode", "reverted")]
    story.set(flux.parent, {"spec.suspend": ABSENT}, "flux")
    skip = 'metadata.annotations["kustomize.toolkit.fluxcd.io/reconcile"]'
    story.set(flux.target, {skip: "disabled"}, "kubectl-annotate")
    (pause,) = ask(story).pauses
    assert (str(pause.object), pause.kind) == (flux.target, "by-hand")
    assert wiped(pause) == [(flux.target, "data.mode", "reverted")]


def test_an_operator_s_pause_and_an_autoscaler_pinned_from_the_start(story):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}}
    pinned = spec | {"minReplicas": 2, "maxReplicas": 2}
    story.create(manifest("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=pinned))
    scaled = story.create(manifest("keda.sh/v1alpha1", "ScaledObject", "web", spec=spec))
    pause = 'metadata.annotations["autoscaling.keda.sh/paused-replicas"]'
    story.wait(5).set(scaled, {pause: "3"}, "kubectl-annotate")
    found = ask(story)
    assert [(str(each.object), each.kind) for each in found.pauses] == [(scaled, "by-hand")]
    assert found.pauses[0].wipes == []
    assert [each.description for each in found.permanent] == ["pinned to 2 replicas"]


def test_older_than_lists_the_sure_and_names_the_doubtful(story):
    old, young, unseen = (applied(story, name) for name in ("old", "young", "unseen"))
    story.set(old, {ENABLED: False})
    story.at(7000).set(young, {ENABLED: False})
    story.observations = [v for v in story.observations if v.identity.name != "unseen"]
    story.set(unseen, {AUTOMATED: ABSENT})
    found = ask(story.wait(1), older_than="1h")
    assert [str(each.object) for each in found.pauses] == [old]
    assert [*map(str, found.maybe_older)] == [unseen]


def test_narrowing(story):
    for name in ("shop", "cart"):
        story.set(applied(story, name), {ENABLED: False, "metadata.labels.team": name})
    story.create(settings())
    assert [each[0] for each in listed(story, selector="team=cart")] == ["Application/cart"]
    assert listed(story, namespace="shop") == listed(story, reason="INC-1") == []
    for options in ({"namespace": "nowhere"}, {"older_than": "soon"}, {"reason": " "}):
        with pytest.raises(forensics.UsageError):
            ask(story, **options)
    with pytest.raises(forensics.UsageError, match="Did you mean Application/shop"):
        ask(story, "shap")


def test_the_text_of_many_fits_a_screen_and_fail_on_sets_the_status(story):
    for number in range(40):
        story.set(applied(story, f"app-{number}", application_spec(SELF_HEAL)), {ENABLED: False})
    saved = story.save()
    text = cli.forensics("pauses", "--from", saved, "--fail-on", "unmarked", status=1).stdout
    assert text.startswith("40 pauses in force: 40 by hand.")
    assert "and 25 more (-v lists them)" in text
    assert len(text.splitlines()) < 45
    cli.forensics("pauses", "--from", saved, "--fail-on", "expired,incomplete")


def test_a_logged_patch_of_that_field_alone_names_its_author(story):
    app = applied(story)
    story.at(20).set(app, {ENABLED: False}, user="bob")
    forget_the_past(story)
    story.requests[-1].request = {"spec": {"syncPolicy": {"automated": {"enabled": False}}}}
    for body, author in ((story.requests[-1].request, "bob"), ({"spec": {}}, "kubectl-patch")):
        event = story.log(bodies=False)[-1] | {"level": "Request", "requestObject": body}
        found = forensics.pauses(where=where(story.save(), with_files=[story.file(event)]))
        assert (found.pauses[0].by, found.pauses[0].since_is_bound) == (author, author != "bob")


def test_a_suspended_source_and_drift_detection_switched_off(story):
    flux = Applied(story, settings(mode="normal"), "HelmRelease")
    story.set("GitRepository/fleet", {"spec.suspend": True}, "flux")
    story.set(flux.parent, {"spec.driftDetection.mode": "disabled"})
    assert listed(story) == [
        ("GitRepository/fleet", "by-hand", "it is suspended, so no new revision is fetched"),
        (flux.parent, "uncertain", "its drift detection is disabled"),
    ]


def test_a_forbidden_project_and_a_damaged_mark_are_told(story):
    mark = 'metadata.annotations["forensics.pause/freeze-0123456789"]'
    story.set(applied(story), {mark: "torn"})
    found = ask(story.hide("AppProject"))
    assert not found.complete
    assert "freeze-0123456789 on Application/shop cannot be read" in " ".join(found.scope.notes)
