"""Objects to put in a story, and the clock that stories share."""

import json
from copy import deepcopy

from forensics.kube.paths import parse_path, put
from forensics.kube.schema import LAST_APPLIED
from forensics.kube.times import SECOND, format_time, parse_time
from tests.lab import objects

START = parse_time("2026-03-01T08:00:00Z")
HOME = "shop"
SHA = "ab12" * 10


def moment(second):
    return START + round(second * SECOND)


def stamp(second):
    return format_time(moment(second), "auto")


def manifest(api_version, kind, name, namespace=HOME, metadata=None, **rest):
    made = objects.manifest(api_version, kind, name, namespace, **rest)
    return made | {"metadata": made["metadata"] | (metadata or {})}


def edited(obj, changes):
    """A copy with each value of `changes` at its field path."""
    for path, value in changes.items():
        obj = put(obj, parse_path(path) if isinstance(path, str) else path, value)
    return deepcopy(obj)


def numbered(obj, number):
    """As the API server stores it, at a resourceVersion of the test's choice."""
    stamps = {"uid": uid(obj), "resourceVersion": str(number)}
    return obj | {"metadata": stamps | obj["metadata"]}


def deployment(name="web", **pod):
    web = objects.deployment(name, HOME, env={"MODE": "normal"})
    web["spec"]["template"]["spec"] |= pod
    return web


def config_map(name, namespace=HOME, **data):
    return objects.config_map(name, namespace, **data)


def ready(workload, **status):
    counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 1)
    status = {"observedGeneration": 1, **counts, **status}
    return edited(workload, {"metadata.generation": 1, "status": status})


def conditions(**states):
    """`Ready="False:BuildFailed"` is a status and a reason."""
    return [
        {"type": type, "status": text.partition(":")[0], "reason": text.partition(":")[2]}
        for type, text in states.items()
    ]


def uid(obj):
    return f"{obj['kind']}-{obj['metadata'].get('namespace')}-{obj['metadata']['name']}"


def reference(owner, controller=True):
    meta = {"uid": uid(owner)} | owner["metadata"]
    ref = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": controller}
    return ref | {"name": meta["name"], "uid": meta["uid"]}


def owned(obj, owner, controller=True):
    return edited(obj, {"metadata.ownerReferences": [reference(owner, controller)]})


def waiting_pod(workload, reason, message="", revision=None):
    """A ReplicaSet and its Pod."""
    name = f"{workload['metadata']['name']}-{revision or 1}"
    replicas = owned(manifest("apps/v1", "ReplicaSet", name), workload)
    replicas["metadata"]["annotations"] = {"deployment.kubernetes.io/revision": revision}
    state = {"waiting": {"reason": reason, "message": message}}
    status = {"phase": "Pending", "containerStatuses": [{"name": "app", "state": state}]}
    return [replicas, owned(manifest("v1", "Pod", f"{name}-x", status=status), replicas)]


def held(obj, manager, fields, second=0):
    entry = {"manager": manager, "operation": "Update", "time": stamp(second)}
    entry |= {"fieldsType": "FieldsV1", "fieldsV1": fields}
    others = obj["metadata"].get("managedFields", [])
    return edited(obj, {"metadata.managedFields": [*others, entry]})


def synced(obj, app="shop"):
    """The object as Argo CD's client-side apply leaves it."""
    meta, group = obj["metadata"], obj["apiVersion"].rpartition("/")[0]
    mark = f"{app}:{group}/{obj['kind']}:{meta.get('namespace', HOME)}/{meta['name']}"
    sent = edited(obj, {'metadata.annotations["argocd.argoproj.io/tracking-id"]': mark})
    return edited(sent, {f'metadata.annotations["{LAST_APPLIED}"]': json.dumps(sent)})


def entry(obj, **more):
    meta = obj["metadata"]
    group = obj["apiVersion"].rpartition("/")[0]
    place = {"namespace": meta["namespace"]} if "namespace" in meta else {}
    return {"group": group, "kind": obj["kind"], "name": meta["name"], **place, **more}


def application(*members, name="shop", sync="Synced", health="Healthy", options=(), **spec):
    spec |= {
        "project": "default",
        "source": {"repoURL": "https://git.example.com/shop.git", "targetRevision": "main"},
        "destination": {"server": "https://kubernetes.default.svc", "namespace": HOME},
    }
    spec.setdefault("syncPolicy", {"syncOptions": list(options)})
    status = {"sync": {"status": sync, "revision": SHA}, "health": {"status": health}}
    status["resources"] = [entry(member, status="Synced") for member in members]
    return manifest(objects.ARGO, "Application", name, "argocd", spec=spec, status=status)
