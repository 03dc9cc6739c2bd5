import pytest

from forensics.errors import InputError
from forensics.evidence.observations import Access
from tests.lab.objects import definition
from tests.support.objects import (
    application,
    conditions,
    config_map,
    deployment,
    edited,
    held,
    manifest,
    owned,
    ready,
    synced,
    waiting_pod,
)

SET, NEEDS, RUNS = "object-set-matches", "prerequisites-met", "workloads-converged"
APP = "spec.template.spec.containers[name=app]"
NEEDY = edited(
    deployment(),
    {f"{APP}.env[name=PW].valueFrom.secretKeyRef": {"name": "db", "key": "password"}},
)


def problems(predicate):
    return {str(r.object): r.verdict for r in predicate.results if r.verdict != "PASS"}


def test_a_difference_names_its_manager(story):
    scaled = edited(deployment(), {"spec.replicas": 3})
    story.add(held(scaled, "kubectl", {"f:spec": {"f:replicas": {}}}))
    (result,) = story.verify(SET, deployment()).results
    (difference,) = result.differences
    assert (result.verdict, difference.field) == ("BLOCK", "spec.replicas")
    assert (difference.authored.value, difference.live.value) == (1, 3)
    assert difference.managers == ["kubectl"]
    assert f"{APP}.env[name=MODE].value" in result.fields_compared


@pytest.mark.parametrize("predicate", [SET, RUNS])
@pytest.mark.parametrize(
    ("access", "verdict"),
    [(Access.WATCHED, "BLOCK"), (Access.FORBIDDEN, "INCONCLUSIVE"), (None, "INCONCLUSIVE")],
)
def test_only_what_was_watched_can_be_absent(story, predicate, access, verdict):
    assert story.hide("Deployment", access).verify(predicate, deployment()).verdict == verdict


def test_a_version_from_before_a_gap_does_not_pass(story):
    story.add(deployment()).at(10).gap(20)
    verdicts = [story.verify(SET, deployment(), second=s).verdict for s in (5, 20, 40)]
    assert verdicts == ["PASS", "INCONCLUSIVE", "PASS"]


def test_a_recorded_secret_is_never_a_pass_nor_a_change(story):
    secret = manifest("v1", "Secret", "db", data={"a": "d2Vi"})
    assert story.add(secret).verify(SET, secret).verdict == "INCONCLUSIVE"


def test_extras_are_listed_and_block_only_when_asked(story):
    by_products = [config_map("kube-root-ca.crt"), owned(config_map("child"), NEEDY)]
    story.add(NEEDY, config_map("stray"), manifest("v1", "Secret", "db"), *by_products)
    lenient = story.verify(SET, NEEDY)
    assert (lenient.verdict, list(map(str, lenient.extras))) == ("PASS", ["ConfigMap/stray"])
    assert problems(story.verify(SET, NEEDY, no_extras=True)) == {"ConfigMap/stray": "BLOCK"}
    assert story.hide("ConfigMap").verify(SET, NEEDY, no_extras=True).verdict == "INCONCLUSIVE"


def test_a_finished_hook_need_not_exist(story):
    hook = edited(
        manifest("batch/v1", "Job", "test"), {'metadata.annotations["helm.sh/hook"]': "test"}
    )
    found = story.add(deployment()).verify(SET, deployment(), hook)
    assert found.verdict == "PASS"
    assert "Job/test" in [str(omission.object) for omission in found.left_out]


def test_every_reference_of_a_pod_is_inferred_unless_optional(story):
    volumes = [
        {"name": "a", "secret": {"secretName": "tls"}},
        {"name": "b", "projected": {"sources": [{"configMap": {"name": "ca"}}]}},
        {"name": "c", "persistentVolumeClaim": {"claimName": "data"}},
        {"name": "d", "configMap": {"name": "maybe", "optional": True}},
    ]
    init = [{"name": "init", "envFrom": [{"configMapRef": {"name": "env"}}]}]
    pod = deployment(volumes=volumes, initContainers=init, serviceAccountName="robot")["spec"]
    nightly = manifest("batch/v1", "CronJob", "nightly", spec={"jobTemplate": {"spec": pod}})
    missing = (
        "Secret/tls ConfigMap/ca PersistentVolumeClaim/data ConfigMap/env ServiceAccount/robot"
    )
    assert problems(story.verify(NEEDS, nightly)) == dict.fromkeys(missing.split(), "BLOCK")


def test_a_key_must_be_there_live_or_in_the_manifests(story):
    story.add(manifest("v1", "Secret", "db", data={"user": "d2Vi"}))
    (lacking,) = (r for r in story.verify(NEEDS, NEEDY).results if r.verdict == "BLOCK")
    assert "lacks the key password" in lacking.summary
    supplied = manifest("v1", "Secret", "db", stringData={"password": "x"})
    assert story.verify(NEEDS, NEEDY, supplied).verdict == "PASS"


