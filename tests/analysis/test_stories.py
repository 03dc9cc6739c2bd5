"""Sequences of writes, and what must and must not be found in them."""

from dataclasses import replace

import pytest

from forensics.evidence.observations import EventType, Source
from forensics.kube.values import ABSENT
from tests.support.answers import summary
from tests.support.examples import KCM, autoscale, scale
from tests.support.stories import (
    APP_CONTROLLER,
    APPSET,
    ENABLED,
    Deployed,
    application_spec,
    by_applicationset,
    generated,
    manifest,
    settings,
    web,
)

NOTE = 'metadata.annotations["example.com/note"]'


def test_each_round_is_a_revert_and_turning_it_off_again_is_not(story):
    parent, child = generated(story)
    for _ in range(2):
        story.set(child, {ENABLED: False})
        by_applicationset(story, child, {ENABLED: True})
        story.wait(5)
    found = story.explain()
    assert summary(found) == [("reverts", ENABLED, "applicationset", ["shop"], "proven")] * 2
    last = found.reverts[-1]
    assert (last.chain[0].uid, last.lasted_seconds) == (story.uid(parent), 0.02)
    assert last.declaration.field == f"spec.template.{ENABLED}"
    assert len({finding.id for finding in found.reverts}) == 2


def test_a_removal_names_no_writer_so_it_is_inferred(story):
    _, child = generated(story, application_spec({"automated": {}}))
    story.set(child, {ENABLED: False})
    by_applicationset(story, child, {ENABLED: ABSENT})
    (revert,) = story.explain().reverts
    assert (revert.revert.manager, revert.confidence) == (APPSET, "inferred")
    assert "`enabled` absent means that automated sync is on" in revert.meaning
    assert story.explain(audit=True).reverts[0].confidence == "proven"


def test_a_removal_that_the_applicationset_would_not_make_is_not_blamed_on_it(story):
    _, child = generated(story, preservedFields={"annotations": ["example.com/note"]})
    story.set(child, {NOTE: "x"}, "kubectl-annotate")
    story.set(child, {NOTE: ABSENT}, "kubectl-annotate", "bob")
    assert summary(story.explain()) == []
    assert [lead.field for lead in story.explain().leads] == [NOTE]
    (revert,) = story.explain(audit=True).reverts
    assert (revert.mechanism, revert.revert.user) == ("client", "bob")


def test_a_template_change_and_back_is_no_revert(story):
    parent, child = generated(story)
    for value in (ABSENT, True):
        story.set(parent, {f"spec.template.{ENABLED}": value})
        by_applicationset(story, child, {ENABLED: value})
        story.wait(1)
    assert summary(story.explain()) == summary(story.explain(audit=True)) == []


def test_a_namesake_parent_is_not_blamed(story):
    parent, child = generated(story)
    namesake = story.objects[parent]
    story.delete(parent)
    story.create({**namesake, "metadata": {"name": "shop", "namespace": "argocd"}})
    story.wait(10)
    story.set(child, {ENABLED: False})
    by_applicationset(story, child, {ENABLED: True})
    assert summary(story.explain()) == [("reverts", ENABLED, "unknown", [], "unknown")]


@pytest.mark.parametrize(
    ("spec", "source", "field", "evaluated"),
    [
        ({}, "generator", "spec.generators[0].list.elements[0].env", True),
        (
            {"templatePatch": '{{- if eq .env "prod" }}\nspec: {source: {path: prod}}\n{{- end }}'},
            "templatePatch",
            "spec.templatePatch",
            True,
        ),
        (
            {"templatePatch": "spec: {source: {path: {{ .env | lower }}}}"},
            "templatePatch",
            "spec.templatePatch",
            False,
        ),
        ({"generators": [{"git": {}}]}, "template", "spec.template.spec.source.path", False),
    ],
)
def test_where_the_value_comes_from(story, spec, source, field, evaluated):
    _, child = generated(story, application_spec(source={"path": "{{.env}}"}), **spec)
    story.set(child, {"spec.source.path": "hotfix"})
    by_applicationset(story, child, {"spec.source.path": "prod"})
    found = story.explain().reverts[0].declaration
    assert (found.source, found.field, found.evaluated) == (source, field, evaluated)


