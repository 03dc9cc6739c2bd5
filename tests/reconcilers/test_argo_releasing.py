"""How an Application is told to give up a field that a program writes."""

import pytest

from forensics.api.targets import resolve
from forensics.kube.paths import parse_path
from forensics.reconcilers.base import Edit
from tests.support.answers import predict
from tests.support.stories import SELF_HEAL, Deployed, manifest, web

CONTAINER = "spec.template.spec.containers[name=app]"


def released(story, obj, field, **spec):
    app = Deployed(story, obj, **spec)
    with story.view() as view:
        found = resolve(view, app.target)
        (link,) = view.governors(found)
        edit = Edit(found, parse_path(field), "passing")
        remedy = link.reconciler.release_field(view, link, edit)
    text = " ".join((remedy.summary, *remedy.side_effects))
    assert "passing" not in text
    return remedy.summary, text


def aggregated():
    body = {"aggregationRule": {}, "rules": [{"verbs": ["get"]}]}
    return manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "view", **body)


def test_replicas_come_with_the_way_around_the_dip_to_one(story):
    summary, text = released(story, web(), "spec.replicas")
    assert summary.endswith("remove spec.replicas from Deployment/web")
    assert "scales it to 1" in text
    assert "kubectl apply edit-last-applied deployment.apps/web -n shop" in text
    assert '"jsonPointers":["/spec/replicas"]' in text


def test_a_variable_goes_whole(story):
    summary, _ = released(story, web(), f"{CONTAINER}.env[name=MODE].value")
    assert f"remove {CONTAINER}.env[name=MODE] from" in summary


def test_a_ca_bundle_is_named_by_its_webhook(story):
    hooks = [{"name": "check", "clientConfig": {"caBundle": "Cg=="}}]
    kind = "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"
    field = "webhooks[name=check].clientConfig.caBundle"
    summary, text = released(story, manifest(*kind, "policy", webhooks=hooks), field)
    assert f"remove {field} from" in summary
    assert r".webhooks[] | select(.name == \"check\") | .clientConfig.caBundle" in text


def test_aggregated_rules(story):
    summary, text = released(story, aggregated(), "rules")
    assert "remove rules" in summary
    assert "ignoreAggregatedRoles" in text


def test_ignore_aggregated_roles_hides_the_rules_only_from_comparisons(story):
    data = {"resource.compareoptions": "ignoreAggregatedRoles: true"}
    story.create(manifest("v1", "ConfigMap", "argocd-cm", "argocd", data=data))
    loops = predict(story, Deployed(story, aggregated()).target, "rules", []).loops
    assert [loop.verdict for loop in loops if loop.reconciler] == ["on-next-sync"]


@pytest.mark.parametrize(
    ("field", "options"),
    [(f"{CONTAINER}.image", []), (f"{CONTAINER}.env", []), ("spec.replicas", ["Replace=true"])],
)
def test_what_cannot_be_left_out_is_ignored(story, field, options):
    summary, _ = released(story, web(), field, policy=SELF_HEAL | {"syncOptions": options})
    assert "spec.ignoreDifferences, and RespectIgnoreDifferences=true" in summary
    assert "remove" not in summary
