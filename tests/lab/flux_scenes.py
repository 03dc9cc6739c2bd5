"""Flux's objects, and the set-ups that its incidents and tests share."""

import yaml

from tests.lab.flux import NAMESPACE
from tests.lab.objects import config_map, deployment, manifest

PREFIX = "kustomize.toolkit.fluxcd.io"
#: No run comes by itself during a test, which asks for each with `reconcile`.
ON_REQUEST = "30m"
CORRECTING = {"mode": "enabled"}


def _source(name):
    return {"kind": "GitRepository", "name": name}


def kustomization(name, source, path, interval=ON_REQUEST, **spec):
    spec = {"sourceRef": _source(source), "path": f"./{path}", "interval": interval, **spec}
    return manifest(f"{PREFIX}/v1", "Kustomization", name, NAMESPACE, spec={"prune": True} | spec)


def helm_release(name, interval=ON_REQUEST, **spec):
    """It does not wait for Pods, which never start here."""
    spec = {
        "chart": {"spec": {"chart": "./chart", "sourceRef": _source(name)}},
        "interval": interval,
        "releaseName": name,
        "targetNamespace": name,
        "storageNamespace": name,
        **{action: {"disableWait": True} for action in ("install", "upgrade", "rollback")},
        **spec,
    }
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, NAMESPACE, spec=spec)


def workload(name, mode="normal", replicas=2, **options):
    return {
        "app/settings.yaml": config_map("settings", name, mode=mode),
        "app/web.yaml": deployment(namespace=name, replicas=replicas, **options),
    }


def chart(version="1.0.0", image="web:1.0"):
    web = yaml.safe_dump(deployment(image=image, replicas="COUNT"))
    return {
        "chart/Chart.yaml": {"apiVersion": "v2", "name": "web", "version": version},
        "chart/values.yaml": {"mode": "normal", "replicas": 2},
        "chart/templates/settings.yaml": config_map("settings", mode="{{ .Values.mode }}"),
        "chart/templates/web.yaml": web.replace("COUNT", "{{ .Values.replicas }}"),
    }


def deployed(lab, name, files, *objects, managed=False, interval=ON_REQUEST):
    """alice applies Flux's objects, or else NAME-root does, from `root/NAME.yaml`."""
    lab.namespace(name)
    if managed:
        files = files | {f"root/{name}.yaml": list(objects)}
    root = [kustomization(f"{name}-root", name, "root", interval)] * managed
    repo = lab.repo(name, files)
    lab.apply(*(root or objects))
    lab.ready(*(f"{each['kind']}/{each['metadata']['name']}" for each in (*root, *objects)))
    return repo


def kustomized(lab, name, files=None, managed=False, interval=ON_REQUEST, **spec):
    """Kustomization/NAME applies the folder `app`."""
    own = kustomization(name, name, "app", interval, **spec)
    return deployed(lab, name, files or workload(name), own, managed=managed, interval=interval)


def released(lab, name, managed=False, interval=ON_REQUEST, **spec):
    """HelmRelease/NAME installs `chart`."""
    own = helm_release(name, interval, **spec)
    return deployed(lab, name, chart(), own, managed=managed, interval=interval)