@pytest.mark.parametrize(
    ("act", "kind", "mechanism", "user"),
    [
        (lambda app: app.heal(), "reverts", "self-heal", None),
        (lambda app: app.commit({"data.other": "2"}), "reverts", "auto-sync", None),
        (lambda app: app.commit({"data.mode": "new"}), "overwrites", "auto-sync", None),
        (lambda app: app.sync(user="bob"), "reverts", "manual-sync", "bob"),
    ],
)
def test_the_kinds_of_sync_are_told_apart(story, act, kind, mechanism, user):
    app = Deployed(story, settings(mode="normal", other="1"))
    story.set(app.target, {"data.mode": "debug"})
    story.wait(5)
    act(app)
    found = story.explain()
    assert summary(found) == [(kind, "data.mode", mechanism, ["shop"], "proven")]
    (finding,) = getattr(found, kind)
    assert (finding.revision, finding.revert.user) == (app.revision, user)


def test_following_git_is_never_a_finding(story):
    app = Deployed(story, settings(mode="normal", other="1"))
    for value in ("new", "normal", ABSENT, "normal"):
        app.commit({"data.mode": value})
    found = story.explain()
    assert (summary(found), found.leads) == ([], [])


def test_a_hotfix_that_was_committed_is_not_lost_to_a_later_release(story):
    app = Deployed(story, settings(mode="normal"))
    story.set(app.target, {"data.mode": "fixed"})
    app.commit({"data.mode": "fixed"})
    app.commit({"data.mode": "newer"})
    assert summary(story.explain()) == []


def test_an_edit_that_its_author_took_back_is_not_overwritten(story):
    app = Deployed(story, settings(mode="normal"))
    story.set(app.target, {"data.mode": "debug"})
    story.set(app.target, {"data.mode": "normal"})
    story.wait(5)
    app.commit({"data.mode": "new"})
    assert summary(story.explain()) == []


def test_a_run_of_edits_is_reverted_at_its_last(story):
    app = Deployed(story, web())
    story.set(app.target, {"spec.replicas": 5})
    story.set(app.target, {"spec.replicas": 7}, "kubectl-edit", "bob")
    app.heal()
    (revert,) = story.explain().reverts
    assert (revert.edit.manager, revert.edit.value.value) == ("kubectl-edit", 7)


def test_one_person_changing_anothers_value_is_no_finding(story):
    name = story.create(settings(mode="normal"))
    story.set(name, {"data.mode": "debug"})
    story.set(name, {"data.mode": "quiet"}, "kubectl-edit", "bob")
    assert summary(story.explain(audit=True)) == []


@pytest.mark.parametrize(("rounds", "reverts", "fights"), [(1, 1, 0), (3, 0, 1)])
def test_a_fight_needs_two_rounds_each_and_replaces_its_reverts(story, rounds, reverts, fights):
    app = Deployed(story, web(1))
    autoscale(story)
    for replicas in range(3, 3 + rounds):
        scale(story, app.target, replicas)
        app.heal()
    found = story.explain()
    assert (len(found.reverts), len(found.fights)) == (reverts, fights)
    assert all({p.name for p in fight.parties} == {"shop", "scaler"} for fight in found.fights)


def test_a_controller_that_keeps_losing_is_a_loop_not_a_fight(story):
    app = Deployed(story, settings(mode="normal"))
    for _ in range(3):
        story.set(app.target, {"data.mode": "tuned"}, "tuning-operator")
        app.heal()
    found = story.explain()
    assert (len(found.reverts), found.fights) == (3, [])


def test_a_copied_tracking_annotation_makes_no_owner(story):
    app = Deployed(story, web())
    copied = {"annotations": {"argocd.argoproj.io/tracking-id": app.mark}}
    metadata = copied | {"ownerReferences": story.owned_by(app.target)}
    name = story.create(
        manifest("apps/v1", "ReplicaSet", "web-1", metadata=metadata, spec={"replicas": 2}), KCM
    )
    story.set(name, {"spec.replicas": 4}, "kubectl", subresource="scale")
    story.set(name, {"spec.replicas": 2}, KCM)
    assert summary(story.explain()) == [
        ("reverts", "spec.replicas", "owner", ["web", "shop"], "proven")
    ]


def test_a_deleted_object_comes_back(story):
    app = Deployed(story, settings(mode="normal"))
    story.delete(app.target)
    app.heal()
    assert summary(story.explain()) == [("reverts", None, "self-heal", ["shop"], "inferred")]
    assert story.explain(audit=True).reverts[0].edit.user == "alice"


