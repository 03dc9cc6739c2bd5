"""An Argo CD installation: its settings, its clusters and its version."""

import base64
import binascii
import json
import re

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.identity import CONFIG_MAP, SECRET, GroupKind, Identity
from forensics.kube.values import Object, dig, mapping, mappings, string
from forensics.reconcilers.argocd.kinds import APPLICATION_CONTROLLER, CLUSTER_SECRET_LABEL

_IN_CLUSTER = ("https://kubernetes.default.svc", "in-cluster")


def control_namespace(app: Observation) -> str:
    return string(app.object, "status", "controllerNamespace") or app.identity.namespace


def beside_controller(app: Observation, kind: GroupKind, name: str) -> Identity:
    return app.identity.sibling(kind, name, control_namespace(app))


def settings(view: View, app: Observation) -> Object:
    """The data of `argocd-cm`; empty if it cannot be seen."""
    found = view.get(beside_controller(app, CONFIG_MAP, "argocd-cm")).observation
    return mapping(found.object, "data") if found else {}


def embedded_yaml(text: str) -> Object | None:
    """A mapping that Argo CD keeps as YAML inside a string; None if it is anything else."""
    import yaml

    try:
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            return None
        document = json.loads(json.dumps(yaml.safe_load(text) or {}, default=str))
    except (yaml.YAMLError, ValueError, TypeError, RecursionError):
        return None
    return document if isinstance(document, dict) else None


def destination_cluster(view: View, app: Observation) -> str | None:
    """The cluster that an Application deploys to, if it is one that the evidence knows."""
    destination = mapping(app.object, "spec", "destination")
    names = {_plain(string(destination, key)) for key in ("server", "name")} - {""}
    for cluster in view.clusters():
        if names & set(map(_plain, cluster.destinations)):
            return cluster.name
    if not names or names & set(_IN_CLUSTER):
        return app.identity.cluster
    if secret := cluster_secret(view, app):
        names |= _addresses(secret)
    if names & set(_IN_CLUSTER):
        return app.identity.cluster
    by_server = [c.name for c in view.clusters() if _plain(c.server) in names]
    by_name = [c.name for c in view.clusters() if names & {c.name, *c.contexts}]
    return next(iter(by_server or by_name), None)


def cluster_secret(view: View, app: Observation) -> Observation | None:
    """The Secret that registers a remote destination."""
    destination = mapping(app.object, "spec", "destination")
    names = {_plain(string(destination, key)) for key in ("server", "name")} - {""}
    if not names or names & set(_IN_CLUSTER):
        return None
    for secret in view.find(SECRET, cluster=app.identity.cluster, namespace=control_namespace(app)):
        if secret.labels.get(CLUSTER_SECRET_LABEL) == "cluster" and names & _addresses(secret):
            return secret
    return None


def knows_enabled(view: View, app: Observation) -> bool | None:
    """Whether this Argo CD is 3.1 or later, which added `automated.enabled`."""
    controller = beside_controller(app, GroupKind("apps", "StatefulSet"), APPLICATION_CONTROLLER)
    if found := view.get(controller).observation:
        for container in mappings(found.object, "spec", "template", "spec", "containers"):
            if version := re.search(r":v(\d+)\.(\d+)", string(container, "image")):
                return (int(version[1]), int(version[2])) >= (3, 1)
    status = mapping(app.object, "status")
    # `sourceHydrator` is in every status from 2.14 on.
    if dig(status, "reconciledAt") and not {"sourceHydrator", "resourceHealthSource"} & set(status):
        return False
    return None


def _addresses(secret: Observation) -> set[str]:
    found = set()
    for key in ("name", "server"):
        try:
            encoded = base64.b64decode(string(secret.object, "data", key), validate=True)
        except (binascii.Error, ValueError):
            continue
        found.add(
            _plain(encoded.decode(errors="replace") or string(secret.object, "stringData", key))
        )
    return found - {""}


def _plain(address: str) -> str:
    return address.rstrip("/").removesuffix(":443")
