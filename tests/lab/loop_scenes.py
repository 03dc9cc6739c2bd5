"""What keeps an object from ever settling."""

import yaml

from tests.lab.objects import manifest
from tests.lab.waiting import dig

SECRET_KEY = "data.password"
MIRRORED = "mirror.example.com/"
_ADMISSION = "admissionregistration.k8s.io/v1beta1"


def _admit(lab, namespace, sample, changes, took):
    """Has admission apply `changes`, in CEL, to each write of the sample's kind in a namespace."""
    group, resource = sample["apiVersion"].rpartition("/")[0], f"{sample['kind'].lower()}s"
    rule = {"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource]}
    policy = {
        "matchConstraints": {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "resourceRules": [rule | {"operations": ["CREATE", "UPDATE"]}],
        },
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": f"[{changes}]"}}],
        "reinvocationPolicy": "Never",
    }
    lab.namespace(namespace)
    binding = {"policyName": namespace}
    lab.apply(
        manifest(_ADMISSION, "MutatingAdmissionPolicy", namespace, spec=policy),
        manifest(_ADMISSION, "MutatingAdmissionPolicyBinding", namespace, spec=binding),
    )
    path = lab.api.path(sample["kind"], namespace)
    lab.until(lambda: took(lab.api.request("POST", path, sample, dryRun="All")), "the policy")


def mirror_images(lab, namespace, sample):
    image = "object.spec.template.spec.containers[0].image"
    value = f"{image}.replace('registry.example.com/', '{MIRRORED}')"
    patch = (
        f"JSONPatch{{op: 'add', path: '/spec/template/spec/containers/0/image', value: {value}}}"
    )
    _admit(lab, namespace, sample, patch, lambda stored: MIRRORED in str(stored["spec"]))


def stamp_config_maps(lab, namespace, sample):
    """Each write stores the resourceVersion that it replaced."""
    value = "oldObject == null ? 'new' : oldObject.metadata.resourceVersion"
    patch = f"JSONPatch{{op: 'add', path: '/data/stamp', value: {value}}}"
    _admit(lab, namespace, sample, patch, lambda stored: "stamp" in stored["data"])


def chart_of(*objects):
    return {
        "chart/Chart.yaml": {"apiVersion": "v2", "name": "web", "version": "1.0.0"},
        "chart/templates/all.yaml": yaml.safe_dump_all(objects),
    }


def secret(password="{{ randAlphaNum 16 | b64enc }}"):
    return manifest("v1", "Secret", "login", data={"password": password})


def aggregated_role(name, declared=True):
    """Kubernetes drops its own rule for that of the role which it selects."""

    def role(name, resource, **rest):
        rules = [{"apiGroups": [""], "resources": [resource], "verbs": ["get"]}]
        rest |= {"rules": rules} if resource else {}
        return manifest("rbac.authorization.k8s.io/v1", "ClusterRole", name, **rest)

    labels = {"example.com/part-of": name}
    part = role(f"{name}-part", "pods", metadata={"name": f"{name}-part", "labels": labels})
    selecting = {"clusterRoleSelectors": [{"matchLabels": labels}]}
    return [part, role(name, declared and "services", aggregationRule=selecting)]


def finished_job(namespace, ttl=2):
    """With nothing to complete, it finishes without a Pod."""
    pod = {"restartPolicy": "Never", "containers": [{"name": "run", "image": "sweep:1.0"}]}
    spec = {"completions": 0, "template": {"spec": pod}}
    spec |= {} if ttl is None else {"ttlSecondsAfterFinished": ttl}
    return manifest("batch/v1", "Job", "sweep", namespace, spec=spec)


def healed(lab, app, times):
    """Whether it has self-healed that often, and is not at it now."""
    state = lab.value(f"app/{app}", "status.operationState")
    attempts = dig(state, "operation.sync.autoHealAttemptsCount") or 0
    return attempts >= times and state["phase"] == "Succeeded"