def test_a_secret_that_is_still_to_be_generated_is_watched(story):
    certificate = manifest("cert-manager.io/v1", "Certificate", "c", spec={"secretName": "db"})
    found = story.add(certificate).verify(NEEDS, NEEDY, certificate)
    assert problems(found) == {"Secret/db": "WATCH"}


@pytest.mark.parametrize(
    ("message", "verdict"),
    [
        ('secret "db" not found', "BLOCK"),
        ("couldn't find key password in Secret shop/db", "BLOCK"),
        ('secret "db-2" not found', "INCONCLUSIVE"),
        ('configmap "db" not found', "INCONCLUSIVE"),
    ],
)
def test_a_pod_testifies_where_secrets_cannot_be_read(story, message, verdict):
    story.hide("Secret").add(NEEDY, *waiting_pod(NEEDY, "CreateContainerConfigError", message))
    assert problems(story.verify(NEEDS, NEEDY)) == {"Secret/db": verdict}


def test_declared_prerequisites(story):
    story.add(manifest("v1", "Secret", "db", data={"user": "d2Vi"}), config_map("ca", "infra"))
    facts = {
        "requiredSecrets": [{"name": "db", "keys": ["user", "password"]}],
        "requiredConfigMaps": [{"name": "ca", "namespace": "infra"}],
        "requiredCRDs": ["widgets.example.com"],
        "requiredNamespaces": ["shop", {"name": "infra"}],
        "requiredStorageClasses": ["fast"],
        "requiredIngressClasses": ["nginx"],
    }
    found = story.verify(NEEDS, deployment(), prerequisites=story.file(facts))
    assert {name.partition("/")[2] for name in problems(found)} == {
        *("db", "widgets.example.com", "infra", "fast", "nginx")
    }


@pytest.mark.parametrize(
    "facts",
    [
        {"requiredSecret": ["db"]},
        {"requiredSecrets": "db"},
        {"requiredSecrets": [{"name": "db", "key": "password"}]},
        {"requiredSecrets": [{"name": "db", "keys": "password"}]},
        ["db"],
    ],
)
def test_a_mistake_in_the_prerequisites_is_refused(story, facts):
    with pytest.raises(InputError, match="required"):
        story.verify(NEEDS, deployment(), prerequisites=story.file(facts))


def test_api_versions_are_served_or_come_with_their_crd(story):
    old = manifest("policy/v1beta1", "PodDisruptionBudget", "web")
    widget, crd = manifest("example.com/v1", "Widget", "w"), definition("example.com/v1", "Widget")
    assert story.verify(NEEDS, old).verdict == "BLOCK"
    assert story.verify(NEEDS, widget).verdict == "INCONCLUSIVE"
    assert story.verify(NEEDS, widget, crd).verdict == "PASS"
    assert story.verify(NEEDS, widget | {"apiVersion": "example.com/v2"}, crd).verdict == "BLOCK"


@pytest.mark.parametrize(
    ("change", "is_ready", "verdict"),
    [
        ({}, False, "BLOCK"),
        ({}, True, "PASS"),
        ({"failurePolicy": "Ignore"}, False, "PASS"),
        ({"namespaceSelector": {"matchLabels": {"policed": "yes"}}}, False, "PASS"),
        (
            {"objectSelector": {"matchExpressions": [{"key": "x", "operator": "Exists"}]}},
            False,
            "PASS",
        ),
    ],
)
def test_a_webhook_that_would_admit_the_manifests_needs_endpoints(story, change, is_ready, verdict):
    rule = {"apiGroups": ["apps"], "resources": ["deployments"], "operations": ["CREATE"]}
    service = {"namespace": "policy", "name": "gate"}
    hook = {"name": "gate", "rules": [rule], "clientConfig": {"service": service}} | change
    endpoints = [{"conditions": {"ready": is_ready}}]
    slice_ = manifest(
        "discovery.k8s.io/v1", "EndpointSlice", "gate-1", "policy", endpoints=endpoints
    )
    story.add(
        manifest(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            "gate",
            None,
            webhooks=[hook],
        ),
        manifest("v1", "Service", "gate", "policy"),
        edited(slice_, {'metadata.labels["kubernetes.io/service-name"]': "gate"}),
    )
    assert story.verify(NEEDS, deployment()).verdict == verdict


def widget(**status):
    return edited(
        manifest("example.com/v1", "Widget", "w", status=status), {"metadata.generation": 2}
    )


def of_kind(kind, workload):
    return workload | {"kind": kind}


