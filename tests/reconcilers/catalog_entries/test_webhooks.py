"""The programs that write to webhook configurations: Istio, cainjector, AKS and a chart's job."""

import pytest

from forensics.kube.values import ABSENT
from tests.reconcilers.catalog_entries.asking import (
    ONLY_READ,
    fix,
    health,
    listed,
    outcome,
    shown,
    undo,
    webhooks,
)
from tests.support.answers import predict
from tests.support.objects import conditions, config_map, edited, manifest
from tests.support.stories import web

BUNDLE, POLICY = "webhooks[0].clientConfig.caBundle", "webhooks[0].failurePolicy"
SELECTOR = "webhooks[0].namespaceSelector"
ISTIOD, REVISION = "pilot-discovery", {"istio.io/rev": "default"}
GATEWAY = manifest("gateway.networking.k8s.io/v1", "Gateway", "edge", metadata={"generation": 2})
INJECT = "cert-manager.io/inject-ca-from"
SYSTEM = {"key": "control-plane", "operator": "DoesNotExist"}


@pytest.mark.parametrize(
    ("kind", "name", "field", "value", "verdict"),
    [
        ("Validating", "validation.istio.io", BUNDLE, "bmV3", "reverted"),
        ("Validating", "validation.istio.io", POLICY, "Ignore", "reverted"),
        ("Validating", "validation.istio.io", POLICY, ABSENT, "holds"),
        ("Validating", "validation.istio.io", "webhooks[0].timeoutSeconds", 5, "holds"),
        ("Mutating", "rev.object.sidecar-injector.istio.io", BUNDLE, "bmV3", "reverted"),
        ("Mutating", "rev.object.sidecar-injector.istio.io", POLICY, "Ignore", "holds"),
        ("Mutating", "other.example.com", BUNDLE, "bmV3", "holds"),
    ],
)
def test_what_istiod_restores_on_a_webhook(story, kind, name, field, value, verdict):
    target = shown(story, webhooks(kind, name, labels=REVISION))
    assert predict(story, target, field, value).verdict == verdict


def test_istiod_is_stopped_by_taking_its_label_off(story):
    target = shown(story, webhooks("Validating", "validation.istio.io", ISTIOD, labels=REVISION))
    answer = predict(story, target, POLICY, "Ignore")
    assert "away from istiod" in fix(answer, "pause")
    assert ONLY_READ in fix(answer, "pause")
    assert "default" in undo(answer)
    story.wait(1).add(webhooks("Validating", "validation.istio.io", ISTIOD))
    assert predict(story, target, POLICY, "Ignore").verdict == "holds"


@pytest.mark.parametrize(("key", "verdict"), [("root-cert.pem", "reverted"), ("added", "holds")])
def test_istiod_restores_its_root_certificate(story, key, verdict):
    roots = config_map("istio-ca-root-cert", **{"root-cert.pem": "old"})
    target = story.create(edited(roots, {"metadata.labels": {"istio.io/config": "true"}}), ISTIOD)
    assert predict(story, target, f'data["{key}"]', "new").verdict == verdict


def test_what_istiod_restores_for_a_gateway(story):
    parent = story.create(GATEWAY)
    labels = {"gateway.istio.io/managed": "yes", "gateway.networking.k8s.io/gateway-name": "edge"}
    child = web(labels=labels, ownerReferences=story.owned_by(parent, controller=False))
    target = story.create(edited(child, {"spec.replicas": ABSENT}), "istio.io/gateway-controller")
    image = "spec.template.spec.containers[0].image"
    answer = predict(story, target, image, "proxy:2")
    assert outcome(answer) == ("reverted", "Gateway")
    assert "controller-version" in fix(answer, "pause")
    assert "parametersRef" in fix(answer, "lasting")
    assert predict(story, target, "spec.replicas", 5).verdict == "holds"
    story.set(parent, {'metadata.annotations["gateway.istio.io/controller-version"]': "paused"})
    assert predict(story, target, image, "proxy:2").verdict == "holds"
    assert listed(story, target) == ["Gateway"]


@pytest.mark.parametrize(
    ("generation", "accepted", "programmed", "expected"),
    [
        (1, "True", "True", "Progressing"),
        (2, "True", "True", "Healthy"),
        (2, "True", "False", "Progressing"),
        (2, "False", "False", "Degraded"),
    ],
)
def test_a_gateways_health(generation, accepted, programmed, expected):
    reported = conditions(Accepted=accepted, Programmed=programmed)
    reported = [each | {"observedGeneration": generation} for each in reported]
    assert health(GATEWAY, {"status.conditions": reported})[0] == expected


@pytest.mark.parametrize(
    ("annotations", "bundle", "verdict"),
    [
        ({INJECT: "shop/tls"}, "b2xk", "reverted"),
        ({f"{INJECT}-secret": "shop/tls"}, "b2xk", "reverted"),
        ({"cert-manager.io/inject-apiserver-ca": "true"}, "b2xk", "reverted"),
        ({"cert-manager.io/inject-apiserver-ca": "false"}, "b2xk", "holds"),
        ({INJECT: "tls"}, "b2xk", "holds"),
        ({INJECT: "shop/missing"}, ABSENT, "unknown"),
    ],
)
def test_when_cainjector_injects(story, annotations, bundle, verdict):
    hooks = webhooks("Mutating", "check", changes={BUNDLE: bundle}, annotations=annotations)
    answer = predict(story, shown(story, hooks), BUNDLE, "bmV3")
    assert answer.verdict == verdict
    assert ("Stop the injection" in fix(answer, "pause")) == (verdict != "holds")
    assert "bmV3" not in fix(answer, "lasting")


def enforced(story, **metadata):
    added = {SELECTOR: {"matchExpressions": [SYSTEM]}}
    return shown(story, webhooks("Mutating", "check", "admissionsenforcer", added, **metadata))


@pytest.mark.parametrize(("kept", "verdict"), [([], "reverted"), ([SYSTEM], "unknown")])
def test_aks_restores_only_its_own_expressions(story, kept, verdict):
    wanted = [*kept, {"key": "team", "operator": "Exists"}]
    answer = predict(story, enforced(story), f"{SELECTOR}.matchExpressions", wanted)
    assert answer.verdict == verdict
    assert "enforcer skip" in fix(answer, "pause")


@pytest.mark.parametrize("place", ["labels", "annotations"])
def test_aks_is_stopped_by_a_label_or_an_annotation(story, place):
    target = enforced(story, **{place: {"admissions.enforcer/disabled": "true"}})
    assert predict(story, target, SELECTOR, ABSENT).verdict == "holds"
    assert listed(story, target) == ["MutatingWebhookConfiguration"]


def test_a_charts_certificate_job_may_run_again(story):
    target = shown(story, webhooks("Mutating", "check", "kube-webhook-certgen"))
    assert predict(story, target, BUNDLE, "bmV3").verdict == "unknown"