def test_a_finding_across_a_gap_is_inferred(story):
    app = Deployed(story, settings(mode="normal"))
    story.set(app.target, {"data.mode": "debug"})
    story.wait(1).gap(1, "the watch expired").wait(3)
    app.heal()
    (revert,) = story.explain().reverts
    assert revert.confidence == "inferred"
    assert "the watch expired" in " ".join(revert.unknown)


def test_generation_shows_that_something_changed_unseen(story):
    name = story.create(web())
    for replicas in (5, 2):
        story.set(name, {"spec.replicas": replicas})
    first, _, last = story.observations
    story.observations = [first, replace(last, source=Source.LIST, type=EventType.ADDED)]
    found = story.explain()
    assert summary(found) == []
    assert "changed unseen" in found.leads[0].summary


def test_an_edit_that_holds_after_a_fix_is_reported_with_its_age(story):
    parent, child = generated(story)
    story.set(child, {ENABLED: False})
    by_applicationset(story, child, {ENABLED: True})
    rule = [{"jsonPointers": ["/spec/syncPolicy"]}]
    story.set(parent, {"spec.ignoreApplicationDifferences": rule})
    story.set(child, {ENABLED: False})
    story.wait(60)
    story.create(settings())
    held = next(held for held in story.explain().held if held.field == ENABLED)
    assert (round(held.held_seconds), held.reverted_before) == (60, 1)
    assert held.outlook.startswith("it will stay")


def test_a_controller_that_saves_the_whole_object_undoes_nothing(story):
    parent, _ = generated(story)
    added = {"list": {"elements": [{"env": "dev"}]}}
    story.set(parent, {"spec.generators": [added]})
    filled = {"list": added["list"] | {"template": {"metadata": {}, "spec": {"project": ""}}}}
    by_applicationset(story, parent, {"spec.generators": [filled]})
    app = Deployed(story, settings(mode="normal"), name="other").app
    story.set(app, {"spec.syncPolicy.automated.prune": False})
    story.set(app, {"spec.syncPolicy.automated.prune": ABSENT, "status.x": 1}, APP_CONTROLLER)
    found = story.explain()
    assert (summary(found), found.leads) == ([], [])


def edited_before_the_evidence(story):
    app = Deployed(story, settings(mode="normal"))
    story.set(app.target, {"data.mode": "debug"})
    edit, request = story.observations.pop(), story.requests[-1]
    story.observations = [o for o in story.observations if o.identity != edit.identity]
    app.heal()
    return edit, request


def test_an_edit_from_before_the_recording_is_a_lead(story):
    edit, _ = edited_before_the_evidence(story)
    story.observations.insert(0, replace(edit, source=Source.LIST, type=EventType.ADDED))
    found = story.explain()
    (lead,) = found.leads
    assert (found.reverts, lead.field, lead.writes[0].time) == ([], "data.mode", None)


def test_a_log_that_begins_with_the_edit_still_shows_the_revert(story):
    edit, request = edited_before_the_evidence(story)
    story.observations.insert(0, replace(edit, source=Source.AUDIT))
    request.resource_version, request.request = edit.resource_version, {"data": {"mode": "debug"}}
    (revert,) = story.explain(extra=[request]).reverts
    assert (revert.before, revert.edit.user, revert.confidence) == (None, "alice", "inferred")


def test_a_persons_undo_is_not_blamed_on_the_applicationset_that_ignores_the_field(story):
    rules = [{"jsonPointers": ["/spec/syncPolicy"]}]
    template = application_spec({"automated": {}})
    parent, child = generated(story, template, ignoreApplicationDifferences=rules)
    story.set(child, {ENABLED: False})
    story.wait(30)
    story.set(child, {ENABLED: ABSENT})
    story.set(parent, {"spec.ignoreApplicationDifferences": ABSENT})
    assert summary(story.explain()) == []


def test_whoever_tries_again_after_a_revert_is_not_reverting(story):
    name = story.create(settings(mode="normal"))
    for _ in range(3):
        story.set(name, {"data.mode": "debug"})
        story.set(name, {"data.mode": "normal"}, "kubectl-client-side-apply", "bob")
    assert [revert.revert.user for revert in story.explain(audit=True).reverts] == ["bob"] * 3
