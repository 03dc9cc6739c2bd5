import pytest

from forensics.errors import InputError
from forensics.evidence.observations import Access
from tests.checks.scene import (
    application,
    conditions,
    config_map,
    deployment,
    edited,
    held,
    make,
    owned,
    problems,
    ready,
    synced,
    waiting_pod,
)
from tests.lab.objects import definition

SET, NEEDS, RUNS = "object-set-matches", "prerequisites-met", "workloads-converged"
APP = "spec.template.spec.containers[name=app]"
NEEDY = edited(
    deployment(),
    {f"{APP}.env[name=PW].valueFrom.secretKeyRef": {"name": "db", "key": "password"}},
)


def test_a_difference_names_its_manager(scene):
    scaled = edited(deployment(), {"spec.replicas": 3})
    scene.add(held(scaled, "kubectl", {"f:spec": {"f:replicas": {}}}))
    (result,) = scene.verify(SET, deployment()).results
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
def test_only_what_was_watched_can_be_absent(scene, predicate, access, verdict):
    assert scene.hide("Deployment", access).verify(predicate, deployment()).verdict == verdict


def test_a_version_from_before_a_gap_does_not_pass(scene):
    scene.add(deployment()).gap(10, 30)
    verdicts = [scene.verify(SET, deployment(), second=s).verdict for s in (5, 20, 40)]
    assert verdicts == ["PASS", "INCONCLUSIVE", "PASS"]


def test_a_recorded_secret_is_never_a_pass_nor_a_change(scene):
    secret = make("v1", "Secret", "db", data={"a": "d2Vi"})
    assert scene.add(secret).verify(SET, secret).verdict == "INCONCLUSIVE"


def test_extras_are_listed_and_block_only_when_asked(scene):
    by_products = [config_map("kube-root-ca.crt"), owned(config_map("child"), NEEDY)]
    scene.add(NEEDY, config_map("stray"), make("v1", "Secret", "db"), *by_products)
    lenient = scene.verify(SET, NEEDY)
    assert (lenient.verdict, list(map(str, lenient.extras))) == ("PASS", ["ConfigMap/stray"])
    assert problems(scene.verify(SET, NEEDY, no_extras=True)) == {"ConfigMap/stray": "BLOCK"}
    assert scene.hide("ConfigMap").verify(SET, NEEDY, no_extras=True).verdict == "INCONCLUSIVE"


def test_a_finished_hook_need_not_exist(scene):
    hook = edited(make("batch/v1", "Job", "test"), {'metadata.annotations["helm.sh/hook"]': "test"})
    found = scene.add(deployment()).verify(SET, deployment(), hook)
    assert found.verdict == "PASS"
    assert "Job/test" in [str(omission.object) for omission in found.left_out]


def test_every_reference_of_a_pod_is_inferred_unless_optional(scene):
    volumes = [
        {"name": "a", "secret": {"secretName": "tls"}},
        {"name": "b", "projected": {"sources": [{"configMap": {"name": "ca"}}]}},
        {"name": "c", "persistentVolumeClaim": {"claimName": "data"}},
        {"name": "d", "configMap": {"name": "maybe", "optional": True}},
    ]
    init = [{"name": "init", "envFrom": [{"configMapRef": {"name": "env"}}]}]
    pod = deployment(volumes=volumes, initContainers=init, serviceAccountName="robot")["spec"]
    nightly = make("batch/v1", "CronJob", "nightly", spec={"jobTemplate": {"spec": pod}})
    missing = (
        "Secret/tls ConfigMap/ca PersistentVolumeClaim/data ConfigMap/env ServiceAccount/robot"
    )
    assert problems(scene.verify(NEEDS, nightly)) == dict.fromkeys(missing.split(), "BLOCK")


def test_a_key_must_be_there_live_or_in_the_manifests(scene):
    scene.add(make("v1", "Secret", "db", data={"user": "d2Vi"}))
    (lacking,) = (r for r in scene.verify(NEEDS, NEEDY).results if r.verdict == "BLOCK")
    assert "lacks the key password" in lacking.summary
    supplied = make("v1", "Secret", "db", stringData={"password": "x"})
    assert scene.verify(NEEDS, NEEDY, supplied).verdict == "PASS"


def test_a_secret_that_is_still_to_be_generated_is_watched(scene):
    certificate = make("cert-manager.io/v1", "Certificate", "c", spec={"secretName": "db"})
    found = scene.add(certificate).verify(NEEDS, NEEDY, certificate)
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
def test_a_pod_testifies_where_secrets_cannot_be_read(scene, message, verdict):
    scene.hide("Secret").add(NEEDY, *waiting_pod(NEEDY, "CreateContainerConfigError", message))
    assert problems(scene.verify(NEEDS, NEEDY)) == {"Secret/db": verdict}


