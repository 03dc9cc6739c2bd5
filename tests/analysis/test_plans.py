"""Plans as data, and what a forecast could not read."""

import pytest

import forensics
from forensics.analysis.plans import planner
from forensics.analysis.plans.fixes import to_fix
from forensics.api.targets import resolve
from forensics.kube.paths import parse_path
from forensics.reconcilers import Edit
from tests.support.answers import predict
from tests.support.examples import by_flux
from tests.support.objects import manifest
from tests.support.stories import ENABLED, Deployed, generated, web

REPLICAS = "spec.replicas"
HELM = {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "shop"}


def plans(view, name, field, value):
    return planner.for_edit(view, Edit(resolve(view, name), parse_path(field), value))


def test_a_plans_inverse_puts_every_object_back(story):
    parent, child = generated(story)
    with story.view() as view:
        pause, _ = plans(view, child, ENABLED, False)
        assert [str(edit.target.identity) for edit in pause.edits] == [parent, child]
        undone = pause.view
        for edit in pause.inverse:
            undone = undone.after(edit)
        for edit in pause.edits:
            identity = edit.target.identity
            assert pause.view.get(identity).observation.object != edit.target.object
            assert undone.get(identity).observation.object == edit.target.object


def test_two_fields_that_one_source_declares_make_one_commit(story):
    name = story.create(web())
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 4}
    Deployed(story, manifest("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec))
    with story.view() as view:
        lasting = plans(view, name, REPLICAS, 9)[-1]
        (change,) = lasting.source_edits
        assert [(source.url, source.path) for source in change.sources] == [
            ("https://git.example.com/shop", "app")
        ]
        assert [(e.path[-1], e.value) for e in change.edits] == [
            ("minReplicas", 9),
            ("maxReplicas", 9),
        ]
        assert to_fix(lasting).summary.endswith(
            "/web, set spec.minReplicas to 9, and set spec.maxReplicas to 9"
        )


@pytest.mark.parametrize("by", ["helm", "argocd", "Kustomization", "HelmRelease"])
def test_advice_never_offers_a_secrets_token_as_the_value(story, by):
    secret = manifest("v1", "Secret", "keys", data={"key": "b2xk"})
    if by == "helm":
        secret["metadata"]["annotations"] = HELM
        story.create(secret, "helm")
    elif by == "argocd":
        Deployed(story, secret)
    else:
        by_flux(story, by, secret)
    found = forensics.predict("secret/keys", "data.key", to="bmV3", where=story.where())
    assert "your value" in found.fixes[-1].summary
    assert not any("secret-token" in fix.model_dump_json() for fix in found.fixes)


def test_autoscalers_that_may_not_be_listed_leave_every_outlook_unknown(story):
    name = story.create(web())
    story.wait(10).set(name, {REPLICAS: 5})
    story.hide("HorizontalPodAutoscaler")
    where = story.where()
    predicted = forensics.predict(name, REPLICAS, to=7, where=where)
    asked = forensics.why(name, REPLICAS, where=where)
    (held,) = forensics.explain(where.recording).held
    assert (predicted.verdict, asked.verdict) == ("unknown", "unknown")
    assert "listing them is forbidden" in predicted.reason
    assert held.outlook == f"whether it stays is unknown: {asked.reason}"


def test_a_pause_is_still_offered_then_but_not_as_checked(story):
    app = Deployed(story, web())
    assert predict(story, app.target, REPLICAS, 5).fixes[0].checked
    story.hide("HorizontalPodAutoscaler")
    pause = forensics.predict(app.target, REPLICAS, to=5, where=story.where()).fixes[0]
    assert pause.commands and not pause.checked
    assert "listing them is forbidden" in pause.side_effects[-1]


def test_why_is_not_misled_where_the_source_declares_the_next_number(story):
    app = Deployed(story, web(3))
    story.set(app.target, {REPLICAS: 2})
    found = forensics.why(app.target, REPLICAS, where=story.where())
    assert found.verdict == "reverted"
    assert found.reason.startswith("Application/shop declares this field")


def test_a_reports_summary_says_so_where_it_is_about_a_part(story):
    app = Deployed(story, web())
    story.set(app.target, {REPLICAS: 5})
    app.heal()
    recording = story.save()
    whole, part = (
        forensics.to_markdown(forensics.report(recording, t)) for t in (None, app.target)
    )
    assert "The evidence shows 1 revert." in whole
    assert "The evidence shows 1 revert in " in part