BALANCED = manifest("v1", "Service", "web", spec={"type": "LoadBalancer"})
LATE = conditions(Progressing="False:ProgressDeadlineExceeded")


@pytest.mark.parametrize(
    ("live", "verdict"),
    [
        (ready(deployment()), "PASS"),
        (edited(ready(deployment()), {"metadata.generation": 2}), "WATCH"),
        (ready(deployment(), replicas=2), "WATCH"),
        (ready(deployment(), availableReplicas=0), "WATCH"),
        (ready(deployment(), availableReplicas=0, conditions=LATE), "BLOCK"),
        (ready(deployment(), conditions=conditions(ReplicaFailure="True:FailedCreate")), "BLOCK"),
        (deployment(), "INCONCLUSIVE"),
        (of_kind("StatefulSet", ready(deployment())), "PASS"),
        (of_kind("StatefulSet", ready(deployment(), updatedReplicas=0)), "WATCH"),
        (of_kind("DaemonSet", ready(deployment(), desiredNumberScheduled=2)), "WATCH"),
        (
            manifest("batch/v1", "Job", "j", status={"conditions": conditions(Failed="True")}),
            "BLOCK",
        ),
        (
            manifest("batch/v1", "Job", "j", status={"conditions": conditions(Complete="True")}),
            "PASS",
        ),
        (manifest("v1", "PersistentVolumeClaim", "c", status={"phase": "Pending"}), "WATCH"),
        (manifest("v1", "PersistentVolumeClaim", "c", status={"phase": "Bound"}), "PASS"),
        (BALANCED, "WATCH"),
        (edited(BALANCED, {"status.loadBalancer.ingress": [{"ip": "192.0.2.1"}]}), "PASS"),
        (widget(conditions=conditions(Ready="True")), "PASS"),
        (widget(conditions=conditions(Ready="True"), observedGeneration=1), "WATCH"),
        (widget(conditions=conditions(Ready="False:Broken")), "BLOCK"),
        (widget(conditions=conditions(Ready="Unknown")), "WATCH"),
        (widget(phase="Fine"), "INCONCLUSIVE"),
        (application(health="Degraded"), "BLOCK"),
    ],
)
def test_convergence(story, live, verdict):
    assert story.add(live).verify(RUNS, live).verdict == verdict


@pytest.mark.parametrize(
    ("reason", "revision", "verdict"),
    [
        ("CrashLoopBackOff", "2", "BLOCK"),
        ("ContainerCreating", "2", "WATCH"),
        ("CrashLoopBackOff", "1", "WATCH"),
    ],
)
def test_only_a_stuck_pod_of_the_current_revision_blocks(story, reason, revision, verdict):
    web = ready(deployment(), availableReplicas=0)
    web["metadata"]["annotations"] = {"deployment.kubernetes.io/revision": "2"}
    (result,) = (
        story.add(web, *waiting_pod(web, reason, revision=revision)).verify(RUNS, web).results
    )
    assert result.verdict == verdict
    assert (reason in "".join(result.evidence)) == (revision == "2")


def test_a_ready_certificate_needs_its_secret(story):
    status = {"conditions": conditions(Ready="True")}
    certificate = manifest(
        "cert-manager.io/v1", "Certificate", "c", spec={"secretName": "tls"}, status=status
    )
    assert story.add(certificate).verify(RUNS, certificate).verdict == "BLOCK"
    story.add(manifest("v1", "Secret", "tls", data={"tls.crt": "d2Vi"}))
    assert story.verify(RUNS, certificate).verdict == "PASS"
    assert story.hide("Secret").verify(RUNS, certificate).verdict == "INCONCLUSIVE"


MARKS = {
    "files": {},
    "kubectl": {'metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]': "{}"},
    "helm": {'metadata.annotations["meta.helm.sh/release-name"]': "shop"},
    "argocd": {"metadata": synced(deployment())["metadata"]},
    "flux": {
        'metadata.labels["kustomize.toolkit.fluxcd.io/name"]': "apps",
        'metadata.labels["kustomize.toolkit.fluxcd.io/namespace"]': "shop",
    },
}


@pytest.mark.parametrize("config_hub", [False, True])
@pytest.mark.parametrize("path", MARKS)
def test_the_delivery_path(story, path, config_hub):
    marks = MARKS[path] | (
        {'metadata.labels["confighub.com/UnitSlug"]': "web"} if config_hub else {}
    )
    apps = manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", spec={"prune": True})
    story.add(edited(deployment(), marks), apps, application(*[deployment()] * (path == "argocd")))
    (delivery,) = story.verify(SET, deployment()).delivery
    assert (delivery.path, delivery.config_hub) == (path, config_hub)
    assert ("prune is on" in delivery.pruning) == (path == "flux")