def test_declared_prerequisites(scene):
    scene.add(make("v1", "Secret", "db", data={"user": "d2Vi"}), config_map("ca", "infra"))
    facts = {
        "requiredSecrets": [{"name": "db", "keys": ["user", "password"]}],
        "requiredConfigMaps": [{"name": "ca", "namespace": "infra"}],
        "requiredCRDs": ["widgets.example.com"],
        "requiredNamespaces": ["shop", {"name": "infra"}],
        "requiredStorageClasses": ["fast"],
        "requiredIngressClasses": ["nginx"],
    }
    found = scene.verify(NEEDS, deployment(), prerequisites=scene.write(facts))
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
def test_a_mistake_in_the_prerequisites_is_refused(scene, facts):
    with pytest.raises(InputError, match="required"):
        scene.verify(NEEDS, deployment(), prerequisites=scene.write(facts))


def test_api_versions_are_served_or_come_with_their_crd(scene):
    old = make("policy/v1beta1", "PodDisruptionBudget", "web")
    widget, crd = make("example.com/v1", "Widget", "w"), definition("example.com/v1", "Widget")
    assert scene.verify(NEEDS, old).verdict == "BLOCK"
    assert scene.verify(NEEDS, widget).verdict == "INCONCLUSIVE"
    assert scene.verify(NEEDS, widget, crd).verdict == "PASS"
    assert scene.verify(NEEDS, widget | {"apiVersion": "example.com/v2"}, crd).verdict == "BLOCK"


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
def test_a_webhook_that_would_admit_the_manifests_needs_endpoints(scene, change, is_ready, verdict):
    rule = {"apiGroups": ["apps"], "resources": ["deployments"], "operations": ["CREATE"]}
    service = {"namespace": "policy", "name": "gate"}
    hook = {"name": "gate", "rules": [rule], "clientConfig": {"service": service}} | change
    endpoints = [{"conditions": {"ready": is_ready}}]
    slice_ = make("discovery.k8s.io/v1", "EndpointSlice", "gate-1", "policy", endpoints=endpoints)
    scene.add(
        make(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            "gate",
            None,
            webhooks=[hook],
        ),
        make("v1", "Service", "gate", "policy"),
        edited(slice_, {'metadata.labels["kubernetes.io/service-name"]': "gate"}),
    )
    assert scene.verify(NEEDS, deployment()).verdict == verdict


def widget(**status):
    return edited(make("example.com/v1", "Widget", "w", status=status), {"metadata.generation": 2})


def of_kind(kind, workload):
    return workload | {"kind": kind}


BALANCED = make("v1", "Service", "web", spec={"type": "LoadBalancer"})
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
        (make("batch/v1", "Job", "j", status={"conditions": conditions(Failed="True")}), "BLOCK"),
        (make("batch/v1", "Job", "j", status={"conditions": conditions(Complete="True")}), "PASS"),
        (make("v1", "PersistentVolumeClaim", "c", status={"phase": "Pending"}), "WATCH"),
        (make("v1", "PersistentVolumeClaim", "c", status={"phase": "Bound"}), "PASS"),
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
def test_convergence(scene, live, verdict):
    assert scene.add(live).verify(RUNS, live).verdict == verdict


@pytest.mark.parametrize(
    ("reason", "revision", "verdict"),
    [
        ("CrashLoopBackOff", "2", "BLOCK"),
        ("ContainerCreating", "2", "WATCH"),
        ("CrashLoopBackOff", "1", "WATCH"),
    ],
)
def test_only_a_stuck_pod_of_the_current_revision_blocks(scene, reason, revision, verdict):
    web = ready(deployment(), availableReplicas=0)
    web["metadata"]["annotations"] = {"deployment.kubernetes.io/revision": "2"}
    (result,) = (
        scene.add(web, *waiting_pod(web, reason, revision=revision)).verify(RUNS, web).results
    )
    assert result.verdict == verdict
    assert (reason in "".join(result.evidence)) == (revision == "2")


def test_a_ready_certificate_needs_its_secret(scene):
    status = {"conditions": conditions(Ready="True")}
    certificate = make(
        "cert-manager.io/v1", "Certificate", "c", spec={"secretName": "tls"}, status=status
    )
    assert scene.add(certificate).verify(RUNS, certificate).verdict == "BLOCK"
    scene.add(make("v1", "Secret", "tls", data={"tls.crt": "d2Vi"}))
    assert scene.verify(RUNS, certificate).verdict == "PASS"
    assert scene.hide("Secret").verify(RUNS, certificate).verdict == "INCONCLUSIVE"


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
def test_the_delivery_path(scene, path, config_hub):
    marks = MARKS[path] | (
        {'metadata.labels["confighub.com/UnitSlug"]': "web"} if config_hub else {}
    )
    apps = make("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", spec={"prune": True})
    scene.add(edited(deployment(), marks), apps, application(*[deployment()] * (path == "argocd")))
    (delivery,) = scene.verify(SET, deployment()).delivery
    assert (delivery.path, delivery.config_hub) == (path, config_hub)
    assert ("prune is on" in delivery.pruning) == (path == "flux")
